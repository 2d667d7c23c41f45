package engine

import (
	"maps"
	"slices"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
)

// Explain returns what refuses a subject before any rule is asked, in the order
// in which a decision would meet it. A range is judged by its first address.
func (e *Engine) Explain(who plan.Subject) []Refusal {
	c := e.callAbout(who)
	defer c.release()
	if c.req.IP.IsValid() {
		for _, name := range slices.Sorted(maps.Keys(c.plan.Scenes)) {
			c.scenes = append(c.scenes, c.plan.Scenes[name])
		}
	}
	c.listRefusals()
	return slices.Clone(c.lists.refusals)
}

// EffectiveLimit returns the rule's limit for a subject, and whether the rule leaves it alone.
func (e *Engine) EffectiveLimit(rule *plan.Rule, who plan.Subject) (limit int64, exempt bool) {
	c := e.callAbout(who)
	defer c.release()
	return c.limitFor(rule), c.isExempt(rule)
}

// callAbout returns a call that has the subject's lists and entries, as a request of its own would.
func (e *Engine) callAbout(who plan.Subject) *call {
	c := e.uncheckedCall(&decision.Request{IP: who.Addr()}, policy.Requests)
	for _, part := range who {
		if part.Name != "" {
			e.matchNamed(c, part.Name, []byte(part.String()))
		}
	}
	if c.req.IP.IsValid() {
		e.matchAddress(c)
	}
	return c
}
