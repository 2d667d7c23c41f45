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
	if c.req.IP.IsValid() && c.plan.HasAllowOnly {
		for _, name := range slices.Sorted(maps.Keys(c.plan.Scenes)) {
			c.scenes = append(c.scenes, c.plan.Scenes[name])
		}
	}
	c.listRefusals()
	return slices.Clone(c.lists.refusals)
}

// Terms are what a rule holds a subject to.
type Terms struct {
	// Limit is the highest that the subject may have, and Lowest the lowest. They differ
	// if the limit depends on a value that only a request has, which DependsOn names.
	Limit, Lowest int64
	DependsOn     string
	// Exempt means that the rule leaves the subject alone.
	Exempt bool
	// Suspended means that the address cannot use the credit of its logins.
	Suspended bool
}

// TermsOf returns the rule's terms for a subject.
func (e *Engine) TermsOf(rule *plan.Rule, who plan.Subject) Terms {
	c := e.callAbout(who)
	defer c.release()
	c.req.Attrs = map[string]string{}
	var unknown []*plan.ValueLimits
	for i := range rule.LimitBy {
		by := &rule.LimitBy[i]
		value, isKnown := by.Field.ValueFor(who)
		c.req.Attrs[by.Field.Name] = value
		if !isKnown {
			unknown = append(unknown, by)
		}
	}
	limit, _ := c.limitFor(rule) // a value that is required is one that is unknown here
	terms := Terms{Limit: limit, Lowest: limit, Exempt: c.isExempt(rule), Suspended: c.lists.suspended}
	for _, by := range unknown {
		for value := range by.Limits {
			c.req.Attrs[by.Field.Name] = value
			limit, _ = c.limitFor(rule)
			terms.Limit = max(terms.Limit, limit)
			terms.Lowest = min(terms.Lowest, limit)
		}
		delete(c.req.Attrs, by.Field.Name)
		if terms.Lowest < terms.Limit {
			terms.DependsOn = by.Field.Name
		}
	}
	return terms
}

// callAbout returns a call that has the subject's lists and entries, as a request of its own would.
func (e *Engine) callAbout(who plan.Subject) *call {
	c := e.uncheckedCall(&decision.Request{IP: who.Addr()}, policy.Requests)
	for _, part := range slices.Concat(who, c.plan.GeoParts(c.req.IP)) {
		if part.Name != "" {
			e.matchNamed(c, part.Name, []byte(part.String()))
		}
	}
	e.matchAddress(c)
	if !c.req.IP.IsValid() {
		c.lists.denyListed = slices.ContainsFunc(who, c.plan.DeniesPlace)
	}
	return c
}
