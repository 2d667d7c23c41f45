package engine

import (
	"cmp"
	"errors"
	"time"

	"github.com/iplock/iplock/internal/reference"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// shortestWait is also the estimate for waits that cannot be known: busy, outage and error.
const shortestWait = time.Second

// run charges the call's ops and leaves the decision. It returns an error only for a fault.
func (c *call) run() error {
	switch {
	case len(c.ops) == 0:
		return c.conclude()
	case c.shared && c.repeatRefusal():
		return nil
	}
	c.apply()
	c.afterStore()
	c.announceBans()
	err := c.conclude()
	c.keepRefusal(&c.decision)
	return err
}

// findings are the ops that matter to a decision, by index, or -1.
type findings struct {
	refusing, challenging, shadowing, tightest int

	reason   Reason // of the refusing one
	wait     int64
	degraded bool
	fault    error
}

func (c *call) examine(f *findings) {
	*f = findings{refusing: -1, challenging: -1, shadowing: -1, tightest: -1}
	for i := range c.ops {
		op, ch := &c.ops[i], &c.charges[i]
		why := c.reasonOf(i)
		f.degraded = f.degraded || ch.failed != nil && why != Fault
		over := why == Limit || why == Banned
		switch {
		case ch.rule.Shadow:
			if over && f.shadowing < 0 {
				f.shadowing = i
			}
			continue
		case ch.rule.challenge && (over || why == NoReason):
			if over && f.challenging < 0 {
				f.challenging = i
			}
			continue
		case why == Fault:
			f.fault = cmp.Or(f.fault, ch.failed)
		}
		// The first refusal is the reason, but being busy is one only if nothing else is.
		if why != NoReason && (f.reason == NoReason || f.reason == Busy && why != Busy) {
			f.refusing, f.reason = i, why
		}
		if c.counted(i) && (f.tightest < 0 || remaining(op) < remaining(&c.ops[f.tightest])) {
			f.tightest = i
		}
		f.wait = max(f.wait, op.Wait)
	}
}

// conclude turns the ops' results into one decision. A denial outranks a challenge.
func (c *call) conclude() error {
	var f findings
	c.examine(&f)
	d := &c.decision
	*d = Decision{}
	if d.Degraded = f.degraded; f.refusing >= 0 {
		c.describe(d, f.refusing)
		d.Reason, d.RetryAfter, d.Reference.Tag = f.reason, max(wholeSeconds(f.wait), shortestWait), c.tag(f.refusing)
		return f.fault
	}
	d.Verdict = Allow
	if len(c.scenes) > 0 {
		d.Scene = c.scenes[0].name
	}
	if f.tightest >= 0 {
		c.describe(d, f.tightest)
	}
	if would := &c.wouldRefuse; would.reason != NoReason {
		d.Shadowed, d.Reason, d.Scene, d.Rule = true, would.reason, would.scene, would.rule
	} else if f.shadowing >= 0 {
		r := c.charges[f.shadowing].rule
		d.Shadowed, d.Reason, d.Scene, d.Rule = true, c.reasonOf(f.shadowing), r.scene.name, r.name
	}
	c.challenge(d, f.challenging)
	return nil
}

func (c *call) reasonOf(i int) Reason {
	switch ch, status := &c.charges[i], c.ops[i].Status; {
	case ch.failed != nil && !errors.Is(ch.failed, store.ErrUnavailable):
		return Fault
	case status == store.Banned:
		return Banned
	case ch.failed != nil && ch.rule.scene.outage == policy.OutageClosed:
		return Outage
	case status == store.Limited:
		return Limit
	case status == store.Busy:
		return Busy
	}
	return NoReason
}

// counted reports whether the op's count is worth telling the client.
func (c *call) counted(i int) bool {
	return c.ops[i].Verb != store.Try && (c.charges[i].failed == nil || c.charges[i].local)
}

func (c *call) describe(d *Decision, i int) {
	op, r := &c.ops[i], c.charges[i].rule
	d.Scene, d.Rule = r.scene.name, r.name
	if c.counted(i) {
		d.Limit, d.Remaining, d.Reset = int(op.Capacity), int(remaining(op)), wholeSeconds(op.Reset)
	}
}

func remaining(op *store.Op) int64 {
	switch {
	case op.Status == store.Banned:
		return 0
	case op.Rule.Holds:
		return max(0, op.Capacity-op.Count-op.InFlight)
	}
	return max(0, op.Capacity-op.Count)
}

// tag names the account or attribute of a refusal for its reference, alike whether that or the address was refused.
func (c *call) tag(refusing int) uint32 {
	for i := range len(c.ops) {
		at := (refusing + i) % len(c.ops)
		if r := c.charges[at].rule; len(r.Ban) > 0 && (!r.byAddress || len(r.by) > 1) {
			return reference.TagOf(c.ops[at].Key[len(r.prefix):])
		}
	}
	return 0
}
