package engine

import (
	"net/netip"
	"slices"

	"github.com/iplock/iplock/internal/base/reference"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
)

// Refusal is one thing that refuses a client before any rule is asked.
type Refusal struct {
	Reason decision.Reason
	// Scene and Rule are those of a site-wide ban. For allow_only there is a Scene.
	Scene string
	Rule  string
	// Entry is nil if the refusal comes from the policy.
	Entry *entries.Entry
	// Shadow means that shadow mode sets the refusal aside.
	Shadow bool
}

// listMatches is what the policy's lists and the entries say of a client.
type listMatches struct {
	allowListed   bool
	denyListed    bool
	denyEntry     *entries.Entry // nil if only the policy denies
	sharedExit    bool
	suspended     bool // classed as stuffing or targeted, so it does not count as a shared exit
	gateway       bool // on the web
	gatewayOffWeb bool
	bans          []*entries.Entry
	raised        []raisedLimit
	// refusals follow from the above, in the order of precedence.
	refusals []Refusal
}

func (m *listMatches) countsAsShared() bool { return m.sharedExit && !m.suspended }

func (m *listMatches) clear() {
	m.allowListed = false
	m.denyListed = false
	m.denyEntry = nil
	m.sharedExit = false
	m.suspended = false
	m.gateway = false
	m.gatewayOffWeb = false
	m.bans = m.bans[:0]
	m.raised = m.raised[:0]
	m.refusals = m.refusals[:0]
}

// screen reports whether the lists and entries refuse the client, and then leaves that in c.decision.
func (e *Engine) screen(c *call) bool {
	for _, name := range e.Entries.Names() {
		if field := c.plan.Fields[name]; field != nil && (field.Geo == nil || !c.req.FromProxy) {
			e.matchNamed(c, name, c.subjectOf(field))
		}
	}
	e.matchAddress(c)
	mayBeRefused := c.lists.denyListed || len(c.lists.bans) > 0 || c.plan.HasAllowOnly
	if !mayBeRefused { // which spares most clients the rest
		return false
	}
	c.lists.bans = slices.DeleteFunc(c.lists.bans, func(ban *entries.Entry) bool { return !e.reaches(c, ban) })
	c.listRefusals()
	first := slices.IndexFunc(c.lists.refusals, func(r Refusal) bool { return !r.Shadow })
	if first < 0 {
		return false
	}
	mayClear := c.mayClear()
	if mayClear && c.req.Redeem() {
		e.clearBans(c)
		return false
	}
	e.refuse(c, &c.lists.refusals[first])
	if mayClear {
		c.decision.Verdict = decision.Challenge
	}
	return true
}

// listRefusals is the precedence, and the only place that has it: the deny list,
// then bans, the longest first, then allow_only. The allow list lifts all of
// these, except a ban of an account or attribute, which holds from every address.
func (c *call) listRefusals() {
	m := &c.lists
	shadow := c.plan.Source.Shadow
	if m.denyListed && !m.allowListed {
		m.refusals = append(m.refusals, Refusal{Reason: decision.Denylist, Entry: m.denyEntry, Shadow: shadow})
	}
	if len(m.bans) > 1 {
		slices.SortStableFunc(m.bans, entries.LongestFirst)
	}
	for _, ban := range m.bans {
		if !m.allowListed || !c.plan.IsAboutAddresses(ban.Name()) {
			m.refusals = append(m.refusals, Refusal{Reason: decision.Banned, Scene: ban.Scene, Rule: ban.Rule, Entry: ban, Shadow: c.plan.Shadows(ban.Scene, ban.Rule)})
		}
	}
	for _, scene := range c.scenes {
		if c.isOutside(scene) {
			m.refusals = append(m.refusals, Refusal{Reason: decision.AllowOnly, Scene: scene.Name, Shadow: scene.Shadow})
		}
	}
}

// isOutside reports whether the scene admits only some networks, and not this client.
func (c *call) isOutside(scene *plan.Scene) bool {
	return len(scene.AllowOnly) > 0 && !c.lists.allowListed && !c.inAny(scene.AllowOnly)
}

