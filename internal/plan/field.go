package plan

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/iplock/iplock/internal/base/geo"
	"github.com/iplock/iplock/internal/base/lookup"
	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/policy"
)

// Field is one of the names that a rule counts by.
type Field struct {
	Name string
	policy.Attribute
	// IsGuess means that without a value from the caller, this is the password's digest.
	IsGuess bool
	// Without a value from the caller, Lookup has one for each value of Key, and Geo for each address. Both may be nil.
	Lookup *lookup.File
	Key    *Field
	Geo    *geo.File
	// IsBlock means that without a value from the caller, this is the start of the phone number in Key.
	IsBlock bool
}

var secretName = regexp.MustCompile(`(?i)key|token|secret|session|password|auth`)

func (p *Plan) compileField(name string) Field {
	attribute, declared := p.Source.Attributes[name]
	f := Field{Name: name, Attribute: attribute, IsGuess: name == policy.ByGuess && !declared}
	f.Secret = IsSecret(name, attribute)
	f.Normalize = normalizeOf(name, attribute)
	if attribute.Table != "" {
		f.Lookup = p.files.tables[tableSourceOf(p.Source, name)]
		f.Key = new(p.compileField(attribute.From))
	}
	if name == policy.ByPhoneBlock && !declared {
		f.IsBlock = true
		f.Key = new(p.compileField("phone"))
		f.Secret = f.Key.Secret
	}
	if !declared {
		f.Geo = p.files.geo[geo.Kind(name)]
	}
	if !f.IsAddress() {
		p.Fields[name] = new(f)
	}
	return f
}

// IsSecret reports whether only a hash of the attribute's values may be kept.
func IsSecret(name string, attribute policy.Attribute) bool {
	return attribute.Secret || secretName.MatchString(name)
}

func normalizeOf(name string, attribute policy.Attribute) policy.Normalize {
	if name == policy.ByAccount || attribute.Table != "" {
		return cmp.Or(attribute.Normalize, policy.Fold)
	}
	return cmp.Or(attribute.Normalize, policy.Exact)
}

func isAddress(name string) bool { return name == policy.ByIP || name == policy.BySubnet }

// IsAddress reports whether the field is the client's address or its subnet.
func (f *Field) IsAddress() bool { return isAddress(f.Name) }

// IsCallers reports whether the field's value comes from the caller's attributes, and not from iplock itself.
func (f *Field) IsCallers() bool {
	switch f.Name {
	case policy.ByIP, policy.BySubnet, policy.ByAccount, policy.ByPath, policy.ByScene:
		return false
	}
	return !f.IsGuess && !f.IsBlock && f.Geo == nil
}

// AppendNormalized appends a typed value in the one spelling that is counted.
func (f *Field) AppendNormalized(value []byte, typed string) []byte {
	if f.Geo != nil {
		typed = f.Geo.Kind.Spell(typed)
	}
	return subject.AppendNormalized(value, typed, f.Normalize)
}

// AppendText appends a normalised value as keys have it: escaped, and hashed if it is long or secret.
func (f *Field) AppendText(key, value []byte) []byte {
	if f.IsAddress() {
		return append(key, value...)
	}
	return subject.AppendText(key, value, f.Secret)
}

// Text is a typed value as keys have it, or empty if nothing is left of it.
func (f *Field) Text(typed string) string {
	if f.Name == policy.ByPath {
		typed = match.ParsePath(typed).Clean
	}
	value := f.AppendNormalized(nil, typed)
	if len(value) == 0 {
		return ""
	}
	return string(f.AppendText(nil, value))
}

// Check returns an error for a typed value that cannot be told from other values.
func (f *Field) Check(typed string) error {
	if f.Normalize != policy.ASCII {
		return nil
	}
	if _, ok := subject.CleanName(typed); !ok {
		return decision.Invalid(f.Name, "type it in plain letters, without markup or symbols")
	}
	return nil
}

// ValueFor returns the field's value for a subject, if the subject or the policy's files tell it.
func (f *Field) ValueFor(who Subject) (value string, known bool) {
	if part, given := who.Part(f.Name); given && !strings.Contains(part.Text, "#") {
		value, err := url.PathUnescape(part.Text)
		return value, err == nil
	}
	if f.Geo != nil {
		return f.Geo.Lookup(who.Addr()).Value, who.Addr().IsValid()
	}
	key, given := who.Part(f.From)
	if f.Lookup == nil || !given {
		return "", false
	}
	return (*f.Lookup.Get())[subject.DigestOfText(key.Text)], true
}
