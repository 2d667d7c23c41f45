package httpgate

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/policy"
)

// Traffic reads attributes from a request's headers, cookies and query.
type Traffic struct {
	Header http.Header
	Target string

	request   *http.Request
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
		values, _ = formValues(query, declared.Query)
	}
	if values = slices.Compact(values); len(values) > 1 {
		return "", decision.Invalid(name, "the request gives two different values")
	}
	return strings.Join(values, ""), nil
}

func hyphened(header string) string { return strings.ReplaceAll(header, "_", "-") }

// formValues returns what an application might read under the field, whether or not it splits at semicolons.
func formValues(form, field string) ([]string, error) {
	read := func(semicolon string) (values []string, err error) {
		parsed, err := url.ParseQuery(strings.ReplaceAll(form, ";", semicolon))
		for name, list := range parsed {
			if namesField(name, field) {
				values = append(values, list...)
			}
		}
		return values, err
	}
	values, err := read("%3B")
	if split, _ := read("&"); len(split) > len(values) {
		return split, err
	}
	return values, err
}

var fieldSpelling = strings.NewReplacer(".", "_", " ", "_", "[", "_", "]", "")

// looseField is a field's name as the most lenient frameworks read it.
func looseField(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	return fieldSpelling.Replace(strings.TrimSpace(name))
}

func namesField(name, field string) bool {
	if index := strings.LastIndexByte(name, '['); index > 0 && strings.Trim(name[index:], "[]0123456789") == "" {
		name = name[:index] // a list of one is read as its element
	}
	return strings.EqualFold(looseField(name), looseField(field))
}
