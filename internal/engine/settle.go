package engine

import (
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/exits"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

var settleVerbs = map[decision.Outcome]store.Verb{
	decision.Success: store.Succeed,
	decision.Failure: store.Fail,
	decision.Cancel:  store.Cancel,
}

var errOtherNode = decision.Invalid("attempt", "another node began it, or this one before a restart, and nodes without Redis share nothing: "+
	"give them all the same Redis, or send both calls to one node")

func errOutcome(outcome decision.Outcome) error {
	return decision.Invalid("outcome", "%.40q is not success, failure or cancel", outcome)
}

// Settle ends an attempt and returns the decision for the next try. It takes no
// context: a client must not erase a failure by hanging up.
func (e *Engine) Settle(t *Ticket, outcome decision.Outcome) (decision.Decision, error) {
	verb, ok := settleVerbs[outcome]
	if !ok {
		return decision.Decision{}, errOutcome(outcome)
	}
	if t.Node != e.ID && e.Counters.Fallback() == nil {
		return decision.Decision{}, errOtherNode
	}
	c := e.uncheckedCall(&decision.Request{IP: t.IP, Account: string(t.Account)}, policy.Failures)
	defer c.release()
	c.agent = t.Agent
	scene := c.plan.Scenes[t.Scene]
	if scene != nil && scene.Count == policy.Concurrent {
		return e.endWork(c, scene, t)
	}
	if scene == nil || scene.Attempts == nil { // a reload removed it, and its counts no longer matter
		return decision.Decision{Verdict: decision.Allow, Scene: t.Scene}, nil
	}
	c.scenes = append(c.scenes, scene)
	c.client = client{guess: t.Guess, repeats: t.Repeats}

	earlier, settledHere := e.settled.Get(t.id())
	if outcome == decision.Failure && t.mayTurnOutRepeated() && !settledHere && e.Counters.Outage() == nil {
		c.client.repeats = e.turnsOutRepeated(c, scene)
		if c.client.repeats {
			verb = store.Cancel
		}
	}
	first := e.settleReservations(c, scene, t, verb)
	d, err := e.decideNextTry(c)

	result := earlier
	if first && !settledHere && !t.laterPass {
		e.announceSettled(c, scene, outcome)
		result.succeeded = outcome == decision.Success
		if outcome != decision.Cancel && !d.Degraded && !t.OutOfScene {
			result.suspect = e.learn(c, scene, t, outcome)
		}
	}
	if !settledHere && (first || outcome != decision.Success) {
		e.settled.Put(t.id(), result)
	}
	if outcome == decision.Success && result.suspect {
		d.Flags += " " + decision.SuspectFlag
	} else if outcome == decision.Success && result.succeeded {
		d.DeviceToken = e.deviceToken(scene, t)
	}
	return d, err
}

// settlement is how an attempt's first settle ended. A repeat of it on the same
// node gets the same answer, since the first one may have been lost.
type settlement struct{ succeeded, suspect bool }

// settleReservations reports whether this is the attempt's first settle, as far as the store can tell.
func (e *Engine) settleReservations(c *call, scene *plan.Scene, t *Ticket, verb store.Verb) (first bool) {
	c.addSettleOps(scene, t, verb, false)
	stored := len(c.ops)
	c.addSettleOps(scene, t, verb, true)
	first = e.Counters.Settle(failover.Settlement{Stored: c.ops[:stored], Local: c.ops[stored:], OtherNode: t.Node != e.ID})
	e.announceBans(c)
	return first || t.holdsNothing()
}

func (e *Engine) decideNextTry(c *call) (decision.Decision, error) {
	err := e.conclude(c)
	if c.isOwnBudgetSpent() { // the next try is a stranger's, and may well have room
		c.client.budgetSpent = true
		c.decision = decision.Decision{}
		err = e.conclude(c)
	}
	return c.decision, err
}

// addSettleOps adds an op for each of the ticket's reservations: those in the local fallback, or the others.
func (c *call) addSettleOps(scene *plan.Scene, t *Ticket, verb store.Verb, local bool) {
	for _, held := range t.Reservations {
		rule := scene.Rule(held.Rule)
		if rule == nil || held.Local != local {
			continue
		}
		if held.CountOnly && rule.CountOnly != nil {
			rule = rule.CountOnly
		}
		op := c.addTicketOp(rule, verb, held)
		op.Attempt = t.ID
		if verb == store.Succeed && !t.mayClear() {
			op.Verb = store.Cancel
		}
	}
}

func (c *call) addTicketOp(rule *plan.Rule, verb store.Verb, held reservation) *store.Op {
	start := len(c.keys)
	c.keys = append(c.keys, rule.KeyPrefix...)
	c.keys = append(c.keys, held.Subject...)
	limit := min(max(held.Limit, 1), rule.MaxLimit) // a token is not signed, so its limit may be anything
	op := c.appendOp(rule, verb, c.keys[start:], limit)
	op.Value = held.Value
	return op
}

func (e *Engine) announceSettled(c *call, scene *plan.Scene, outcome decision.Outcome) {
	scene.Tally.CountOutcome(outcome)
	event := events.Event{Kind: events.Settled, Time: e.Now(), Scene: scene.Name, IP: c.req.IP, Account: c.loggedAccount(), Outcome: outcome}
	switch outcome {
	case decision.Success:
		e.countLoginAfterBan(c)
		e.noteGatewayLogin(c)
	case decision.Failure:
		event.Guess = string(c.client.guess.appendTo(nil))
	}
	if outcome == decision.Success || !c.client.repeats {
		e.announceExitLogin(c, outcome)
	}
	if outcome != decision.Cancel {
		e.noteAttempt(c, scene.Name, history.Outcome(outcome), "")
	}
	e.Events.Publish(event)
}

// loggedAccount is the account as typed, unless the policy says that it is a secret.
func (c *call) loggedAccount() string {
	if c.plan.Account.Secret {
		return c.plan.Account.Text(c.req.Account)
	}
	return c.req.Account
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
