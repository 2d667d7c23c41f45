package engine

import (
	"fmt"
	"slices"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

var steps = map[decision.Outcome]attempt.Step{
	decision.Success:    attempt.Succeeded,
	decision.Failure:    attempt.Failed,
	decision.Cancel:     attempt.Cancelled,
	decision.Partial:    attempt.Succeeded,
	decision.Unanswered: attempt.Unanswered,
}

var errOtherNode = decision.Invalid("attempt", "another node began it, or this one before a restart, and nodes without Redis share nothing: "+
	"give them all the same Redis, or send both calls to one node")

func errOutcome(outcome decision.Outcome) error {
	return decision.Invalid("outcome", "%.40q is not success, failure, cancel, partial or unanswered", outcome)
}

// settlement is how an attempt's first settle ended. A repeat of it on the same
// node gets the same answer, since the first one may have been lost.
type settlement struct {
	outcome decision.Outcome
	// inOutage means that its application seemed to be down.
	inOutage bool
	suspect  bool
}

// Settle ends an attempt and returns the decision for the next try. It takes no
// context: a client must not erase a failure by hanging up.
func (e *Engine) Settle(t *Ticket, outcome decision.Outcome) (decision.Decision, error) {
	if _, isKnown := steps[outcome]; !isKnown {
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
	if !isRepeated {
		result.outcome, result.inOutage = e.weighOutcome(scene, t, outcome)
	}
	settled := e.settleRecords(c, scene, t, result, isRepeated)
	if settled.First && !isRepeated {
		if !t.laterPass {
			result.suspect = e.learn(c, scene, t, result.outcome, &settled)
		}
		e.settled.Put(t.ID, result)
	}

	c.keepOps(func(i int) bool {
		rule := &c.rules[i].Login
		return rule.Judges.Has(settled.NextAs) && rule.IsCharged() && !rule.Secret // a rule by password says nothing of the next try's
	})
	e.announceBans(c)
	err := e.conclude(c)
	d := c.decision
	if isStanding := settled.First || isRepeated; isStanding && outcome == result.outcome {
		e.reward(&d, scene, t, result)
	}
	return d, err
}

// reward gives a right password its flags, and a whole login its device token.
func (e *Engine) reward(d *decision.Decision, scene *plan.Scene, t *Ticket, result settlement) {
	if steps[result.outcome] != attempt.Succeeded {
		return
	}
	if t.Known == attempt.Stranger && scene.Attempts.KnowsClients() {
		d.Flags += " " + decision.NewClientFlag
	}
	if t.Known == attempt.Stranger && t.Leaked {
		d.Flags += " " + decision.LeakedFlag
	}
	switch {
	case result.outcome == decision.Partial:
	case result.suspect:
		d.Flags += " " + decision.SuspectFlag
	case t.Completes != nil && scene.Completes != nil:
		login := e.complete(scene, t)
		d.Flags += login.Flags
		d.DeviceToken = login.DeviceToken
	default:
		d.DeviceToken = e.deviceToken(scene, t)
	}
}

func (e *Engine) settleRecords(c *call, scene *plan.Scene, t *Ticket, result settlement, isRepeated bool) ledger.Settled {
	for _, claim := range t.Claims {
		if rule := scene.Rule(claim.Rule); rule != nil && rule.Record != nil {
			c.addClaimedOp(rule, claim)
		}
	}
	e.matchAddress(c)
	end := ledger.Ending{Step: steps[result.outcome], Verdict: t.Verdict, OtherNode: t.Node != e.ID, Happened: t.happened, IsRepeated: isRepeated}
	if c.lists.sharedExit {
		end.Flags |= attempt.AtSharedExit
	}
	if result.inOutage {
		end.Flags |= attempt.InOutage
	}
	if end.Step == attempt.Succeeded {
		end.Flags |= e.earnings(c, scene, t, result.outcome)
	}
	if end.Step == attempt.Unanswered && !isRepeated && e.countRetry(t) {
		end.Step = attempt.Cancelled
	}
	return e.Ledger.Settle(c.loginOf(scene, t), end)
}

// earnings are what a success does beside ending its attempt.
func (e *Engine) earnings(c *call, scene *plan.Scene, t *Ticket, outcome decision.Outcome) (flags attempt.Flags) {
	if t.Clears {
		flags |= attempt.Clears
	}
	if outcome == decision.Partial {
		return flags | attempt.Partial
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

// learn passes an attempt's first settle on to the metrics, events, history and detectors. It reports a suspected takeover.
func (e *Engine) learn(c *call, scene *plan.Scene, t *Ticket, outcome decision.Outcome, settled *ledger.Settled) (suspect bool) {
	if !t.isCompletion { // a completion's password and second factor have each been reported already
		scene.Tally.CountOutcome(outcome)
		e.announceSettled(c, scene, t, outcome)
	}
	switch outcome {
	case decision.Cancel, decision.Unanswered:
		return false
	case decision.Success, decision.Partial:
		e.countLoginAfterBan(c, t.HeldAs)
		e.noteGatewayLogin(c)
	case decision.Failure:
		e.announceFailures(c, scene, t, settled)
	}
	e.noteCheckedAttempt(c, scene, t, outcome)
	if outcome == decision.Failure && settled.Repeat { // it costs nothing more
		return false
	}
	e.traceSettle(c, t, outcome)
	if !slices.ContainsFunc(c.ops, func(op store.Op) bool { return op.Degraded }) {
		e.countShares(scene, t, outcome, settled.Streak)
	}
	return settled.Address != nil && e.judgeAddress(c, scene, t, settled.Address)
}

func (e *Engine) announceSettled(c *call, scene *plan.Scene, t *Ticket, outcome decision.Outcome) {
	event := events.Event{Kind: events.Settled, Time: e.Now(), Scene: scene.Name, IP: c.req.IP, Account: c.loggedAccount(), Outcome: outcome, Device: t.Device}
	event.Attrs = c.countedAttrs()
	event.Solved = t.Solved
	if outcome == decision.Failure {
		event.Guess = string(appendDigest(nil, t.Guess))
	}
	if outcome == decision.Success && scene.Attempts.DeviceLife > 0 {
		event.Device = t.NextDevice
	} else if outcome == decision.Success && t.Completes != nil {
		event.Device = t.Completes.NextDevice
	}
	e.Events.Publish(event)
}

// countedAttrs returns the attributes in the keys of the call's ops, or nil.
func (c *call) countedAttrs() (attrs map[string]string) {
	for i, rule := range c.rules {
		for n := range rule.By {
			if !rule.By[n].IsCallers() {
				continue
			}
			if attrs == nil {
				attrs = map[string]string{}
			}
			part, _ := rule.SubjectOf(string(c.ops[i].Key)).Part(rule.By[n].Name)
			attrs[rule.By[n].Name] = subject.Readable(part.Text)
		}
	}
	return attrs
}

// announceFailures tells of a failure that shows its account to be in danger.
func (e *Engine) announceFailures(c *call, scene *plan.Scene, t *Ticket, settled *ledger.Settled) {
	if t.Subjects.Account == "" || settled.Repeat {
		return
	}
	if scene.Completes != nil && t.HeldAs == attempt.Stranger {
		e.suspectPassword(c, scene, t)
	}
	if settled.Streak.IsLong && scene.Attempts.LocksAccounts {
		e.Events.Publish(events.Event{
			Kind: events.ManyFailures, Time: e.Now(), Scene: scene.Name, Subject: policy.ByAccount + ":" + t.Subjects.Account, Account: c.loggedAccount(),
			IP: c.req.IP, Count: attempt.LongStreak, Why: fmt.Sprintf("%d failures without a login", attempt.LongStreak),
		})
	}
}

// loggedAccount is the account as typed, unless the policy says that it is a secret.
func (c *call) loggedAccount() string {
	if c.plan.Account.Secret {
		return c.plan.Account.Text(c.req.Account)
	}
	return c.req.Account
}
