package engine

import (
	"cmp"
	"errors"
	"time"

	"github.com/iplock/iplock/internal/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// shortestWait is also the estimate for waits that cannot be known: busy, outage and error.
const shortestWait = time.Second

// run charges the call's ops and returns the decision, with an error only for a fault.
func (c *call) run() (Decision, error) {
	if len(c.ops) == 0 {
		return c.conclude()
	}
	if d, ok := c.repeatRefusal(); ok {
		return d, nil
	}
	c.store.Apply(c.ops)
	c.afterStore()
	c.announceBans()
	d, err := c.conclude()
	c.keepRefusal(&d)
	return d, err
}

// conclude turns the ops' results into one decision.
func (c *call) conclude() (d Decision, fault error) {
	refusing, shadowing, tightest := -1, -1, -1
	var reason Reason
	var wait int64
	for i := range c.ops {
		op, ch := &c.ops[i], &c.charges[i]
		why := c.reasonOf(i)
		d.Degraded = d.Degraded || ch.failed != nil && why != Fault
		if ch.rule.Shadow {
			if shadowing < 0 && (why == Limit || why == Banned) {
				shadowing = i
			}
			continue
		}
		// The first refusal is the reason, but being busy is one only if nothing else is.
		if why != NoReason && (reason == NoReason || reason == Busy && why != Busy) {
			refusing, reason = i, why
		}
		if why == Fault {
			fault = cmp.Or(fault, ch.failed)
		}
		if c.counted(i) && (tightest < 0 || remaining(op) < remaining(&c.ops[tightest])) {
			tightest = i
		}
		wait = max(wait, op.Wait)
	}

	if refusing >= 0 {
		c.describe(&d, refusing)
		d.Reason, d.RetryAfter = reason, max(wholeSeconds(wait), shortestWait)
		return d, fault
	}
	d.Verdict = Allow
	if len(c.scenes) > 0 {
		d.Scene = c.scenes[0].name
	}
	if tightest >= 0 {
		c.describe(&d, tightest)
	}
	if would := &c.wouldRefuse; would.Reason != NoReason {
		d.Shadowed, d.Reason, d.Scene, d.Rule = true, would.Reason, would.Scene, would.Rule
	} else if shadowing >= 0 {
		r := c.charges[shadowing].rule
		d.Shadowed, d.Reason, d.Scene, d.Rule = true, c.reasonOf(shadowing), r.scene.name, r.name
	}
	return d, nil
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

// announceBans reports the bans that the ops started, and spreads the site-wide ones.
func (c *call) announceBans() {
	for i := range c.ops {
		op, r := &c.ops[i], c.charges[i].rule
		if op.Status != store.Banned && !op.BanStarted {
			continue
		}
		// An old ban is spread too: the answer that started it may have been lost.
		everywhere := r.siteWide && !r.Shadow && op.Status == store.Banned && !c.plan.protects(c.req.IP)
		if !everywhere && !op.BanStarted {
			continue
		}
		now := c.now()
		who, until := r.describe(op.Key), now.Add(time.Duration(op.Wait)*time.Millisecond)
		if everywhere && !c.entries.Publish(entries.Entry{
			Effect: entries.SiteBan, Subject: who, Scene: r.scene.name, Rule: r.name, Created: now, Expires: until,
		}) {
			c.stats.droppedEntries.Add(1)
		}
		if op.BanStarted {
			r.stats.bans.Add(1)
			c.emit(Event{
				Kind: banKind(r), Time: now, Scene: r.scene.name, Rule: r.name, Subject: who, IP: c.req.IP,
				Count: int(op.Capacity), Level: int(op.Level), Until: until, SiteWide: everywhere,
			})
		}
	}
}

func banKind(r *rule) EventKind {
	if r.Shadow {
		return EventWouldBan
	}
	return EventBan
}
