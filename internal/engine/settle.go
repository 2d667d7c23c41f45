package engine

import (
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/exits"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

var settleVerbs = map[decision.Outcome]store.Verb{
	decision.Success: store.Succeed,
	decision.Failure: store.Fail,
	decision.Cancel:  store.Cancel,
}

// Settle ends an attempt and returns the decision for the next try. It takes no
// context: a client must not erase a failure by hanging up.
func (e *Engine) Settle(t *Ticket, outcome decision.Outcome) (decision.Decision, error) {
	verb, ok := settleVerbs[outcome]
	if !ok {
		return decision.Decision{}, decision.Invalid("outcome", "%.40q is not success, failure or cancel", outcome)
	}
	c := e.uncheckedCall(&decision.Request{IP: t.IP, Account: string(t.Account)}, policy.Failures)
	defer c.release()
	c.agent = t.Agent
	scene := c.plan.Scenes[t.Scene]
	if scene == nil { // a reload removed it, and its counts no longer matter
		return decision.Decision{Verdict: decision.Allow, Scene: t.Scene}, nil
	}
	c.scenes = append(c.scenes, scene)

	c.addSettleOps(scene, t, verb, false)
	stored := len(c.ops)
	c.addSettleOps(scene, t, verb, true)
	first := e.Counters.Settle(failover.Settlement{Stored: c.ops[:stored], Local: c.ops[stored:], OtherNode: t.Node != e.ID})
	first = first || t.holdsNothing()
	e.announceBans(c)
	err := e.conclude(c)

	d := c.decision
	if isDeviceBudgetSpent(&d) { // the next try is held to the scene's rules, which may well have room
		d = decision.Decision{Verdict: decision.Allow, Scene: scene.Name, Degraded: d.Degraded}
	}
	if first && !t.laterPass {
		e.announceSettled(c, scene, outcome)
	}
	d.DeviceToken = e.deviceToken(scene, t, outcome, first)
	return d, err
}

// addSettleOps adds an op for each of the ticket's reservations: those in the local fallback, or the others.
func (c *call) addSettleOps(scene *plan.Scene, t *Ticket, verb store.Verb, local bool) {
	for _, held := range t.Reservations {
		rule := scene.Rule(held.Rule)
		if rule == nil || held.Local != local {
			continue
		}
		start := len(c.keys)
		c.keys = append(c.keys, rule.KeyPrefix...)
		c.keys = append(c.keys, held.Subject...)
		limit := min(max(held.Limit, 1), rule.MaxLimit) // a token is not signed, so its limit may be anything
		op := c.appendOp(rule, verb, c.keys[start:], limit)
		op.Attempt = t.ID
		op.Value = held.Value
	}
}

func (e *Engine) announceSettled(c *call, scene *plan.Scene, outcome decision.Outcome) {
	scene.Tally.CountOutcome(outcome)
	e.countLoginAfterBan(c)
	e.announceExitLogin(c, outcome)
	account := c.req.Account
	if c.plan.Account.Secret {
		account = c.plan.Account.Text(account)
	}
	e.Events.Publish(events.Event{Kind: events.Settled, Time: e.Now(), Scene: scene.Name, IP: c.req.IP, Account: account, Outcome: outcome})
}

// announceExitLogin passes on a login that may show its address to be a shared exit, or to have stopped being one.
func (e *Engine) announceExitLogin(c *call, outcome decision.Outcome) {
	// Behind a proxy that is not trusted, a protected address such as loopback is shared by every attacker too.
	if !c.plan.UsesSharedExits || outcome == decision.Cancel || c.plan.Protects(c.req.IP) {
		return
	}
	e.matchAddress(c)
	if outcome == decision.Failure && !c.lists.sharedExit {
		return
	}
	account, _ := c.hash(&c.plan.Account)
	if account == 0 {
		return
	}
	address := subject.FormatRange(c.plan.ClientOf(c.req.IP))
	e.Events.Publish(events.Event{Kind: events.ExitLogin, Login: exits.Login{Address: address, Account: account, Success: outcome == decision.Success}})
}
