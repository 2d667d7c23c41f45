package engine

import (
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// isPlain reports whether the request spends one unit in a plain scene.
func (c *call) isPlain(scene *plan.Scene) bool {
	isInScene := len(c.scenes) > 0
	return scene.Plain && isInScene && c.req.Cost <= 1 && c.req.Pass == nil && c.req.Limit == 0 && c.req.IP.IsValid()
}

// checkPlain is [Engine.decide] without the steps that can change nothing for a plain request.
// The only verdict that it makes itself is allow: for an unusual client or result, the steps of decide take over.
func (e *Engine) checkPlain(c *call, scene *plan.Scene, d *decision.Decision) error {
	refused := e.screen(c)
	if refused {
		return e.finishInto(d, c, nil)
	}
	if c.lists.affectDecision() {
		err := e.count(c, scene.Rules)
		return e.finishInto(d, c, err)
	}

	for _, rule := range scene.Rules {
		if !rule.Matcher.Fits(&c.target) {
			continue
		}
		key, err := c.key(rule)
		if err != nil {
			return err
		}
		if key == nil {
			c.noteSkipped(rule)
			continue
		}
		c.appendOp(rule, store.Hit, key, rule.Limit)
	}
	e.Counters.Apply(c.ops)

	tightest := c.tightestIfAllPassed()
	if tightest == none {
		err := e.judge(c)
		return e.finishInto(d, c, err)
	}
	op := &c.ops[tightest]
	d.Verdict = decision.Allow
	d.Scene = scene.Name
	d.Rule = c.rules[tightest].Name
	d.Limit = int(op.Capacity)
	d.Remaining = int(remaining(op))
	d.Reset = wholeSeconds(op.Reset)
	scene.Tally.CountDecision(c.stripe, decision.Allow, decision.NoReason)
	return nil
}

// tightestIfAllPassed returns the op with the least room left, or none unless the store has counted each and nothing else happened.
func (c *call) tightestIfAllPassed() int {
	tightest := none
	for i := range c.ops {
		op := &c.ops[i]
		if op.Status != store.OK || op.Err != nil || op.Degraded || op.BanStarted {
			return none
		}
		if tightest == none || remaining(op) < remaining(&c.ops[tightest]) {
			tightest = i
		}
	}
	return tightest
}
