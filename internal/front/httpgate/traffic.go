package httpgate

import (
	"net/http"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/policy"
)

// Traffic reads attributes from a request's headers, cookies, query and body.
type Traffic struct {
	Header http.Header
	Target string

	request   *http.Request
	body      *payload.Payload
	functions map[string]func(*http.Request) string
	// outer answers for what the functions do not, in a gate that stands inside another.
	outer decision.Source
}

// Attribute implements [decision.Source]. Two different values are an error:
// the application might believe the one that was not counted.
func (t *Traffic) Attribute(name string, declared policy.Attribute) (string, error) {
	var values []string
	switch read := t.functions[name]; {
	case read != nil:
		return read(t.request), nil
	case t.outer != nil:
		return t.outer.Attribute(name, declared)
	case declared.Cookie != "":
		// Browsers send a cookie twice if it was set for two paths, the closer one first.
		return cookieValue(t.Header, declared.Cookie), nil
	case declared.Header != "":
		// CGI-style applications cannot tell X_API_Key from X-API-Key.
		for key, lines := range t.Header {
			if len(key) == len(declared.Header) && strings.EqualFold(hyphened(key), hyphened(declared.Header)) {
				values = append(values, lines...)
			}
		}
	case declared.Query != "":
		_, query, _ := strings.Cut(t.Target, "?")
		values = textsOf(payload.QueryValues(query, declared.Query))
	case declared.Field != "":
		var err error
		if values, err = t.fieldValue(name, declared.Field); err != nil {
			return "", err
		}
	}
	values = slices.Compact(values)
	if len(values) > 1 {
		return "", decision.Invalid(name, "the request gives two different values")
	}
	return strings.Join(values, ""), nil
}

func hyphened(header string) string { return strings.ReplaceAll(header, "_", "-") }

// fieldValue reads an attribute from the body or, since many applications read both, from the query.
func (t *Traffic) fieldValue(name, field string) ([]string, error) {
	if t.request != nil && t.request.PostForm != nil { // the application has read the body already
		return t.request.Form[field], nil
	}
	if t.body == nil {
		return nil, nil
	}
	found, err := t.body.Values(field)
	if err != nil {
		return nil, decision.Invalid(name, "%v", err)
	}
	if slices.ContainsFunc(found, func(value payload.Value) bool { return value.Opaque }) {
		return nil, decision.Invalid(name, "it is not one plain value")
	}
	return textsOf(found), nil
}

func textsOf(values []payload.Value) (texts []string) {
	for _, value := range values {
		texts = append(texts, value.Text)
	}
	return texts
}
