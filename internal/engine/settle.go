package engine

import (
	"slices"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

var steps = map[decision.Outcome]attempt.Step{
	decision.Success: attempt.Succeeded,
	decision.Failure: attempt.Failed,
	decision.Cancel:  attempt.Cancelled,
}

var errOtherNode = decision.Invalid("attempt", "another node began it, or this one before a restart, and nodes without Redis share nothing: "+
	"give them all the same Redis, or send both calls to one node")

func errOutcome(outcome decision.Outcome) error {
	return decision.Invalid("outcome", "%.40q is not success, failure or cancel", outcome)
}

// settlement is how an attempt's first settle ended. A repeat of it on the same
// node gets the same answer, since the first one may have been lost.
type settlement struct {
	step    attempt.Step
	suspect bool
}

// Settle ends an attempt and returns the decision for the next try. It takes no
// context: a client must not erase a failure by hanging up.
func (e *Engine) Settle(t *Ticket, outcome decision.Outcome) (decision.Decision, error) {
	step, ok := steps[outcome]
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

	result, isRepeated := e.settled.Get(t.ID)
	if isRepeated {
		step = result.step
	}
	settled := e.settleRecords(c, scene, t, step, isRepeated)
	if settled.First && !isRepeated {
		result = settlement{step: step}
		if !t.laterPass {
			result.suspect = e.learn(c, scene, t, outcome, &settled)
		}
		e.settled.Put(t.ID, result)
	}

	c.keepOps(func(i int) bool {
		return c.rules[i].Login.Judges.Has(settled.NextAs) && !c.rules[i].Login.Secret // another password is another matter
	})
	e.announceBans(c)
	err := e.conclude(c)
	d := c.decision
	if outcome == decision.Success && result.suspect {
		d.Flags += " " + decision.SuspectFlag
	} else if outcome == decision.Success && result.step == attempt.Succeeded {
		d.DeviceToken = e.deviceToken(scene, t)
	}
	return d, err
}

func (e *Engine) settleRecords(c *call, scene *plan.Scene, t *Ticket, step attempt.Step, isRepeated bool) ledger.Settled {
	for _, claim := range t.Claims {
		if rule := scene.Rule(claim.Rule); rule != nil && rule.Record != nil {
			c.addClaimedOp(rule, claim)
		}
	}
	e.matchAddress(c)
	end := ledger.Ending{Step: step, Verdict: t.Verdict, OtherNode: t.Node != e.ID, Happened: t.happened, IsRepeated: isRepeated}
	if c.lists.sharedExit {
		end.Flags |= attempt.AtSharedExit
	}
	if step == attempt.Succeeded {
		end.Flags |= e.earnings(c, scene, t)
	}
	return e.Ledger.Settle(c.loginOf(scene, t), end)
}

// earnings are what a success does beside ending its attempt.
func (e *Engine) earnings(c *call, scene *plan.Scene, t *Ticket) (flags attempt.Flags) {
	if t.Clears {
		flags |= attempt.Clears
	}
	// In an outage nothing is learned.
	if !scene.Attempts.HasFamiliar || t.Issued == 0 || !c.hasOwnAddress() || t.IsHeldLocally() {
		return flags
	}
	if t.Known == attempt.Stranger {
		flags |= attempt.Unjudged
	}
	if !e.beganBeforeReset(scene, t) {
		flags |= attempt.Earns
	}
	return flags
}

// learn tells everyone else of an attempt's first settle, and reports whether it is a suspected takeover.
func (e *Engine) learn(c *call, scene *plan.Scene, t *Ticket, outcome decision.Outcome, settled *ledger.Settled) (suspect bool) {
	scene.Tally.CountOutcome(outcome)
	event := events.Event{Kind: events.Settled, Time: e.Now(), Scene: scene.Name, IP: c.req.IP, Account: c.loggedAccount(), Outcome: outcome}
	switch outcome {
	case decision.Success:
		e.countLoginAfterBan(c, t.HeldAs)
		e.noteGatewayLogin(c)
	case decision.Failure:
		event.Guess = string(appendDigest(nil, t.Guess))
	}
	e.Events.Publish(event)
	if outcome == decision.Cancel {
		return false
	}
	e.noteAttempt(c, scene.Name, history.Outcome(outcome), "")
	if outcome == decision.Failure && settled.Repeat { // it costs nothing more
		return false
	}
	e.traceSettle(c, t, outcome)
	if !slices.ContainsFunc(c.ops, func(op store.Op) bool { return op.Degraded }) {
		e.countShares(scene, t, outcome)
	}
	return settled.Address != nil && e.judgeAddress(c, scene, t, settled.Address)
}

// loggedAccount is the account as typed, unless the policy says that it is a secret.
func (c *call) loggedAccount() string {
	if c.plan.Account.Secret {
		return c.plan.Account.Text(c.req.Account)
	}
	return c.req.Account
}
