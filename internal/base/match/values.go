package match

import (
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/policy"
)

// valueMatcher is the part of a match that is about the query and the body's fields.
type valueMatcher struct {
	query, exceptQuery   map[string][]string
	fields, exceptFields map[string][]string
}

func compileValues(m *policy.Match) *valueMatcher {
	if len(m.Query)+len(m.ExceptQuery)+len(m.Fields)+len(m.ExceptFields) == 0 {
		return nil
	}
	return &valueMatcher{query: m.Query, exceptQuery: m.ExceptQuery, fields: m.Fields, exceptFields: m.ExceptFields}
}

// fits decides every doubt for counting: a body that cannot be read has every field, and no exception.
func (m *valueMatcher) fits(t *Target) bool {
	_, query, _ := strings.Cut(t.RawTarget, "?")
	for name, patterns := range m.query {
		if !anyFits(payload.QueryValues(query, name), patterns) {
			return false
		}
	}
	for name, patterns := range m.exceptQuery {
		if values, _ := valuesOf(t, name); exactlyFits(values, patterns) && values[0].Place == payload.InQuery {
			return false
		}
	}
	for name, patterns := range m.fields {
		values, readable := valuesOf(t, name)
		persisted := name == "query" && len(values) == 0 // GraphQL can name a stored query instead of sending it
		if readable && !persisted && !anyFits(values, patterns) {
			return false
		}
	}
	for name, patterns := range m.exceptFields {
		if values, readable := valuesOf(t, name); readable && exactlyFits(values, patterns) && values[0].Place != payload.InQuery {
			return false
		}
	}
	return true
}

// valuesOf returns the query's and the body's values, since many applications read both under one name.
func valuesOf(t *Target, name string) (values []payload.Value, readable bool) {
	if t.Body == nil {
		_, query, _ := strings.Cut(t.RawTarget, "?")
		return payload.QueryValues(query, name), false
	}
	values, err := t.Body.Values(name)
	return values, err == nil
}

func anyFits(values []payload.Value, patterns []string) bool {
	return slices.ContainsFunc(values, func(value payload.Value) bool {
		text := strings.ToLower(strings.TrimSpace(value.Text))
		return value.Opaque || slices.ContainsFunc(patterns, func(pattern string) bool { return Wildcard(strings.ToLower(pattern), text) })
	})
}

func exactlyFits(values []payload.Value, patterns []string) bool {
	if len(values) != 1 || !values[0].Exact || values[0].Opaque {
		return false
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Wildcard(pattern, values[0].Text) })
}

// Wildcard reports whether the text fits a pattern in which * stands for any text, and nothing else is special.
func Wildcard(pattern, text string) bool {
	pieces := strings.Split(pattern, "*")
	rest, fits := strings.CutPrefix(text, pieces[0])
	if len(pieces) == 1 {
		return text == pattern
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		var found bool
		_, rest, found = strings.Cut(rest, piece)
		fits = fits && found
	}
	return fits && strings.HasSuffix(rest, pieces[len(pieces)-1])
}