// matchAddress finds the lists and entries that hold the client's address.
func (e *Engine) matchAddress(c *call) {
	if !c.req.IP.IsValid() {
		return
	}
	c.lists.allowListed = c.plan.Allow.Contains(c.req.IP)
	c.lists.denyListed = !c.req.FromProxy && c.plan.Deny.Contains(c.req.IP)
	if e.Entries.HasRanges() {
		e.matchRanges(c)
	}
}

// matchRanges finds the entries of the ranges that hold the client's address.
func (e *Engine) matchRanges(c *call) {
	m := &c.lists
	addr := c.req.IP
	refusable := !c.req.FromProxy
	e.Entries.Covering(netip.PrefixFrom(addr, addr.BitLen()), func(entry *entries.Entry) {
		switch entry.Effect {
		case entries.Allow:
			m.allowListed = true
		case entries.Deny:
			m.denyListed = refusable
			m.denyEntry = entry
		case entries.Ban, entries.SiteBan:
			if refusable {
				m.bans = append(m.bans, entry)
			}
		case entries.Limit:
			m.raised = append(m.raised, raisedLimit{entry, ""})
		case entries.Shared:
			m.sharedExit = true
		case entries.Gateway:
			m.gateway = true
			m.gatewayOffWeb = m.gatewayOffWeb || entry.IsGateway(true)
		case entries.Stuffing, entries.Targeted:
			m.suspended = true
		}
	})
	if len(m.bans) > 0 {
		m.bans = slices.DeleteFunc(m.bans, c.isSparedBy)
	}
}

// isProtected reports whether a scene's site-wide ban of the client's address would shut everyone out who comes through it.
func (c *call) isProtected(scene string) bool {
	if c.plan.IsOffWeb(scene) { // a few headers must not excuse guesses at ssh
		return c.lists.gatewayOffWeb || c.plan.Protects(c.req.IP)
	}
	return c.lists.gateway || c.plan.Protects(c.req.IP)
}

// isSparedBy reports whether a rule's site-wide ban leaves the client alone. A merged one spares shared exits and whom its rule exempts.
func (c *call) isSparedBy(ban *entries.Entry) bool {
	if ban.Effect == entries.SiteBan && c.isProtected(ban.Scene) {
		return true
	}
	if !ban.Merged {
		return false
	}
	rule := c.plan.Rule(ban.Scene, ban.Rule)
	return c.lists.countsAsShared() || rule != nil && c.inAny(rule.Exempt)
}

// matchNamed finds the entries about one of the client's values, given as "name:value".
func (e *Engine) matchNamed(c *call, name string, who []byte) {
	e.Entries.Named(who, func(entry *entries.Entry) {
		switch entry.Effect {
		case entries.Ban:
			c.lists.bans = append(c.lists.bans, entry)
		case entries.Limit:
			c.lists.raised = append(c.lists.raised, raisedLimit{entry, name})
		}
	})
}

// refuse makes a refusal the decision. Only a ban that ends has a time to wait.
func (e *Engine) refuse(c *call, refusal *Refusal) {
	d := &c.decision
	d.Verdict = decision.Deny
	c.blame(refusal)
	if refusal.Reason != decision.Banned {
		return
	}
	ban := refusal.Entry
	if !ban.Expires.IsZero() {
		d.RetryAfter = retryAfter(ban.Expires.Sub(e.Now()).Milliseconds())
	}
	if name := ban.Name(); name != "" {
		d.Reference.Tag = reference.TagOf([]byte(ban.Subject[len(name)+1:]))
	}
}

// blame names the refusal in the decision.
func (c *call) blame(refusal *Refusal) {
	d := &c.decision
	d.Reason = refusal.Reason
	d.Scene = refusal.Scene
	d.Rule = refusal.Rule
	if d.Scene == "" && len(c.scenes) > 0 {
		d.Scene = c.scenes[0].Name
	}
}
