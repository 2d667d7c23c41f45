package engine

import (
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// Trace is told of a login as if each rule had a counter of its own: CheckOnly where it
// judges the attempt, Record where it counts a failure, and Read or Clear for a success.
type Trace func(rule *plan.Rule, op *store.Op)

func (e *Engine) traceBegin(c *call, t *Ticket) {
	for i := 0; e.Trace != nil && i < len(c.ops); i++ {
		if op := c.ops[i]; t.Heeds(&c.rules[i].Login) && !c.rules[i].Login.OnlyUnanswered() {
			op.Verb = store.CheckOnly
			e.Trace(c.rules[i], &op)
		}
	}
}

func (e *Engine) traceSettle(c *call, t *Ticket, outcome decision.Outcome) {
	for i := 0; e.Trace != nil && i < len(c.ops); i++ {
		op, rule := c.ops[i], &c.rules[i].Login
		switch {
		case !rule.Counts.Has(t.HeldAs):
			continue
		case outcome == decision.Failure:
			op.Verb = store.Record
		case rule.Secret:
			continue
		case rule.ClearedBySuccess && t.Clears:
			op.Verb = store.Clear
		}
		e.Trace(c.rules[i], &op)
	}
}
