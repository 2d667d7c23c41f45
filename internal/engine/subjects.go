package engine

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/match"
	"github.com/iplock/iplock/internal/subject"
	"github.com/iplock/iplock/policy"
)

// Part is an address, a range, or a named value as it is written in keys.
type Part struct {
	Range      netip.Prefix
	Name, Text string
}

func (p Part) String() string {
	if p.Name == "" {
		return subject.FormatRange(p.Range)
	}
	return p.Name + ":" + p.Text
}

// Subject is whom an operator means: one part, or several for a rule that combines them.
type Subject []Part

func (s Subject) String() string {
	texts := make([]string, len(s))
	for i, part := range s {
		texts[i] = part.String()
	}
	return strings.Join(texts, string(subject.Separator))
}

func (s Subject) part(name string) (Part, bool) {
	if isAddress(name) {
		name = ""
	}
	if i := slices.IndexFunc(s, func(p Part) bool { return p.Name == name }); i >= 0 {
		return s[i], true
	}
	return Part{}, false
}

// ParseSubject reads a subject as people type it, or as iplock prints it.
// A single IPv6 address stands for its whole client.
func (e *Engine) ParseSubject(typed string) (Subject, error) {
	pl := e.plan.Load()
	var parts Subject
	for text := range strings.SplitSeq(typed, string(subject.Separator)) {
		part, err := pl.parsePart(text)
		if _, twice := parts.part(part.Name); err != nil || twice { // then the comma is part of a value
			part, err = pl.parsePart(typed)
			return Subject{part}, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

var referenceShape = regexp.MustCompile(`^[0-9A-Za-z]{4}(-[0-9A-Za-z]{1,4})+$`)

var hashedText = regexp.MustCompile(`^[A-Za-z0-9._@+/%-]{0,24}#[0-9a-f]{32}$`)

func (pl *plan) parsePart(text string) (Part, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), policy.ByIP+":")
	if addr, ok := subject.ParseAddr(text); ok {
		return Part{Range: subject.Client(addr, pl.ipv6Bits)}, nil
	}
	if prefix, err := subject.ParseRange(text); err == nil {
		return Part{Range: prefix}, nil
	}
	name, value, named := strings.Cut(text, ":")
	f := pl.fields[name]
	switch {
	case !named && referenceShape.MatchString(text):
		return Part{}, Invalid("subject", "%.60q looks like a reference: check its spelling, look it up with status, and use the subject that it shows", text)
	case !named:
		return Part{}, Invalid("subject", "%.60q is not an address, a range, account:NAME or ATTRIBUTE:VALUE", text)
	case f == nil:
		return Part{}, Invalid("subject", "%.60q is no address, and the policy counts by nothing called %.60q", text, name)
	case hashedText.MatchString(value):
		return Part{Name: name, Text: value}, nil
	}
	if decoded, err := url.PathUnescape(value); err == nil && value != "" && f.text(decoded) == value {
		return Part{Name: name, Text: value}, nil
	}
	if value = f.text(value); value == "" {
		return Part{}, Invalid("subject", "%.60q has no value", text)
	}
	return Part{Name: name, Text: value}, nil
}

// text is a typed value as keys have it.
func (f *field) text(typed string) string {
	if f.name == policy.ByPath {
		typed = match.ParsePath(typed).Clean
	}
	if value := subject.AppendNormalized(nil, typed, f.Normalize); len(value) > 0 {
		return string(f.appendText(nil, value))
	}
	return ""
}

// keyOf returns the rule's key for the subject, if the subject gives all that the rule counts by and no more.
func (pl *plan) keyOf(r *rule, s Subject) (key string, ok bool) {
	texts := make([]string, len(r.by))
	for i, f := range r.by {
		part, ok := s.part(f.name)
		if texts[i] = part.Text; ok && isAddress(f.name) {
			counted := subject.Client(part.Range.Addr(), pl.ipv6Bits)
			if f.name == policy.BySubnet {
				counted = subject.Subnet(part.Range.Addr())
			}
			texts[i], ok = subject.FormatRange(counted), part.Range.Bits() >= counted.Bits()
		}
		if !ok {
			return "", false
		}
	}
	return r.prefix + strings.Join(texts, string(subject.Separator)), len(s) == len(r.by)
}

// covers reports whether a key of the rule concerns the subject alone: it has each named value, and lies within the range.
func (s Subject) covers(r *rule, key string) bool {
	found, rest := 0, key[len(r.prefix):]
	for i := range r.by {
		var text string
		text, rest, _ = strings.Cut(rest, string(subject.Separator))
		part, ok := s.part(r.by[i].name)
		if ok && part.Name == "" {
			inner, _ := subject.ParseRange(text)
			ok = inner.Bits() >= part.Range.Bits() && part.Range.Contains(inner.Addr())
		} else if ok {
			ok = text == part.Text
		}
		if ok {
			found++
		}
	}
	return found >= len(s)
}

// ClientOf returns the addresses that count as one client with addr.
func (e *Engine) ClientOf(addr netip.Addr) netip.Prefix {
	return subject.Client(addr, e.plan.Load().ipv6Bits)
}

// Fragment is a text that every mention of the subject, or of an address within it, contains.
func (s Subject) Fragment() string {
	first := s[0]
	if first.Name != "" || first.Range.IsSingleIP() {
		return first.String()
	}
	separator, groupBits := ":", 16
	if first.Range.Addr().Is4() {
		separator, groupBits = ".", 8
	}
	whole, _, _ := strings.Cut(first.Range.Addr().String(), "::")
	groups := strings.Split(whole, separator)
	return strings.Join(groups[:min(len(groups), first.Range.Bits()/groupBits, 2)], separator)
}
