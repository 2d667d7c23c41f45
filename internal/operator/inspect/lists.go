package inspect

import (
	"net/netip"
	"slices"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
)

// maxProbes addresses within a range are explained.
const maxProbes = 1000

// Lists names the policy's lists and networks that hold the subject's address.
func (in *Inspector) Lists(who plan.Subject) (names []string) {
	part, hasAddress := who.Part("")
	if !hasAddress {
		return nil
	}
	p := in.core.Plan()
	if p.Allow.Overlaps(part.Range) {
		names = append(names, "allow")
	}
	if p.Deny.Overlaps(part.Range) {
		names = append(names, "deny")
	}
	if p.Resolver.Trusts(part.Range.Addr()) {
		names = append(names, "trusted_proxies")
	}
	for name, network := range p.Networks {
		if network.Overlaps(part.Range) {
			names = append(names, "network "+name)
		}
	}
	slices.Sort(names)
	return names
}

// Refusals returns what refuses the subject before any rule is asked. For a range that is what
// refuses its first address, or one that is listed within it. If the operator typed one address
// of an IPv6 client, that is passed as typed and is judged alone.
func (in *Inspector) Refusals(who plan.Subject, typed netip.Addr) (refusals []engine.Refusal) {
	i := slices.IndexFunc(who, func(part plan.Part) bool { return part.Name == "" })
	if i < 0 {
		return in.core.Engine.Explain(who)
	}
	probes := []netip.Addr{typed}
	if !typed.IsValid() {
		probes = in.listedWithin(who[i].Range)
	}
	one := slices.Clone(who)
	for _, addr := range probes {
		one[i].Range = netip.PrefixFrom(addr, addr.BitLen())
		for _, refusal := range in.core.Engine.Explain(one) {
			if !slices.Contains(refusals, refusal) {
				refusals = append(refusals, refusal)
			}
		}
	}
	return refusals
}

// listedWithin returns the range's first address, and that of each entry and denied range inside it.
func (in *Inspector) listedWithin(within netip.Prefix) []netip.Addr {
	addrs := []netip.Addr{within.Addr()}
	if denied, ok := in.core.Plan().Deny.FirstWithin(within); ok {
		addrs = append(addrs, denied.Addr())
	}
	in.core.Entries.Within(within, func(entry *entries.Entry) {
		if len(addrs) < maxProbes {
			addrs = append(addrs, entry.Range().Addr())
		}
	})
	return addrs
}

// CheckLimit returns an error unless a limit entry about the part would change some rule of its scene.
func (in *Inspector) CheckLimit(part plan.Part, entry *entries.Entry) error {
	scene, err := in.core.Plan().Scene(entry.Scene)
	if err != nil {
		return err
	}
	var raised []*plan.Rule
	for _, rule := range scene.Rules {
		if engine.Raises(entry, part.Name, rule) {
			raised = append(raised, rule)
		}
	}
	if len(raised) == 0 && entry.Rule == "" {
		return decision.Invalid("subject", "no rule of scene %q counts %s", scene.Name, part)
	}
	if len(raised) == 0 {
		return decision.Invalid("rule", "scene %q has no such rule that counts %s", scene.Name, part)
	}
	if !slices.ContainsFunc(raised, func(rule *plan.Rule) bool { return rule.Limit < entry.Limit }) {
		return decision.Invalid("limit", "%d is no higher than the limit of rule %q, which is %d", entry.Limit, raised[0].Name, raised[0].Limit)
	}
	for _, rule := range raised {
		if rule.MaxLimit < entry.Limit {
			return decision.Invalid("limit", "rule %q can count up to %d", rule.Name, rule.MaxLimit)
		}
	}
	return nil
}
