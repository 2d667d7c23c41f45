package plan

import (
	"strings"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/policy"
)

// SubjectOf returns whom one of the rule's keys counts.
func (r *Rule) SubjectOf(key string) Subject {
	texts := strings.Split(key[len(r.KeyPrefix):], separator)
	who := make(Subject, min(len(r.By), len(texts))) // the key may be from before a change of the rule
	for i := range who {
		prefix, err := subject.ParseRange(texts[i])
		if r.By[i].IsAddress() && err == nil {
			who[i] = Part{Range: prefix}
		} else {
			who[i] = Part{Name: r.By[i].Name, Text: texts[i]}
		}
	}
	return who
}

// KeyOf returns the rule's key for the subject, if the subject gives all that the rule counts by and no more.
func (p *Plan) KeyOf(r *Rule, who Subject) (key string, ok bool) {
	if len(who) != len(r.By) {
		return "", false
	}
	texts := make([]string, len(r.By))
	for i, field := range r.By {
		part, given := who.Part(field.Name)
		if !given {
			return "", false
		}
		texts[i] = part.Text
		if !field.IsAddress() {
			continue
		}
		counted := p.ClientOf(part.Range.Addr())
		if field.Name == policy.BySubnet {
			counted = subject.Subnet(part.Range.Addr())
		}
		if part.Range.Bits() < counted.Bits() { // the range holds many of the rule's subjects
			return "", false
		}
		texts[i] = subject.FormatRange(counted)
	}
	return r.KeyPrefix + strings.Join(texts, separator), true
}

// Covers reports whether a key of the rule concerns this subject alone: it has each named value, and lies within the range.
func (s Subject) Covers(r *Rule, key string) bool {
	found := 0
	rest := key[len(r.KeyPrefix):]
	for i := range r.By {
		var text string
		text, rest, _ = strings.Cut(rest, separator)
		if part, given := s.Part(r.By[i].Name); given && part.covers(text) {
			found++
		}
	}
	return found >= len(s)
}

func (p Part) covers(text string) bool {
	if p.Name != "" {
		return text == p.Text
	}
	inner, _ := subject.ParseRange(text)
	return inner.Bits() >= p.Range.Bits() && p.Range.Contains(inner.Addr())
}
