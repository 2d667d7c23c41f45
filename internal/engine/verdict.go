package engine

import (
	"time"

	"github.com/iplock/iplock/internal/base/reference"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

const (
	// shortestWait is also the estimate for the waits that cannot be known: busy, outage and error.
	shortestWait = time.Second
	// challengeAfterOutage covers the time in which the counts that an outage missed build up again.
	challengeAfterOutage = 2 * time.Minute
	// none is the index of no op.
	none = -1
)

// findings are the ops that matter to a verdict, by index.
type findings struct {
	refusing    int
	challenging int
	shadowing   int // would have refused, but for shadow mode
	tightest    int // has the least room left

	reason   decision.Reason // of the refusing op
	wait     int64           // the longest of any enforced rule, in milliseconds
	flags    string
	degraded bool
	fault    error
}

// conclude turns the ops' results into the decision. The error is a fault of the store, which refuses.
func (e *Engine) conclude(c *call) error {
	var found findings
	c.examine(&found)
	d := &c.decision
	d.Degraded = found.degraded
	d.Flags = found.flags

	if found.refusing != none {
		d.Verdict = decision.Deny
		d.Reason = found.reason
		d.RetryAfter = retryAfter(found.wait)
		if c.rules[found.refusing].Trap && found.reason == decision.Limit { // no wait opens a trap
			d.RetryAfter = 0
		}
		d.Reference.Tag = c.referenceTag(found.refusing)
		c.describe(found.refusing)
		c.blamed = found.refusing
		return found.fault
	}

	inOutage := e.challengesInOutage(c, found.degraded)
	challengeDue := found.challenging != none || inOutage != nil
	if challengeDue && !c.passesChallenge() {
		c.challenge(found.challenging, inOutage)
		return nil
	}
	c.solved = challengeDue

	c.allow(&found)
	return nil
}

func (c *call) examine(f *findings) {
	*f = findings{refusing: none, challenging: none, shadowing: none, tightest: none}
	for i := range c.ops {
		op, rule := &c.ops[i], c.rules[i]
		reason := c.reasonOf(i)
		overLimit := reason == decision.Limit || reason == decision.Banned
		f.degraded = f.degraded || op.Degraded
		storeFailed := reason == decision.Fault || reason == decision.Outage || op.Shed
		switch {
		case rule.Flag && !rule.Shadow:
			if overLimit {
				f.flags += " " + rule.Name
			}
		case rule.Shadow:
			if f.shadowing == none && c.isOverLimit(i) {
				f.shadowing = i
			}
		case rule.Challenge && !storeFailed: // if the store failed, it refuses like any rule
			if overLimit && f.challenging == none {
				f.challenging = i
			}
		default:
			f.addEnforced(c.ops, i, reason)
		}
	}
}

func (f *findings) addEnforced(ops []store.Op, i int, reason decision.Reason) {
	op := &ops[i]
	// The first refusal is the reason. But busy would soon end by itself, so any other refusal replaces it.
	replacesBusy := f.reason == decision.Busy && reason != decision.Busy
	if reason != decision.NoReason && (f.refusing == none || replacesBusy) {
		f.refusing = i
		f.reason = reason
	}
	if hasQuota(op) && (f.tightest == none || remaining(op) < remaining(&ops[f.tightest])) {
		f.tightest = i
	}
	f.wait = max(f.wait, op.Wait)
	if f.fault == nil {
		f.fault = op.Err
	}
}

// isOverLimit reports whether an op would refuse by its own count, and not for a fault of the store.
func (c *call) isOverLimit(i int) bool {
	reason := c.reasonOf(i)
	if reason == decision.Busy {
		return !c.ops[i].Shed
	}
	return reason == decision.Limit || reason == decision.Banned
}

// reasonOf says why an op refuses, if it does.
func (c *call) reasonOf(i int) decision.Reason {
	op := &c.ops[i]
	switch {
	case op.Err != nil:
		return decision.Fault
	case op.Status == store.Banned:
		return decision.Banned
	case op.Degraded && c.rules[i].Scene.Outage == policy.OutageClosed:
		return decision.Outage
	case op.Status == store.Limited:
		return decision.Limit
	case op.Status == store.Busy:
		return decision.Busy
	}
	return decision.NoReason
}

// allow names the rule with the least room left or, if only shadow mode lets the client in, what would have refused.
func (c *call) allow(found *findings) {
	d := &c.decision
	d.Verdict = decision.Allow
	if found.tightest != none {
		c.describe(found.tightest)
	} else if scene := c.firstScene(); scene != nil {
		d.Scene = scene.Name
	}
	if len(c.lists.refusals) > 0 {
		d.Shadowed = true
		c.blame(&c.lists.refusals[0])
	} else if found.shadowing != none {
		d.Shadowed = true
		c.blamed = found.shadowing
		d.Reason = c.reasonOf(found.shadowing)
		d.Scene = c.rules[found.shadowing].Scene.Name
		d.Rule = c.rules[found.shadowing].Name
	}
}

// firstScene returns the first scene that counts the call's kind of event.
func (c *call) firstScene() *plan.Scene {
	for _, scene := range c.scenes {
		if scene.Count == c.counts {
			return scene
		}
	}
	return nil
}

// challengesInOutage returns a scene of the call that challenges everyone now, because its counts cannot be trusted.
func (e *Engine) challengesInOutage(c *call, degraded bool) *plan.Scene {
	for _, scene := range c.scenes {
		if scene.ChallengesInOutage && scene.Count == c.counts && (degraded || e.Counters.OutageWithin(challengeAfterOutage)) {
			return scene
		}
	}
	return nil
}

// passesChallenge uses up the solution that the request carries, if it has one.
func (c *call) passesChallenge() bool {
	return c.req.ChallengePassed || c.req.Solved != nil && c.req.Solved()
}

// challenge is for the op that asks for one or, without an op, for the scene in an outage.
func (c *call) challenge(i int, inOutage *plan.Scene) {
	d := &c.decision
	d.Verdict = decision.Challenge
	if i == none {
		d.Reason = decision.Outage
		d.Scene = inOutage.Name
		d.RetryAfter = shortestWait
		return
	}
	d.Reason = c.reasonOf(i)
	d.RetryAfter = retryAfter(c.ops[i].Wait)
	c.describe(i)
}

// describe puts an op's rule and quota into the decision.
func (c *call) describe(i int) {
	d, op := &c.decision, &c.ops[i]
	d.Scene = c.rules[i].Scene.Name
	d.Rule = c.rules[i].Name
	if hasQuota(op) {
		d.Limit = int(failover.Capacity(op))
		d.Remaining = int(remaining(op))
		d.Reset = wholeSeconds(op.Reset)
	}
}

// hasQuota reports whether something counted the op, so that its count is worth telling the client.
func hasQuota(op *store.Op) bool {
	if op.Err != nil || op.Shed || op.Verb == store.CheckOnly {
		return false
	}
	return !op.Degraded || op.Local || op.Repeated
}

func remaining(op *store.Op) int64 {
	if op.Status == store.Banned {
		return 0
	}
	used := op.Count
	if op.Rule.Holds {
		used += op.InFlight
	}
	return max(0, failover.Capacity(op)-used)
}

// referenceTag names the account or attribute in a refusal's reference. The tag is the
// same whichever rule refused, so the client cannot tell from it which one did.
func (c *call) referenceTag(refusing int) uint32 {
	for step := range len(c.ops) {
		i := (refusing + step) % len(c.ops)
		rule := c.rules[i]
		addressOnly := rule.ByAddress && len(rule.By) == 1
		if len(rule.Ban) > 0 && !addressOnly && !rule.NamesGuess {
			return reference.TagOf(c.ops[i].Key[len(rule.KeyPrefix):])
		}
	}
	return 0
}

// wholeSeconds rounds up, so that a retry after that long succeeds.
func wholeSeconds(milliseconds int64) time.Duration {
	return time.Duration((milliseconds+999)/1000) * time.Second
}

func retryAfter(milliseconds int64) time.Duration {
	return max(wholeSeconds(milliseconds), shortestWait)
}
