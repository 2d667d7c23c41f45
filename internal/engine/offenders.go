package engine

import (
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/policy"
)

// CountBan counts a ban of an address in the scenes that look for repeat offenders.
// Only wrong guesses count: a web probe, or too many requests, is no reason to close every port.
func (e *Engine) CountBan(ban events.Event) {
	c := e.uncheckedCall(&decision.Request{IP: ban.IP}, policy.Bans)
	defer c.release()
	rule := c.plan.Rule(ban.Scene, ban.Rule)
	if len(c.plan.BanScenes) == 0 || rule == nil || rule.Scene.Count != policy.Failures {
		return
	}
	if len(rule.By) > 1 || rule.By[0].Name != policy.ByIP {
		return
	}
	// One failure can start a ban in two of a scene's rules.
	isNew := e.noteSeen([]byte(ban.Scene+" "+ban.Subject), ban.Time.Unix())
	if !isNew {
		return
	}
	e.matchAddress(c)
	c.scenes = append(c.scenes, c.plan.BanScenes...)
	for _, scene := range c.scenes {
		_ = c.addOps(scene.Rules) // they need only the address
	}
	e.Counters.Apply(c.ops)
	_, _ = e.finish(c, e.judge(c)) // which logs a fault of the store
}
