package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Begin starts one guess of a secret. The guess is not counted yet: it holds room for
// its failure under every rule, so that parallel guesses cannot overshoot a limit.
// An attempt that is not settled in time becomes a failure.
// [Engine.Settle] takes the ticket, which is nil unless the attempt is allowed.
func (e *Engine) Begin(ctx context.Context, sceneName string, req *decision.Request) (decision.Decision, *Ticket, error) {
	if err := ctx.Err(); err != nil {
		return decision.Decision{}, nil, err
	}
	c, err := e.newCallIn(sceneName, req, policy.Failures)
	if err != nil {
		return decision.Decision{}, nil, err
	}
	defer c.release()
	c.allowConcurrent(sceneName)
	scene, err := c.selectScene(sceneName)
	if err != nil {
		return decision.Decision{}, nil, err
	}
	if scene.Count == policy.Concurrent {
		return e.beginWork(ctx, c, scene)
	}
	tellWatcher(ctx)

	t := e.newTicket(c, scene)
	if scene.Completes != nil && len(t.Account) == 0 { // it would be no guess at anything
		return decision.Decision{}, nil, errNoAccount
	}
	err = e.tryUntilRoom(ctx, c, scene, func() error { return e.tryAttempt(c, scene, t) })
	d, err := e.finish(c, err)
	if d.Verdict == decision.Challenge && !t.Repeat {
		e.countChallenge(c)
	}
	if !d.Allowed() {
		e.noteRefusedAttempt(c, scene, &d)
		return d, nil, err
	}
	return d, t, nil
}

// tryAttempt is one try, under an id of its own. It leaves its verdict in c.decision.
func (e *Engine) tryAttempt(c *call, scene *plan.Scene, t *Ticket) error {
	t.ID = e.nextAttemptID(c, scene, t)
	if refused := e.screen(c); refused {
		return nil
	}
	t.Suspended = c.lists.suspended
	if err := c.addAttemptOps(scene, t); err != nil {
		return err
	}
	login := c.loginOf(scene, t)
	t.Verdict = e.Ledger.Begin(login) // appends a row to each record, and has attempt.Decide answer the ops
	t.noteAnswers(c)
	e.traceBegin(c, t)

	e.keepHeededOps(c, t)
	t.Shares = e.addAttacks(c, scene, t.HeldAs)
	err := e.judge(c)
	t.Solved = c.solved
	if t.OwnWait > 0 { // a known client's own budget may come back before the strangers' does
		c.decision.RetryAfter = min(c.decision.RetryAfter, retryAfter(t.OwnWait))
	}
	e.Ledger.Finish(login, c.decision.Allowed()) // which cancels a refused attempt's rows
	return err
}

// keepHeededOps drops the ops whose rules do not judge this attempt, now that its standing is known.
func (e *Engine) keepHeededOps(c *call, t *Ticket) {
	isRetry := e.isRetry(t)
	for i, rule := range c.rules {
		if rule.Login.OnlyUnanswered() && rule.ByAddress {
			t.NoExcuse = c.ops[i].Status != store.OK && !isRetry
		}
	}
	c.keepOps(func(i int) bool {
		rule := &c.rules[i].Login
		if rule.OnlyUnanswered() && (isRetry || c.ops[i].Status == store.OK) {
			return false
		}
		return t.Heeds(rule)
	})
}

// newAttemptID returns an id that is stored in six bytes. It need differ only from those in flight on the same subjects.
func newAttemptID() uint64 { return 1 + rand.Uint64N(maxAttemptID) }

const maxAttemptID = 1<<42 - 1

// nextAttemptID derives a try's id from the caller's, if it gave one, so that a Begin that is sent twice holds room once.
func (e *Engine) nextAttemptID(c *call, scene *plan.Scene, t *Ticket) uint64 {
	if c.req.AttemptID == "" {
		return newAttemptID()
	}
	id := 1 + subject.Hash(fmt.Appendf(nil, "%q %s %q %q %s %d %d", c.req.AttemptID, scene.Name, t.Account, c.req.Attrs, t.IP, t.Guess, t.ID))%maxAttemptID
	if _, isUsedUp := e.settled.Get(id); isUsedUp {
		return newAttemptID()
	}
	return id
}

// IsOpen reports whether an attempt has yet to be settled, as far as this node can tell.
func (e *Engine) IsOpen(t *Ticket) bool {
	_, isSettled := e.settled.Get(t.ID)
	held := slices.IndexFunc(t.Claims, func(c claim) bool { return !c.Watched && !c.Local })
	if isSettled || held < 0 {
		return !isSettled
	}
	isOpen := true
	key := t.Scene + ":" + t.Claims[held].Rule + ":" + t.Claims[held].Subject
	if read, found := e.Ledger.EditOfKey(key, func(r *attempt.Record, _ *attempt.Rule) { isOpen = r.IsInFlight(t.ID) }); found {
		_ = e.Ledger.Read(read) // in an outage it is taken to be open
	}
	return isOpen
}

// addAttemptOps adds an op for each rule that may judge or count the attempt, whatever its standing turns out to be.
func (c *call) addAttemptOps(scene *plan.Scene, t *Ticket) error {
	possible := attempt.Stranger
	if t.Device != 0 {
		possible |= attempt.Device
	}
	if c.hasOwnAddress() {
		possible |= attempt.Network
	}
	for _, rule := range scene.Attempts.Rules {
		needsDigest := rule.Login.Scope == attempt.PerGuess || c.countsByDigest(rule)
		switch {
		case !rule.Login.Judges.Has(possible), needsDigest && c.guess == 0:
			continue
		case rule.Login.Scope == attempt.PerGuess && c.req.MayRepeat:
			continue
		case rule.Login.OnlyUnanswered() && rule.ByAccount && t.Who == 0:
			continue
		}
		added := len(c.ops)
		if err := c.addOp(rule); err != nil {
			return err
		}
		holdsNoRoom := needsDigest || !rule.Login.IsCharged() // the password may be right, so its digest must not be written
		if holdsNoRoom && len(c.ops) > added {
			c.ops[added].Verb = store.CheckOnly
		}
	}
	t.Claims = c.claims()
	return nil
}

// loginOf hands the call's ops to the ledger.
func (c *call) loginOf(scene *plan.Scene, t *Ticket) *ledger.Login {
	c.login.Reuse(ledger.Login{
		Scene: scene, ID: t.ID, Client: t.Client, Rules: c.rules, Ops: c.ops, Account: t.Subjects.Account, Home: t.Subjects.Home, Address: t.Subjects.Address, Caller: c,
	})
	if !c.plan.Account.Secret {
		c.login.Typed = t.Account
	}
	return &c.login
}

// keepOps leaves the call only the ops that have a say in its verdict. The ledger's login keeps them all.
func (c *call) keepOps(keep func(i int) bool) {
	ops, rules := c.spareOps[:0], c.spareRules[:0]
	for i := range c.ops {
		if keep(i) || c.ops[i].Err != nil || c.ops[i].Shed {
			ops = append(ops, c.ops[i])
			rules = append(rules, c.rules[i])
		}
	}
	c.ops, c.spareOps = ops, c.ops
	c.rules, c.spareRules = rules, c.rules
}
