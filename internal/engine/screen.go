package engine

import (
	"github.com/iplock/iplock/internal/entries"
)

// standing is what the lists and entries say of a client.
type standing struct {
	allowListed bool
	denyListed  bool
	ban         *entries.Entry // the one that lasts longest
	// wouldRefuse is a refusal by screen that shadow mode set aside.
	wouldRefuse Decision
}

// screen is the whole precedence before the rules: the allow list, then the deny
// list and bans, then allow_only. It reports whether the client is refused.
func (c *call) screen() (Decision, bool) {
	c.findStanding()
	switch {
	case c.allowListed:
		return Decision{}, false
	case c.denyListed:
		return c.refuse(Decision{Reason: Denylist}, c.plan.source.Shadow)
	case c.ban != nil:
		return c.refuse(c.banDecision(), c.plan.source.Shadow)
	}
	for _, sc := range c.scenes {
		if len(sc.allowOnly) > 0 && !c.inAny(sc.allowOnly) {
			if d, refused := c.refuse(Decision{Reason: AllowOnly, Scene: sc.name}, sc.shadow); refused {
				return d, true
			}
		}
	}
	return Decision{}, false
}

func (c *call) refuse(d Decision, shadow bool) (Decision, bool) {
	if d.Scene == "" && len(c.scenes) > 0 {
		d.Scene = c.scenes[0].name
	}
	if shadow {
		c.wouldRefuse = d
	}
	return d, !shadow
}

func (c *call) findStanding() {
	addr := c.req.IP
	c.allowListed = c.plan.allow.Contains(addr)
	c.denyListed = !c.req.FromProxy && c.plan.deny.Contains(addr)
	c.entries.Covering(addr, func(e *entries.Entry) {
		if e.Effect == entries.SiteBan && !c.plan.protects(addr) && (c.ban == nil || e.Expires.After(c.ban.Expires)) {
			c.ban = e
		}
	})
}

func (c *call) banDecision() Decision {
	left := wholeSeconds(c.ban.Expires.Sub(c.now()).Milliseconds())
	return Decision{Reason: Banned, Scene: c.ban.Scene, Rule: c.ban.Rule, RetryAfter: max(left, shortestWait)}
}
