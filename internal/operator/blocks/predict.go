package blocks

import (
	"net/netip"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store/memory"
)

// Predict says whether the firewall would let one address connect to a login scene's ports now, without making its lists.
// records must be the store that core runs on.
func Predict(core *node.Core, records *memory.Store, scene *plan.Scene, addr netip.Addr) decision.Decision {
	p := core.Plan()
	allowed := decision.Decision{Verdict: decision.Allow, Scene: scene.Name}
	if p.Protects(addr) {
		return allowed
	}
	who := plan.Subject{{Range: netip.PrefixFrom(addr, addr.BitLen())}}
	for _, refusal := range core.Engine.Explain(who) {
		if closesPorts(p, scene, refusal) {
			return decision.Decision{Verdict: decision.Deny, Reason: refusal.Reason, Scene: refusal.Scene, Rule: refusal.Rule}
		}
	}

	spared := false
	core.Entries.Covering(who[0].Range, func(entry *entries.Entry) { spared = spared || entry.IsGateway(scene.OffWeb) })
	if spared {
		return allowed
	}
	for _, rule := range scene.EveryRule() {
		if !isEnforced(rule) || rule.Record == nil {
			continue
		}
		key, _ := p.KeyOf(rule, who) // an enforced rule counts by the address alone
		recordKey := rule.Record.KeyPrefix + key[len(rule.KeyPrefix):]
		if records.LogHasBan(recordKey, key) && !core.Engine.TermsOf(rule, who).Exempt {
			return decision.Decision{Verdict: decision.Deny, Reason: decision.Banned, Scene: scene.Name, Rule: rule.Name}
		}
	}
	return allowed
}

func closesPorts(p *plan.Plan, scene *plan.Scene, refusal engine.Refusal) bool {
	if refusal.Shadow || refusal.Reason == decision.AllowOnly {
		return false
	}
	if refusal.Entry == nil { // the policy's deny list
		return true
	}
	reach := p.ReachOf(refusal.Entry)
	reachesScene := reach == entries.Everywhere || reach == entries.Web && !scene.OffWeb
	return reachesScene && isInFirewall(p, refusal.Entry)
}
