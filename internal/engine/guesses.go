package engine

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// digest stands for a password: 24 bits under the nodes' key, and a marker bit. That tells
// a repeat from a new guess, and is too short to be sure of a password by itself.
type digest uint32

const noDigest digest = 0

const digestBits = 24

func (e *Engine) digest(fingerprint string) digest {
	if fingerprint == "" {
		return noDigest
	}
	mac := hmac.New(sha256.New, []byte(e.Keys.Signing().Secret))
	mac.Write([]byte("guess " + fingerprint))
	return digest(binary.BigEndian.Uint32(mac.Sum(nil))>>(32-digestBits) | 1<<digestBits)
}

// appendTo appends nothing for noDigest.
func (d digest) appendTo(text []byte) []byte {
	if d == noDigest {
		return text
	}
	return hex.AppendEncode(text, []byte{byte(d >> 16), byte(d >> 8), byte(d)})
}

// countsByDigest reports whether the rule counts by guess, and no attribute has taken that name.
func (c *call) countsByDigest(rule *plan.Rule) bool {
	if !rule.NamesGuess || rule.Scene.Count != policy.Failures {
		return false
	}
	field := c.plan.Fields[policy.ByGuess]
	typed, _ := c.typed(field)
	return field.IsGuess && typed == ""
}

// wrongValue stands for the password among the account's wrong ones. It has the spelling
// in it: a failure on "ANN" must not make the same guess at "ann" a free one.
func (c *call) wrongValue() uint64 { return c.oddSpelling()<<32 | uint64(c.client.guess) }

// turnsOutRepeated is for a failure that had other attempts beside it, perhaps with the same
// password, as a phone's parallel connections have. Only the first of those counts.
func (e *Engine) turnsOutRepeated(c *call, scene *plan.Scene) bool {
	op := c.addSetOp(scene.Attempts.Wrong, store.Remember, c.wrongValue())
	if op == nil {
		return false
	}
	e.Counters.Apply(c.ops)
	repeated := c.ops[0].Found
	c.clearDecision()
	return repeated
}

// addGuessOps notes a wrong password, or that one which was wrong is right now.
func (c *call) addGuessOps(scene *plan.Scene, t *Ticket, outcome decision.Outcome) {
	attempts := scene.Attempts
	switch {
	case c.client.guess == noDigest:
	case outcome == decision.Success && t.Repeats:
		c.addSetOp(attempts.Wrong, store.Forget, c.wrongValue())
	case outcome == decision.Failure && c.client.repeats && !t.Repeats:
		c.addSetOp(attempts.Repeats, store.Record, 0)
	case outcome == decision.Failure && !t.Repeats:
		c.addSetOp(attempts.Wrong, store.Remember, c.wrongValue())
	}
}

// addSetOp adds an op on the client's key of one of iplock's own rules. It returns nil if the client has no such key.
func (c *call) addSetOp(rule *plan.Rule, verb store.Verb, value uint64) *store.Op {
	key, _ := c.key(rule)
	if key == nil {
		return nil
	}
	op := c.appendOp(rule, verb, key, rule.Limit)
	op.Value = value
	return op
}
