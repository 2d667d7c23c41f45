package blocks

import (
	"net/netip"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
)

// Predict says whether the firewall would let one address connect to a scene's ports now, without making its lists.
func Predict(core *node.Core, scene *plan.Scene, addr netip.Addr) (decision.Decision, error) {
	p := core.Plan()
	allowed := decision.Decision{Verdict: decision.Allow, Scene: scene.Name}
	if p.Protects(addr) {
		return allowed, nil
	}
	who := plan.Subject{{Range: netip.PrefixFrom(addr, addr.BitLen())}}
	for _, refusal := range core.Engine.Explain(who) {
		if closesPorts(p, scene, refusal) {
			return decision.Decision{Verdict: decision.Deny, Reason: refusal.Reason, Scene: refusal.Scene, Rule: refusal.Rule}, nil
		}
	}

	spared := false
	core.Entries.Covering(who[0].Range, func(entry *entries.Entry) { spared = spared || entry.IsGateway(scene.OffWeb) })
	var keys []string
	for _, rule := range scene.EveryRule() {
		if key, ok := p.KeyOf(rule, who); ok && isEnforced(rule) && !spared {
			keys = append(keys, key)
		}
	}
	states, err := inspect.New(core).StatesOfKeys(keys)
	for _, state := range states {
		if state.Status == store.Banned && !state.Exempt {
			return decision.Decision{Verdict: decision.Deny, Reason: decision.Banned, Scene: scene.Name, Rule: state.Rule.Name}, nil
		}
	}
	return allowed, err
}

func closesPorts(p *plan.Plan, scene *plan.Scene, refusal engine.Refusal) bool {
	if refusal.Shadow || refusal.Reason == decision.AllowOnly {
		return false
	}
	if refusal.Entry == nil { // the policy's deny list
		return true
	}
	reach := p.ReachOf(refusal.Entry)
	return isInFirewall(p, refusal.Entry) && (reach == entries.Everywhere || reach == entries.Web && !scene.OffWeb)
}
