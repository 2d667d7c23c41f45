package engine

import (
	"context"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// In a concurrent scene an attempt is a piece of work, and its reservations are the places that it holds
// while it runs. Every outcome cancels them, and one that lapses leaves nothing behind.

// allowConcurrent lets a verb that is for another kind of scene take a concurrent one too.
func (c *call) allowConcurrent(sceneName string) {
	if scene := c.plan.Scenes[sceneName]; scene != nil && scene.Count == policy.Concurrent {
		c.counts = policy.Concurrent
	}
}

func (e *Engine) beginWork(ctx context.Context, c *call, scene *plan.Scene) (decision.Decision, *Ticket, error) {
	err := e.reserve(ctx, c, scene)
	d, err := e.finish(c, err)
	if !d.Allowed() {
		return d, nil, err
	}
	t := &Ticket{Scene: scene.Name, ID: c.attempt, Node: e.ID, IP: c.req.IP}
	for i := range c.ops {
		if c.ops[i].Status == store.OK {
			t.Reservations = append(t.Reservations, c.reservationOf(i))
		}
	}
	return d, t, nil
}

func (e *Engine) endWork(c *call, scene *plan.Scene, t *Ticket) (decision.Decision, error) {
	e.settleReservations(c, scene, t, store.Cancel)
	err := e.conclude(c)
	return c.decision, err
}

// Renew keeps a ticket's places for another attempt_timeout. It must not run beside the ticket's Settle, or after it.
func (e *Engine) Renew(t *Ticket) {
	c := e.uncheckedCall(&decision.Request{IP: t.IP}, policy.Concurrent)
	defer c.release()
	if scene := c.plan.Scenes[t.Scene]; scene != nil && scene.Count == policy.Concurrent {
		c.addSettleOps(scene, t, store.Renew, false)
		stored := len(c.ops)
		c.addSettleOps(scene, t, store.Renew, true)
		e.Counters.Renew(c.ops[:stored], c.ops[stored:])
	}
}
