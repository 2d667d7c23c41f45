package plan

import (
	"cmp"
	"regexp"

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
}

var secretName = regexp.MustCompile(`(?i)key|token|secret|session|password|auth`)

func (p *Plan) compileField(name string) Field {
	attribute, declared := p.Source.Attributes[name]
	f := Field{Name: name, Attribute: attribute, IsGuess: name == policy.ByGuess && !declared}
	f.Secret = f.Secret || secretName.MatchString(name)
	if name == policy.ByAccount {
		f.Normalize = cmp.Or(f.Normalize, policy.Fold)
	}
	f.Normalize = cmp.Or(f.Normalize, policy.Exact)
	if !f.IsAddress() {
		p.Fields[name] = new(f)
	}
	return f
}

func isAddress(name string) bool { return name == policy.ByIP || name == policy.BySubnet }

// IsAddress reports whether the field is the client's address or its subnet.
func (f *Field) IsAddress() bool { return isAddress(f.Name) }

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
	value := subject.AppendNormalized(nil, typed, f.Normalize)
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
