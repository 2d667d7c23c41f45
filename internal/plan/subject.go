package plan

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/policy"
)

const separator = string(subject.Separator)

// Part is an address, a range, or a named value as it is written in keys.
type Part struct {
	Range netip.Prefix
	Name  string // empty for an address or range
	Text  string
}

func (p Part) String() string {
	if p.Name == "" {
		return subject.FormatRange(p.Range)
	}
	return p.Name + ":" + p.Text
}

// Subject is whom a rule counts or an operator means: one part, or several for a rule that combines them.
type Subject []Part

// String is the subject as operators type it: "203.0.113.7", "account:ann", "203.0.113.7,account:ann".
func (s Subject) String() string {
	texts := make([]string, len(s))
	for i, part := range s {
		texts[i] = part.String()
	}
	return strings.Join(texts, separator)
}

// Part returns the part of that name. The empty name, ip and subnet all stand for the address.
func (s Subject) Part(name string) (Part, bool) {
	if isAddress(name) {
		name = ""
	}
	i := slices.IndexFunc(s, func(p Part) bool { return p.Name == name })
	if i < 0 {
		return Part{}, false
	}
	return s[i], true
}

// Addr returns the subject's first address, or the zero address if it has none.
func (s Subject) Addr() netip.Addr {
	part, _ := s.Part("")
	return part.Range.Addr()
}

// Fragment is a text to prefilter lines by. Every mention of the subject contains it, as does nearly any range that overlaps it.
func (s Subject) Fragment() string {
	first := s[0]
	text := first.String()
	if first.Name != "" {
		return text
	}
	if first.Range.Bits() < first.Range.Addr().BitLen()/4 {
		return ""
	}
	return text[:strings.IndexAny(text, ".:")+1]
}

// ParseSubject reads a subject as people type it, or as iplock prints it.
// A single IPv6 address stands for its whole client.
func (p *Plan) ParseSubject(typed string) (Subject, error) {
	var parts Subject
	for text := range strings.SplitSeq(typed, separator) {
		part, err := p.parsePart(text)
		_, repeated := parts.Part(part.Name)
		if err != nil || repeated { // then the comma belongs to a value
			part, err = p.parsePart(typed)
			return Subject{part}, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

var (
	referenceShape = regexp.MustCompile(`^[0-9A-Za-z]{4}(-[0-9A-Za-z]{1,4})+$`)
	hashedText     = regexp.MustCompile(`^[A-Za-z0-9._@+/%-]{0,24}#[0-9a-f]{32}$`)
)

func (p *Plan) parsePart(text string) (Part, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), policy.ByIP+":")
	if addr, ok := subject.ParseAddr(text); ok {
		return Part{Range: p.ClientOf(addr)}, nil
	}
	if prefix, err := subject.ParseRange(text); err == nil {
		return Part{Range: prefix}, nil
	}
	name, value, named := strings.Cut(text, ":")
	field := p.Fields[name]
	switch {
	case !named && referenceShape.MatchString(text):
		return Part{}, decision.Invalid("subject", "%.60q looks like a reference: check its spelling, look it up with status, and use the subject that it shows", text)
	case !named:
		return Part{}, decision.Invalid("subject", "%.60q is not an address, a range, account:NAME or ATTRIBUTE:VALUE", text)
	case field == nil:
		return Part{}, decision.Invalid("subject", "%.60q is no address, and the policy counts by nothing called %.60q", text, name)
	case isKeyText(field, value):
		return Part{Name: name, Text: value}, nil
	}
	value = field.Text(value)
	if value == "" {
		return Part{}, decision.Invalid("subject", "%.60q has no value", text)
	}
	return Part{Name: name, Text: value}, nil
}

// isKeyText reports whether a value is already as keys have it, as when it was copied from iplock's output.
func isKeyText(field *Field, value string) bool {
	if hashedText.MatchString(value) {
		return true
	}
	decoded, err := url.PathUnescape(value)
	return err == nil && value != "" && field.Text(decoded) == value
}

// BlockOf returns the block of a phone number, if the policy counts by that.
func (p *Plan) BlockOf(who Subject) (block Subject, found bool) {
	field := p.Fields[policy.ByPhoneBlock]
	if field == nil || !field.IsBlock || field.Secret {
		return nil, false
	}
	phone, _ := who.Part(field.Key.Name)
	digits := subject.PhoneBlock([]byte(phone.Text))
	return Subject{{Name: field.Name, Text: string(digits)}}, len(digits) > 0
}

// Search finds subjects by a part of what a person would type.
type Search []string

// NewSearch tries the text as each of the policy's fields would spell it.
func (p *Plan) NewSearch(typed string) (search Search) {
	typed = strings.TrimSpace(typed)
	search = append(subject.SearchTexts([]byte(strings.ToLower(typed))), strings.ToLower(typed))
	name, value, _ := strings.Cut(typed, ":")
	for _, field := range p.Fields {
		text, prefix := typed, ""
		if field.Name == name {
			text = value
			prefix = strings.ToLower(name) + ":"
		} else if field.Normalize == policy.Digits && strings.ContainsFunc(typed, unicode.IsLetter) {
			continue
		}
		normalized := subject.AppendNormalized(nil, text, field.Normalize)
		if len(normalized) == 0 {
			continue
		}
		spellings := subject.SearchTexts(normalized)
		if field.Normalize == policy.Digits || field.Secret { // match only the whole value: a few digits would fit any address
			spellings = []string{strings.ToLower(field.Text(text))}
			prefix = strings.ToLower(field.Name) + ":"
		}
		for _, spelling := range spellings {
			search = append(search, prefix+spelling)
		}
	}
	slices.Sort(search)
	return slices.Compact(search)
}

// Finds reports whether the search fits a subject, which is given as iplock prints it.
func (s Search) Finds(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(s, func(part string) bool { return strings.Contains(text, part) })
}
