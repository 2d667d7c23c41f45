package engine

import (
	"context"
	"slices"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Check counts a request in the named scene, and fills the decision into an empty d, which
// costs less than returning it. A caller's mistake leaves d empty.
func (e *Engine) Check(ctx context.Context, sceneName string, req *decision.Request, d *decision.Decision) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c, err := e.newCallIn(sceneName, req, policy.Requests)
	if err != nil {
		return err
	}
	defer c.release()
	if c.lastChecked == nil || c.lastChecked.Name != sceneName {
		c.lastChecked, err = c.plan.SceneCounting(sceneName, policy.Requests)
		if err != nil {
			return err
		}
	}
	scene := c.lastChecked
	c.enterIfFitting(scene)
	err = e.decide(c, scene.Rules)
	if c.decision.Allowed() {
		e.tape(c, history.Call{Verb: history.Checked, Scene: scene.Name})
	}
	return e.finishInto(d, c, err)
}

// decide is the whole way from a request to its verdict, which it leaves in c.decision.
// The error is a caller's mistake, with nothing counted, or a fault of the store.
func (e *Engine) decide(c *call, rules []*plan.Rule) error {
	// Before any rule, and from memory: the deny list, then operators' and site-wide
	// bans, then allow_only. The allow list lifts these for an address.
	refused := e.screen(c)
	if refused {
		return nil
	}

	// Each rule that applies becomes one op, on the key of that rule and this client.
	if err := c.addOps(rules); err != nil {
		return err
	}

	// The store runs each op atomically, in order. Once one has refused, the later
	// ones only read; what the earlier ones counted stays counted.
	e.Counters.Apply(c.ops)
	return e.judge(c)
}

// judge acts on the results of the ops.
func (e *Engine) judge(c *call) error {
	c.endWithPeriods()

	// A ban that just began becomes an event and, if it is site-wide, an entry on every node.
	e.announceBans(c)

	// A refusal outranks a challenge, and a challenge an allow. The first rule
	// that refused is named, with the longest wait of any.
	err := e.conclude(c)

	// A scene may give a refused request its cost back, and a quota may be running out.
	e.refund(c)
	e.announceQuotas(c)
	return err
}

func (c *call) addOps(rules []*plan.Rule) error {
	for _, rule := range rules {
		if err := c.addOp(rule); err != nil {
			return err
		}
	}
	return nil
}

// addOp adds the rule's op, if the rule applies and the request has the values that it counts by.
func (c *call) addOp(rule *plan.Rule) error {
	if !c.applies(rule) {
		return nil
	}
	key, distinct, err := c.subjectFor(rule)
	if err != nil && !rule.Shadow { // a shadow rule must refuse nothing, not even a bad value
		return err
	}
	if key == nil {
		c.noteSkipped(rule)
		return nil
	}
	limit, err := c.limitFor(rule)
	if err != nil && !rule.Shadow {
		return err
	}
	op := c.appendOp(rule, c.verbFor(rule), key, limit)
	op.Value = distinct
	op.Place = c.place
	if op.Verb == store.Hit {
		return c.setCost(op, rule)
	}
	return nil
}

func (c *call) applies(rule *plan.Rule) bool {
	// Under nested middleware, the inner one applies only the rules that the outer one skipped.
	if c.req.Pass.IsLater() && !slices.Contains(c.req.Pass.Due, rule.ID()) {
		return false
	}
	return slices.Contains(c.scenes, rule.Scene) && rule.Matcher.Fits(&c.target) && !c.isExempt(rule)
}

// verbFor says what the rule's op does, which follows from what its scene counts.
func (c *call) verbFor(rule *plan.Rule) store.Verb {
	switch {
	case rule.Trap && c.isExcused():
		return store.CheckOnly // it has no room, so this refuses without a ban
	case rule.Scene.Count == policy.Requests:
		return store.Hit // count it now, if there is room
	case rule.Scene.Count == policy.Failures || rule.Scene.Count == policy.Concurrent:
		return store.Reserve
	case c.madeUpFor && rule.Scene.CreditServed:
		return store.Read
	case c.counts == policy.Responses || c.counts == policy.Bans:
		return store.Record // it has already happened
	}
	return store.CheckOnly // a request meets the bans that earlier responses earned
}

func (c *call) setCost(op *store.Op, rule *plan.Rule) error {
	cost := c.req.Cost
	if cost == 0 {
		cost = rule.Scene.CostOf(&c.target)
	}
	if cost == 1 || rule.Distinct != nil || rule.Trap {
		return nil
	}
	op.Cost = min(int64(cost), op.Capacity+1) // any more is refused alike, and could overflow
	if op.Cost > op.Capacity && !rule.Shadow {
		return decision.Invalid("cost", "%d can never fit rule %q, which admits %d", cost, rule.Name, op.Capacity)
	}
	return nil
}

func (c *call) noteSkipped(rule *plan.Rule) {
	rule.Tally.Skipped.Add(1)
	if pass := c.req.Pass; pass != nil && !slices.Contains(pass.Skipped, rule.ID()) {
		pass.Skipped = append(pass.Skipped, rule.ID())
	}
}

// finish tallies the decision, and returns it. A caller's mistake has no decision.
func (e *Engine) finish(c *call, err error) (decision.Decision, error) {
	var d decision.Decision
	err = e.finishInto(&d, c, err)
	return d, err
}

// finishInto is [Engine.finish] that writes the decision to d.
func (e *Engine) finishInto(d *decision.Decision, c *call, err error) error {
	if !c.isMistake(err) {
		e.tally(c)
		*d = c.decision
	}
	return err
}

// isMistake reports whether an error of [Engine.decide] is the caller's, not the store's.
func (c *call) isMistake(err error) bool {
	return err != nil && c.decision.Reason != decision.Fault
}

// tally files the decision in the metrics and the activity, and names the client in a refusal's reference.
func (e *Engine) tally(c *call) {
	if c.decision.Verdict == decision.Deny {
		client := c.plan.ClientOf(c.req.IP)
		c.decision.Reference.Client = client.Addr()
		e.Stats.Activity.Refused(c.stripe, client)
	}
	if c.decision.Shadowed {
		e.noteShadowed(c)
	} else if c.decision.Reason == decision.Limit && c.blamed != none {
		e.noteLimit(c)
	}
	c.tallyDecision()
}
