package engine

import (
	"time"

	"github.com/iplock/iplock/internal/store"
)

// challengeAfterOutage covers the time in which counts that an outage missed build up again.
const challengeAfterOutage = 2 * time.Minute

// challenge turns an allow into a challenge if the op at index i asks for one, or an outage does.
func (c *call) challenge(d *Decision, i int) {
	blind := c.blindScene()
	if i < 0 && blind == nil || c.req.ChallengePassed || c.req.Solved != nil && c.req.Solved() {
		return
	}
	*d = Decision{Verdict: Challenge, Degraded: d.Degraded, RetryAfter: shortestWait}
	if i < 0 {
		d.Scene, d.Reason = blind.name, Outage
		return
	}
	c.describe(d, i)
	d.Reason, d.RetryAfter = c.reasonOf(i), max(wholeSeconds(c.ops[i].Wait), shortestWait)
}

// blindScene returns a scene of the call that challenges everyone because its counts cannot be trusted.
func (c *call) blindScene() *scene {
	for _, sc := range c.scenes {
		if !sc.challengeWhenDegraded {
			continue
		}
		if ended := c.health.recovered.Load(); c.Outage() != nil || ended != nil && c.now().Sub(*ended) < challengeAfterOutage {
			return sc
		}
	}
	return nil
}

// UseOnce reports whether this is the first use of an id within its life. In an outage that holds for each node.
func (e *Engine) UseOnce(id string, life time.Duration) bool {
	ops := []store.Op{{
		Rule: &store.Rule{Form: store.Fixed, Window: life.Milliseconds()}, Key: []byte("_once:" + id), Verb: store.Hit, Limit: 1, Capacity: 1, Cost: 1,
	}}
	if e.memory.Apply(ops); e.shared && ops[0].Status == store.OK {
		e.store.Apply(ops)
	}
	return ops[0].Status == store.OK
}
