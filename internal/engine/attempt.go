package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// A waiting attempt asks again after pauses in this range, since room may be freed on another node.
const (
	firstPause = 4 * time.Millisecond
	lastPause  = 40 * time.Millisecond
)

// Begin starts one guess of a secret. The guess is not counted yet: it reserves room for
// its failure under every rule, so that parallel guesses cannot overshoot a limit.
// A reservation that is not settled in time becomes a failure when its key is next used.
// [Engine.Settle] takes the ticket, which is nil unless the attempt is allowed.
func (e *Engine) Begin(ctx context.Context, sceneName string, req *decision.Request) (decision.Decision, *Ticket, error) {
	if err := ctx.Err(); err != nil {
		return decision.Decision{}, nil, err
	}
	c, err := e.newCall(req, policy.Failures)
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

	c.client.device = e.findDevice(c, scene)
	c.client.guess = e.digest(req.PasswordFingerprint)
	err = e.reserve(ctx, c, scene)

	d, err := e.finish(c, err)
	if d.Verdict == decision.Challenge {
		e.countChallenge(c)
	}
	if !d.Allowed() {
		e.noteRefusedAttempt(c, scene, &d)
		return d, nil, err
	}
	return d, e.newTicket(c, scene), nil
}

// reserve waits for room if only other attempts are in the way.
func (e *Engine) reserve(ctx context.Context, c *call, scene *plan.Scene) error {
	err := e.reserveAsClient(c, scene)
	if c.decision.Reason == decision.Busy && !c.wasShed() {
		return e.waitForRoom(ctx, c, scene)
	}
	return err
}

// reserveAsClient holds a known client to its own budget, which strangers cannot spend.
// A stranger, and a known client whose budget is spent, is held to the scene's rules.
//
// The first ops also ask whether the network is familiar and the password a repeat. So a
// stranger with a new password takes one round trip, and any other client tries again.
func (e *Engine) reserveAsClient(c *call, scene *plan.Scene) error {
	c.client.startOver()
	for {
		err := e.reserveUnder(c, c.client.rules(scene))
		tryAgain := err == nil && c.reconsiderClient()
		if !tryAgain {
			c.shortenWait()
			return err
		}
	}
}

// reserveUnder is one try, under an id of its own. A refused try gives back what it reserved.
func (e *Engine) reserveUnder(c *call, rules []*plan.Rule) error {
	c.clearDecision()
	c.attempt = rand.Uint64()
	err := e.decide(c, rules)
	refused := !c.decision.Allowed()
	e.Counters.CancelUnused(c.ops, refused)
	return err
}

// attemptVerb is Reserve for every rule that the attempt may count in at once.
func (c *call) attemptVerb(rule *plan.Rule) store.Verb {
	switch {
	case rule.Role == plan.NetworkLookup || rule.Role == plan.WrongLookup:
		return store.CheckAbsent
	case c.client.repeats && rule.Role != plan.Repeats: // this password has been counted already
		return store.CheckOnly
	case c.countsByDigest(rule): // the password may be right, so its digest must not be written
		return store.CheckOnly
	}
	return store.Reserve
}

// completeReservation adds the attempt's id and, if a success clears the rule, how the account was typed.
// A success clears only the failures that were typed alike: "Ann" may be another user than "ann".
func (c *call) completeReservation(op *store.Op, rule *plan.Rule) error {
	op.Attempt = c.attempt
	if !rule.ClearedBySuccess {
		return nil
	}
	typed, err := c.typed(&c.plan.Account)
	c.value = append(c.value[:0], typed...)
	op.Spelling = subject.Hash(c.value)
	return err
}

// waitForRoom is for an attempt that only other attempts in flight keep out. It tries
// again until they have settled, or the scene's busy_wait is over and it stays busy.
func (e *Engine) waitForRoom(ctx context.Context, c *call, scene *plan.Scene) error {
	key := c.busyKey()
	mayWait := e.waiters.enter(key)
	if !mayWait { // too many wait already, so it stays busy
		return nil
	}
	defer e.waiters.leave(key)

	deadline := time.Now().Add(scene.BusyWait)
	for pause := firstPause; time.Now().Before(deadline); pause = min(2*pause, lastPause) {
		jittered := pause/2 + rand.N(pause)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(jittered, time.Until(deadline))):
		}
		err := e.reserveAsClient(c, scene)
		if c.decision.Reason != decision.Busy || c.wasShed() {
			return err
		}
	}
	return nil
}

// wasShed reports whether the node is overloaded, which trying again would only make worse.
func (c *call) wasShed() bool {
	return slices.ContainsFunc(c.ops, func(op store.Op) bool { return op.Shed })
}

func (c *call) busyKey() string {
	for i := range c.ops {
		if c.ops[i].Status == store.Busy {
			return string(c.ops[i].Key)
		}
	}
	return ""
}
