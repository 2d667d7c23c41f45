package engine

import (
	"net/netip"

	"github.com/iplock/iplock/internal/entries"
	"github.com/iplock/iplock/internal/reference"
)

// standing is what the lists and entries say of a client.
type standing struct {
	allowListed, denyListed bool
	sharedExit, suspended   bool
	// addressBan and namedBan are the ones that last longest.
	addressBan, namedBan *entries.Entry
	// wouldRefuse is a refusal by screen that shadow mode set aside.
	wouldRefuse struct {
		reason      Reason
		scene, rule string
	}
}

// screen is the whole precedence before the rules: the allow list, then the deny
// list and bans, then allow_only. It reports whether the client is refused.
func (c *call) screen() bool {
	c.findAddressStanding()
	c.findNamedStanding()
	shadow := c.plan.source.Shadow
	switch {
	case c.allowListed && c.namedBan == nil: // like account rules, an account's ban holds from every address
		return false
	case c.denyListed && !c.allowListed:
		return c.refuse(Decision{Reason: Denylist}, shadow)
	case c.addressBan != nil && !c.allowListed && c.addressBan.Outlasts(c.namedBan):
		return c.refuse(c.banDecision(c.addressBan), shadow)
	case c.namedBan != nil:
		return c.refuse(c.banDecision(c.namedBan), shadow)
	}
	for _, sc := range c.scenes {
		if len(sc.allowOnly) > 0 && !c.inAny(sc.allowOnly) && c.refuse(Decision{Reason: AllowOnly, Scene: sc.name}, sc.shadow) {
			return true
		}
	}
	return false
}

func (c *call) refuse(d Decision, shadow bool) bool {
	if d.Scene == "" && len(c.scenes) > 0 {
		d.Scene = c.scenes[0].name
	}
	if c.decision = d; shadow {
		c.wouldRefuse.reason, c.wouldRefuse.scene, c.wouldRefuse.rule = d.Reason, d.Scene, d.Rule
	}
	return !shadow
}

func (c *call) findAddressStanding() {
	addr := c.req.IP
	c.allowListed = c.plan.allow.Contains(addr)
	c.denyListed = !c.req.FromProxy && c.plan.deny.Contains(addr)
	c.entries.Covering(netip.PrefixFrom(addr, addr.BitLen()), func(e *entries.Entry) {
		switch e.Effect {
		case entries.Allow:
			c.allowListed = true
		case entries.Deny:
			c.denyListed = c.denyListed || !c.req.FromProxy
		case entries.Ban, entries.SiteBan:
			spared := c.req.FromProxy || e.Effect == entries.SiteBan && c.plan.protects(addr)
			if !spared && e.Outlasts(c.addressBan) {
				c.addressBan = e
			}
		case entries.Limit:
			c.overrides = append(c.overrides, override{e, ""})
		case entries.Shared:
			c.sharedExit = true
		case entries.Stuffing, entries.Targeted:
			c.suspended = true
		}
	})
}

// checkNamed keeps HTTP traffic from hiding a banned value behind a second one.
func (c *call) checkNamed() error {
	for _, name := range c.entries.Names() {
		if f := c.plan.fields[name]; f != nil && !c.plan.source.Shadow {
			if _, err := c.raw(f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *call) findNamedStanding() {
	for _, name := range c.entries.Names() {
		f := c.plan.fields[name]
		if f == nil {
			continue
		}
		c.entries.Named(c.subjectOf(f), func(e *entries.Entry) {
			if e.Effect == entries.Limit {
				c.overrides = append(c.overrides, override{e, name})
			} else if e.Effect == entries.Ban && e.Outlasts(c.namedBan) {
				c.namedBan = e
			}
		})
	}
}

// banDecision gives a permanent ban no time to wait.
func (c *call) banDecision(ban *entries.Entry) Decision {
	d := Decision{Reason: Banned, Scene: ban.Scene, Rule: ban.Rule}
	if !ban.Expires.IsZero() {
		d.RetryAfter = max(wholeSeconds(ban.Expires.Sub(c.now()).Milliseconds()), shortestWait)
	}
	if ban == c.namedBan {
		d.Reference.Tag = reference.TagOf([]byte(ban.Subject[len(ban.Name())+1:]))
	}
	return d
}

// override is an operator's higher limit for the client's address or, with a name, for that attribute.
type override struct {
	*entries.Entry
	name string
}

func (o override) fits(r *rule) bool {
	return o.Scene == r.scene.name && (o.Rule == "" || o.Rule == r.name) && r.countsBy(o.name)
}
