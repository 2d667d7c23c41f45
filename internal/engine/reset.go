package engine

import (
	"context"
	"strings"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Reset lifts the account's locks in a scene, revokes its devices and forgets its networks.
// A rule that combines the account with something else is cleared only for the values that the request gives.
func (e *Engine) Reset(ctx context.Context, sceneName string, req *decision.Request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(req.Path) > match.MaxPath {
		return errLongPath
	}
	c := e.uncheckedCall(req, policy.Failures)
	defer c.release()
	scene, err := c.plan.Scene(sceneName)
	if err != nil {
		return err
	}
	who := c.account()
	if who == "" {
		return decision.Invalid("account", "it is missing")
	}
	for _, rule := range scene.EveryRule() {
		if !rule.ByAccount {
			continue
		}
		c.addSetOp(rule, store.Clear, 0)
	}
	if scene.Attempts != nil { // the new password may be one that was wrong
		c.addSetOp(scene.Attempts.Wrong, store.Clear, 0)
	}
	if err := e.Counters.Clear(c.ops); err != nil {
		return err
	}
	e.Events.Publish(events.Event{Kind: events.Reset, Time: e.Now(), Scene: scene.Name, Subject: who, IP: c.req.IP})
	return e.RevokeClients(ctx, scene, strings.TrimPrefix(who, policy.ByAccount+":"))
}
