package engine

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const (
	// refusalLife is how long an unban on another node can go unseen.
	refusalLife = time.Second
	maxRefusals = 20_000
	// Callers that are only ever refused from memory never block. Unless they yield, those that wait for Redis time out.
	yieldEvery = 256
)

// refusals repeats a ban's refusal from memory, so that a banned flood does not reach the shared store.
type refusals struct {
	mu     sync.RWMutex
	byKeys map[string]refusal
	// era counts the clearings, so that an answer from before one is not kept after it.
	era int
}

type refusal struct {
	decision      Decision
	until, waitTo time.Time
}

func (r *refusals) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byKeys = nil
	r.era++
}

func (c *call) repeatRefusal() bool {
	if c.req.Cost > 1 {
		return false
	}
	c.refusals.mu.RLock()
	kept, ok := c.refusals.byKeys[string(c.keys)]
	c.era = c.refusals.era
	c.refusals.mu.RUnlock()
	if !ok {
		return false
	}
	if rand.N(yieldEvery) == 0 {
		runtime.Gosched()
	}
	now := c.now()
	kept.decision.RetryAfter = wholeSeconds(kept.waitTo.Sub(now).Milliseconds() + 1)
	kept.decision.Reset = min(kept.decision.Reset, kept.decision.RetryAfter)
	kept.decision.Degraded = c.health.outage.Load() != nil
	c.decision = kept.decision
	return now.Before(kept.until)
}

// keepRefusal keeps a ban's refusal if repeating the call would change nothing in the store.
func (c *call) keepRefusal(d *Decision) {
	if !c.shared || d.Reason != Banned || d.Verdict != Deny || d.Degraded || c.req.Cost > 1 {
		return
	}
	var left, wait int64
	for i := range c.ops {
		op := &c.ops[i]
		if left == 0 && op.Stops() && op.Status == store.Banned && !op.Rule.Rolling {
			left = op.Wait
		} else if left == 0 && (op.Stops() || op.Verb == store.Hit || op.Verb == store.Record) {
			return
		}
		if !op.Rule.Advisory {
			wait = max(wait, op.Wait)
		}
	}
	// The answer took a while to arrive, so the last moments of a ban are left to the store.
	life := min(refusalLife, time.Duration(left)*time.Millisecond-refusalLife)
	if life <= 0 {
		return
	}
	now, r := c.now(), &c.refusals
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byKeys == nil || len(r.byKeys) >= maxRefusals {
		r.byKeys = map[string]refusal{}
	}
	if r.era == c.era {
		r.byKeys[string(c.keys)] = refusal{decision: *d, until: now.Add(life), waitTo: now.Add(time.Duration(wait) * time.Millisecond)}
	}
}
