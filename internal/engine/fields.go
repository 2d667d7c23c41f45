package engine

import (
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
)

// Everyone is the subject of a rule by scene.
const Everyone = "all"

// subjectFor returns the rule's key for this client and, for a rule with distinct, the hash of that value.
// The key is nil if a value is absent: those who lack one do not share a count.
func (c *call) subjectFor(rule *plan.Rule) (key []byte, distinct uint64, err error) {
	key, err = c.key(rule)
	if key == nil || rule.Distinct == nil {
		return key, 0, err
	}
	distinct, err = c.hash(rule.Distinct)
	if distinct == 0 {
		return nil, 0, err
	}
	return key, distinct, nil
}

// key returns "scene:rule:subject", or nil if a value is absent.
func (c *call) key(rule *plan.Rule) ([]byte, error) {
	start := len(c.keys)
	c.keys = append(c.keys, rule.KeyPrefix...)
	if values, err := c.appendValues(rule.By); values == nil {
		c.keys = c.keys[:start]
		return nil, err
	}
	if rule.Calendar != nil { // AppendPeriod checks this too, but most keys are spared the call
		c.keys = rule.AppendPeriod(c.keys, c.now)
	}
	return c.keys[start:len(c.keys):len(c.keys)], nil
}

// appendValues appends a subject to c.keys and returns it, or nil if a value is absent.
func (c *call) appendValues(fields []plan.Field) ([]byte, error) {
	start := len(c.keys)
	for i := range fields {
		field := &fields[i]
		if i > 0 {
			c.keys = append(c.keys, subject.Separator)
		}
		if field.Name == policy.ByIP && c.req.IP.IsValid() { // the usual field needs no escaping, and so no copy
			c.keys = subject.AppendClient(c.keys, c.req.IP, c.plan.IPv6Bits)
			continue
		}
		value, err := c.read(field)
		if len(value) == 0 {
			return nil, err
		}
		c.keys = field.AppendText(c.keys, value)
	}
	return c.keys[start:], nil
}

// subjectOf returns "name:value", or nil for an absent value. It is good until the next key is made.
func (c *call) subjectOf(field *plan.Field) []byte {
	value, _ := c.read(field)
	if len(value) == 0 {
		return nil
	}
	start := len(c.keys)
	text := append(c.keys, field.Name...) //nolint:gocritic // borrows the spare room of c.keys
	text = append(text, ':')
	text = field.AppendText(text, value)
	c.keys = text[:start]
	return text[start:]
}

// hash returns 0 for an absent value.
func (c *call) hash(field *plan.Field) (uint64, error) {
	value, err := c.read(field)
	if len(value) == 0 {
		return 0, err
	}
	return subject.Hash(value), nil
}

// read returns the field's normalised value, which is good until the next read. After an error it is empty.
func (c *call) read(field *plan.Field) ([]byte, error) {
	value := c.value[:0]
	switch field.Name {
	case policy.ByIP:
		if c.req.IP.IsValid() {
			value = subject.AppendClient(value, c.req.IP, c.plan.IPv6Bits)
		}
	case policy.BySubnet:
		if c.req.IP.IsValid() {
			value = subject.AppendRange(value, subject.Subnet(c.req.IP))
		}
	case policy.ByPath:
		value = append(value, c.target.Path.Clean...)
	case policy.ByScene:
		value = append(value, Everyone...)
	default:
		typed, err := c.typed(field)
		if typed == "" && err == nil {
			typed, err = c.lookUp(field)
		}
		if err != nil {
			return nil, err
		}
		if typed == "" && field.IsBlock {
			number, err := c.read(field.Key)
			return subject.PhoneBlock(number), err
		}
		if typed == "" && field.IsGuess {
			value = appendDigest(value, c.guess)
			break
		}
		if err := field.Check(typed); err != nil {
			return nil, err
		}
		value = field.AppendNormalized(value, typed)
		if len(value) == 0 && typed != "" && field.Normalize == policy.Digits {
			return nil, decision.Invalid(field.Name, "it has no digits")
		}
		if len(value) == 0 && field.Required {
			return nil, decision.Invalid(field.Name, "the policy requires it")
		}
	}
	c.value = value
	return value, nil
}

// lookUp returns the value that the policy's files give a field, if any.
func (c *call) lookUp(field *plan.Field) (string, error) {
	if field.Lookup == nil {
		return field.Geo.Lookup(c.req.IP).Value, nil
	}
	key, err := c.read(field.Key)
	if len(key) == 0 {
		return "", err
	}
	value := (*field.Lookup.Get())[subject.DigestOf(key)]
	if value == "" && field.Required {
		return "", decision.Invalid(field.Key.Name, "it is not known")
	}
	return value, nil
}

// typed returns an attribute, or the account, as the client gave it.
func (c *call) typed(field *plan.Field) (string, error) {
	if field.Name == policy.ByAccount && c.req.Account != "" {
		return c.req.Account, nil
	}
	if value := c.req.Attrs[field.Name]; value != "" || c.req.Source == nil {
		return value, nil
	}
	return c.req.Source.Attribute(field.Name, field.Attribute)
}
