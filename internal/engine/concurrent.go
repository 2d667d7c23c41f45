package engine

import (
	"context"
	"math/rand/v2"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// In a concurrent scene an attempt is a piece of work, and its claims are the places that it holds
// while it runs. Every outcome cancels them, and one that lapses leaves nothing behind.

// allowConcurrent lets Begin take a concurrent scene as well as one that counts failures.
func (c *call) allowConcurrent(sceneName string) {
	if scene := c.plan.Scenes[sceneName]; scene != nil && scene.Count == policy.Concurrent {
		c.counts = policy.Concurrent
	}
}

func (e *Engine) beginWork(ctx context.Context, c *call, scene *plan.Scene) (decision.Decision, *Ticket, error) {
	err := e.tryUntilRoom(ctx, c, scene, func() error {
		c.place = rand.Uint64()
		err := e.decide(c, scene.Rules)
		e.Counters.CancelUnused(c.ops, !c.decision.Allowed())
		return err
	})
	d, err := e.finish(c, err)
	if !d.Allowed() {
		return d, nil, err
	}
	t := &Ticket{Scene: scene.Name, ID: c.place, Node: e.ID, IP: c.req.IP}
	for i, held := range c.claims() {
		if c.ops[i].Status == store.OK {
			t.Claims = append(t.Claims, held)
		}
	}
	return d, t, nil
}

func (e *Engine) endWork(c *call, scene *plan.Scene, t *Ticket) (decision.Decision, error) {
	e.settled.Put(t.ID, settlement{})
	e.Counters.Release(c.addPlaceOps(scene, t, store.Cancel))
	err := e.conclude(c)
	return c.decision, err
}

// Renew keeps a ticket's places for another attempt_timeout. It must not run beside the ticket's Settle, or after it.
func (e *Engine) Renew(t *Ticket) {
	c := e.uncheckedCall(&decision.Request{IP: t.IP}, policy.Concurrent)
	defer c.release()
	if scene := c.plan.Scenes[t.Scene]; scene != nil && scene.Count == policy.Concurrent {
		e.Counters.Renew(c.addPlaceOps(scene, t, store.Renew))
	}
}

// addPlaceOps adds an op for each of the ticket's places, and returns those in the store and those in the local fallback.
func (c *call) addPlaceOps(scene *plan.Scene, t *Ticket, verb store.Verb) (stored, local []store.Op) {
	for _, isLocal := range [...]bool{false, true} {
		stored = c.ops
		for _, held := range t.Claims {
			if rule := scene.Rule(held.Rule); rule != nil && held.Local == isLocal {
				op := c.addClaimedOp(rule, held)
				op.Verb = verb
				op.Place = t.ID
			}
		}
	}
	return c.ops[:len(stored)], c.ops[len(stored):]
}
