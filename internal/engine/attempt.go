package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// A waiting attempt asks again after these pauses, since the place may be freed on another node.
const (
	firstPause = 4 * time.Millisecond
	lastPause  = 40 * time.Millisecond
)

// Begin takes an attempt's places before its secret is checked. The ticket is nil unless it is allowed.
func (e *Engine) Begin(ctx context.Context, scene string, req *Request) (Decision, *Ticket, error) {
	if err := ctx.Err(); err != nil {
		return Decision{}, nil, err
	}
	noteAttempt(ctx)
	c, err := e.newCall(req)
	if err != nil {
		return Decision{}, nil, err
	}
	defer c.release()
	sc, err := c.named(scene, policy.Failures)
	if err != nil {
		return Decision{}, nil, err
	}
	d := &c.decision
	if !c.screen() {
		c.device = c.findDevice(sc)
		err = c.admit(sc)
	}
	if d.Reason == Busy {
		err = c.await(ctx, sc)
	}
	if err != nil && d.Reason != Fault {
		return Decision{}, nil, err
	}
	if c.finish(); !d.Allowed() {
		return *d, nil, err
	}
	return *d, c.ticket(sc), nil
}

// admit charges a known device's own budget or, once that is spent, the scene's rules.
func (c *call) admit(sc *scene) error {
	if c.device == 0 {
		return c.takePlaces(sc.rules)
	}
	if err := c.takePlaces(sc.forDevices); !spentDevice(&c.decision) {
		return err
	}
	asDevice := c.decision.RetryAfter
	err := c.takePlaces(sc.rules)
	c.decision.RetryAfter = min(c.decision.RetryAfter, asDevice)
	return err
}

// takePlaces is one try, under an id of its own. If it is refused it holds no place afterwards.
func (c *call) takePlaces(rules []*rule) error {
	c.ops, c.charges, c.keys = c.ops[:0], c.charges[:0], c.keys[:0]
	if len(c.scenes) > 0 { // otherwise the scene's match has ruled the call out
		if err := c.chargeAll(rules, store.Take); err != nil {
			return c.abandon(err)
		}
	}
	id := rand.Uint64()
	for i := range c.ops {
		c.ops[i].Place = id
	}
	err := c.run()
	c.returnPlaces(c.decision.Allowed())
	return err
}

// returnPlaces cancels what a refused try took, and what a store that gave no answer may yet take.
func (c *call) returnPlaces(allowed bool) {
	var shared, local, unsure []store.Op
	stopped, healthy := false, true
	for i, op := range c.ops {
		ch := &c.charges[i]
		took := op.Status == store.OK && op.InFlight > 0 && !stopped
		stopped, healthy = stopped || ch.failed == nil && op.Stops(), healthy && ch.failed == nil
		op.Verb = store.Cancel
		if ch.failed != nil && !errors.Is(ch.failed, store.ErrNotSent) {
			unsure = append(unsure, ch.rule.reissue(op, ch.limit))
		}
		if took && !allowed && ch.local {
			local = append(local, op)
		} else if took && !allowed && ch.failed == nil {
			shared = append(shared, op)
		}
	}
	c.memory.Apply(local)
	if healthy && len(shared) > 0 { // otherwise the decision has already spent its one timeout
		c.store.Apply(shared)
		shared = failedOps(shared)
	}
	c.retryLater(shared, 0)
	c.retryLater(unsure, lateArrivalChecks)
}

// await tries again until the attempts in flight have settled or busy_wait is over.
func (c *call) await(ctx context.Context, sc *scene) error {
	blocked := c.busyKey()
	if !c.waiters.enter(blocked) {
		return nil
	}
	defer c.waiters.leave(blocked)
	var err error
	deadline := time.Now().Add(sc.busyWait)
	for pause := firstPause; c.decision.Reason == Busy && time.Now().Before(deadline); pause = min(2*pause, lastPause) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(pause/2+rand.N(pause), time.Until(deadline))):
		}
		err = c.admit(sc)
	}
	return err
}

func (c *call) busyKey() string {
	for i := range c.ops {
		if c.ops[i].Status == store.Busy {
			return string(c.ops[i].Key)
		}
	}
	return ""
}
