package engine

import (
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// learn writes what an attempt has shown, after its first settle: a wrong password, a familiar
// network, an address that tries many accounts, an attack on the whole scene. It reports whether
// the attempt is a suspected takeover. In an outage nothing is learned.
func (e *Engine) learn(c *call, scene *plan.Scene, t *Ticket, outcome decision.Outcome) (suspect bool) {
	familiar := scene.Attempts.Familiar
	c.clearDecision()
	c.addGuessOps(scene, t, outcome)
	if outcome == decision.Failure && c.client.repeats { // it costs nothing more
		e.Counters.Apply(c.ops)
		return false
	}
	shares := e.addWatchedOps(c, scene, t, outcome)
	addressOps := none
	if familiar != nil {
		addressOps = c.addAddressOps(familiar, outcome)
	}
	if err := e.applyOwn(c); err != nil {
		return false
	}
	e.announceBans(c)
	for _, first := range shares {
		e.judgeShare(c.rules[first], c.ops[first:])
	}
	if addressOps == none {
		return false
	}

	failed, entered := c.ops[addressOps].Count, c.ops[addressOps+1].Count
	why := evidenceAgainst(failed, entered)
	if why != "" && entered > 0 {
		e.suspectEarlierLogins(c, scene, why)
	}
	switch {
	case outcome != decision.Success:
		return false
	case t.Known == stranger && why != "":
		e.announceSuspect(c, scene, e.Now(), why)
		return true
	case t.Known == stranger:
		e.keepStrangerLogin(c, scene, t)
	}
	if !e.beganBeforeReset(c, scene, t) {
		_ = e.makeFamiliar(c, familiar) // or else the next login does
	}
	return false
}

// addWatchedOps counts a stranger's attempt in the rules that it reserved nothing in.
// It returns where the ops start of each rule with a share that a failure may have set off.
func (e *Engine) addWatchedOps(c *call, scene *plan.Scene, t *Ticket, outcome decision.Outcome) (shares []int) {
	for _, watched := range t.Watched {
		rule := scene.Rule(watched.Rule)
		switch {
		case rule == nil:
		case rule.Share > 0 && outcome == decision.Failure:
			if first := e.addShareFailure(c, rule); first != none {
				shares = append(shares, first)
			}
		case rule.Share > 0:
			c.addShareOp(rule, e.Now(), successesNow, store.Record, successWeight(rule, t))
		case outcome == decision.Failure:
			c.addTicketOp(rule, store.Record, watched)
		}
	}
	return shares
}
