package engine

import (
	"slices"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
)

// clearableBans is how many of a rule's web bans in a row a challenge ends. The next has to be waited out.
const clearableBans = 2

// reaches reports whether a ban refuses this request.
func (e *Engine) reaches(c *call, ban *entries.Entry) bool {
	reach := c.plan.ReachOf(ban)
	switch {
	case ban.IsSceneBan():
		return slices.ContainsFunc(c.scenes, func(scene *plan.Scene) bool { return scene.Name == ban.Scene })
	case reach == entries.Everywhere:
		return true
	case c.req.OffWeb || slices.ContainsFunc(c.scenes, func(scene *plan.Scene) bool { return scene.OffWeb }):
		return false
	case reach == entries.Embedded: // a page that the visitor opens next still gets its pictures
		return c.target.Embedded && !e.browsing.vouchesFor(c.plan.ClientOf(c.req.IP), c.target.Path.Clean, e.Now())
	}
	return true
}

// mayClear reports whether a solved challenge would let the request through the refusals.
func (c *call) mayClear() bool {
	if c.req.Redeem == nil {
		return false
	}
	for _, refusal := range c.lists.refusals {
		if !refusal.Shadow && (refusal.Entry == nil || !refusal.Entry.Clearable) {
			return false
		}
	}
	// The challenge's page repeats its request, which would then spring the trap again.
	return !slices.ContainsFunc(c.plan.TrafficRules, func(rule *plan.Rule) bool { return rule.Trap && c.applies(rule) })
}

// clearBans ends the web bans that refuse the client. Their levels stay, so that the next ban is longer.
func (e *Engine) clearBans(c *call) {
	for _, refusal := range c.lists.refusals {
		if refusal.Shadow {
			continue
		}
		ban := refusal.Entry
		// The rule's own ban is lifted before the entry: a node that still met it would spread it again.
		if rule := c.plan.Rule(ban.Scene, ban.Rule); rule != nil {
			ops := make([]store.Op, 1)
			rule.FillOp(&ops[0], store.Lift, []byte(ban.CounterKey()), rule.Limit)
			_ = e.Ledger.Clear(ops) // in an outage the ban may come back, and can then be cleared again
			e.Events.Publish(events.Event{Kind: events.BanSeen, SeenBan: store.IndexedBan{Key: ban.CounterKey()}})
		}
		e.Entries.Withdraw(ban.Key())
	}
	c.lists.refusals = slices.DeleteFunc(c.lists.refusals, func(r Refusal) bool { return !r.Shadow })
}

// isExcused reports whether a request for a trap is only refused, since the address is not to blame for it.
func (c *call) isExcused() bool { return !c.target.IsUnprompted() || c.lists.gateway }
