package engine

import (
	"strconv"

	"github.com/iplock/iplock/internal/subject"
	"github.com/iplock/iplock/policy"
)

// everyone is the subject of a rule by scene.
const everyone = "all"

// key returns the rule's key for this client, or nil if a value is absent: there is no shared empty subject.
func (c *call) key(r *rule) ([]byte, error) {
	start := len(c.keys)
	c.keys = append(c.keys, r.prefix...)
	for i := range r.by {
		f := &r.by[i]
		if err := c.read(f); err != nil || len(c.value) == 0 {
			c.keys = c.keys[:start]
			return nil, err
		}
		if i > 0 {
			c.keys = append(c.keys, subject.Separator)
		}
		c.keys = f.appendText(c.keys, c.value)
	}
	return c.keys[start:len(c.keys):len(c.keys)], nil
}

func (f *field) appendText(b, value []byte) []byte {
	if isAddress(f.name) {
		return append(b, value...)
	}
	return subject.AppendText(b, value, f.Secret)
}

// subjectOf returns "name:value", or nil for an absent value. It is good until the next key is made.
func (c *call) subjectOf(f *field) []byte {
	if err := c.read(f); err != nil || len(c.value) == 0 {
		return nil
	}
	start := len(c.keys)
	text := f.appendText(append(append(c.keys, f.name...), ':'), c.value)
	c.keys = text[:start]
	return text[start:]
}

// hash returns 0 for an absent value.
func (c *call) hash(f *field) (uint64, error) {
	if err := c.read(f); err != nil || len(c.value) == 0 {
		return 0, err
	}
	return subject.Hash(c.value), nil
}

// spelling hashes the account exactly as it was typed.
func (c *call) spelling() (uint64, error) {
	typed, err := c.raw(&c.plan.account)
	c.value = append(c.value[:0], typed...)
	return subject.Hash(c.value), err
}

// read leaves the field's normalised value in c.value.
func (c *call) read(f *field) error {
	c.value = c.value[:0]
	switch f.name {
	case policy.ByIP:
		if c.req.IP.IsValid() {
			c.value = subject.AppendClient(c.value, c.req.IP, c.plan.ipv6Bits)
		}
	case policy.BySubnet:
		if c.req.IP.IsValid() {
			c.value = subject.AppendRange(c.value, subject.Subnet(c.req.IP))
		}
	case policy.ByPath:
		c.value = append(c.value, c.target.Path.Clean...)
	case byDevice:
		if c.device != 0 {
			c.value = strconv.AppendUint(c.value, c.device, 36)
		}
	case policy.ByScene:
		c.value = append(c.value, everyone...)
	default:
		typed, err := c.raw(f)
		if err != nil {
			return err
		}
		if c.value = subject.AppendNormalized(c.value, typed, f.Normalize); len(c.value) == 0 && f.Required {
			return Invalid(f.name, "the policy requires it")
		}
	}
	return nil
}

func (c *call) raw(f *field) (string, error) {
	if f.name == policy.ByAccount && c.req.Account != "" {
		return c.req.Account, nil
	}
	if value := c.req.Attrs[f.name]; value != "" || c.req.Source == nil {
		return value, nil
	}
	return c.req.Source.Attribute(f.name, f.Attribute)
}
