package engine

import (
	"context"
	"net/http"
	"slices"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/subject"
	"github.com/iplock/iplock/policy"
)

// Check counts a request in the named scene.
func (e *Engine) Check(ctx context.Context, scene string, req *Request) (Decision, error) {
	if err := ctx.Err(); err != nil {
		return Decision{}, err
	}
	c, err := e.newCall(req)
	if err != nil {
		return Decision{}, err
	}
	defer c.release()
	if _, err := c.named(scene, policy.Requests); err != nil {
		return Decision{}, err
	}
	err = c.decide(store.Hit)
	return c.decision, err
}

// Observe counts a response in the named scene or, without a name, in every scene that matches.
// It takes no context: a client must not erase a response by hanging up.
func (e *Engine) Observe(name string, req *Request, status int) (Decision, error) {
	if status < 100 || status > 599 {
		return Decision{}, Invalid("status", "%d is not an HTTP status", status)
	}
	c, err := e.newCall(req)
	if err != nil {
		return Decision{}, err
	}
	defer c.release()
	c.target.Status = status
	if name != "" {
		if _, err := c.named(name, policy.Responses); err != nil {
			return Decision{}, err
		}
		err = c.decide(store.Record)
		return c.decision, err
	}
	c.matching()
	if slices.ContainsFunc(c.scenes, c.explains) {
		c.scenes = c.scenes[:0]
	}
	c.scenes = slices.DeleteFunc(c.scenes, func(sc *scene) bool { return sc.count != policy.Responses })
	err = c.decide(store.Record)
	return c.decision, err
}

// explains reports whether the response is a failed login or the scene's own refusal, and so no sign of a scanner.
func (c *call) explains(sc *scene) bool {
	if sc.count == policy.Failures {
		return sc.login == nil || !sc.login.BasicAuth // which guards whole sites, missing pages and all
	}
	return sc.count == policy.Requests && !sc.shadow && c.target.Status == http.StatusForbidden && len(sc.allowOnly) > 0 && !c.inAny(sc.allowOnly)
}

// decide screens the client and then charges every rule of the call's scenes.
func (c *call) decide(verb store.Verb) (err error) {
	if !c.screen() {
		for _, sc := range c.scenes {
			if err := c.chargeAll(sc.rules, verb); err != nil {
				return c.abandon(err)
			}
		}
		err = c.run()
	}
	if verb != store.Record || len(c.scenes) > 0 {
		c.finish()
	}
	return err
}

// abandon leaves the decision that goes with a caller's mistake.
func (c *call) abandon(err error) error {
	c.decision = Decision{}
	return err
}

// Reset lifts the account's locks in a scene and revokes its devices. A rule that combines
// the account with something else is cleared only for the values that the request gives.
func (e *Engine) Reset(ctx context.Context, scene string, req *Request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := e.blankCall(req)
	defer c.release()
	c.req.IP = subject.Addr(req.IP)
	sc, err := c.plan.sceneNamed(scene)
	if err != nil {
		return err
	}
	if account, _ := c.hash(&c.plan.account); account == 0 {
		return Invalid("account", "it is missing")
	}
	for _, r := range sc.everyRule() {
		if key, _ := c.key(r); key != nil && r.byAccount {
			c.push(r, store.Clear, key, r.limit)
		}
	}
	if err := e.clear(c.ops); err != nil {
		return err
	}
	who := Part{Name: policy.ByAccount, Text: c.plan.account.text(req.Account)}
	e.emit(Event{Kind: EventReset, Time: e.now(), Scene: sc.name, Subject: who.String(), IP: c.req.IP})
	return c.revokeDevices(ctx, sc)
}

// clear runs Clear ops on the store and on everything that this node remembers of it.
func (e *Engine) clear(ops []store.Op) error {
	if len(ops) == 0 {
		return nil
	}
	defer e.refusals.clear()
	if e.shared {
		e.memory.Apply(ops)
	}
	e.store.Apply(ops)
	for i := range ops {
		if err := ops[i].Err; err != nil {
			e.noteStoreError(err)
			return err
		}
	}
	return nil
}
