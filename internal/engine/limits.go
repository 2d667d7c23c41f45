package engine

import (
	"cmp"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/policy"
)

// raisedLimit is an operator's higher limit for the client's address or, with a name, for that attribute.
type raisedLimit struct {
	entry *entries.Entry
	name  string
}

// Raises reports whether a limit entry applies to the rule. The name is that of the entry's attribute, or empty for an address.
func Raises(entry *entries.Entry, name string, rule *plan.Rule) bool {
	return entry.Scene == rule.Scene.Name && (entry.Rule == "" || entry.Rule == rule.Name) && rule.CountsBy(name)
}

// limitFor returns the rule's limit for this client: the highest that its networks and
// values have, or else the rule's own; or an operator's if that is higher.
func (c *call) limitFor(rule *plan.Rule) (limit int64, err error) {
	for _, other := range rule.LimitFor {
		if c.in(other.Network) {
			limit = other.Limit
			break
		}
	}
	for i := range rule.LimitBy {
		by := &rule.LimitBy[i]
		value, unreadable := c.read(&by.Field)
		limit = max(limit, by.Limits[string(value)])
		err = cmp.Or(err, unreadable)
	}
	if limit == 0 {
		limit = cmp.Or(int64(c.req.Limit), rule.Limit)
	}
	for _, raised := range c.lists.raised {
		if Raises(raised.entry, raised.name, rule) && !rule.Trap {
			limit = max(limit, min(raised.entry.Limit, rule.MaxLimit))
		}
	}
	return limit, err
}

// isExempt reports whether the rule leaves this client's address alone.
func (c *call) isExempt(rule *plan.Rule) bool {
	isAllowed := c.lists.allowListed && (rule.ByAddress || rule.ByGeo)
	if isAllowed || c.inAny(rule.Exempt) {
		return true
	}
	// Such a rule does nothing but ban site-wide, and a protected address never gets that ban.
	if rule.SiteWide && (rule.Scene.Count == policy.Responses || rule.Scene.Count == policy.Bans) {
		return c.isProtected(rule.Scene.Name)
	}
	// A trap still refuses what comes through a gateway, which may be anybody's request.
	return rule.SiteWide && rule.Trap && c.plan.Protects(c.req.IP)
}

func (c *call) in(network plan.Network) bool {
	if network.SharedExits && c.lists.countsAsShared() {
		return true
	}
	return network.List.Contains(c.req.IP)
}

func (c *call) inAny(networks []plan.Network) bool {
	for _, network := range networks {
		if c.in(network) {
			return true
		}
	}
	return false
}
