package node

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/policy"
)

// fedFor is how long after its last event a scene is still reported as getting traffic.
const fedFor = 24 * time.Hour

// feeding remembers when each scene last had an event.
type feeding struct {
	mu      sync.Mutex
	totals  map[string]int64
	lastFed map[string]time.Time
}

// sceneUses says of each scene whether anything reaches it, and which of its rules could never count.
func (n *Node) sceneUses() (uses []nodes.SceneUse) {
	f := &n.feeding
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.totals == nil {
		f.totals = map[string]int64{}
		f.lastFed = map[string]time.Time{}
	}
	sawRequest := n.Stats.SawRequest.Swap(false)
	sawResponse := n.Stats.SawResponse.Swap(false)
	p := n.Plan()
	for _, name := range slices.Sorted(maps.Keys(p.Source.Scenes)) {
		scene := p.Scenes[name]
		total := totalOf(scene)
		// Traps and responses scenes lie in wait, so any traffic shows that they would act.
		seesResponses := scene.Count == policy.Responses && sawResponse
		seesRequests := scene.HasTrap() && sawRequest
		isWaiting := scene.Match != nil && (seesResponses || seesRequests)
		if total != f.totals[name] || isWaiting || scene.Count == policy.Bans {
			f.lastFed[name] = n.Now()
		}
		f.totals[name] = total
		use := nodes.SceneUse{Name: name, Fed: n.Now().Sub(f.lastFed[name]) < fedFor, HasPorts: scene.Ports != nil}
		for _, rule := range scene.Rules {
			if skipped := rule.Tally.Skipped.Load(); skipped > 0 || rule.Tally.Applied.Load() {
				use.Rules = append(use.Rules, nodes.RuleUse{Name: rule.Name, Needs: rule.Needs(), Skipped: skipped, Applied: rule.Tally.Applied.Load()})
			}
		}
		uses = append(uses, use)
	}
	return uses
}

func totalOf(scene *plan.Scene) int64 {
	total := scene.Tally.Total()
	for _, rule := range scene.Rules {
		total += rule.Tally.Total()
	}
	return total
}

// cancelsEverything reports whether wrong passwords seem to be settled as cancels, as under a login that is described wrongly.
func cancelsEverything(scene *plan.Scene) bool {
	const many = 20
	describesSuccess := func(login *plan.Login) bool { return !login.Success.IsZero() }
	if len(scene.Logins) > 0 && !slices.ContainsFunc(scene.Logins, describesSuccess) { // then every right password is a cancel
		return false
	}
	tally := scene.Tally
	return scene.Count == policy.Failures && tally.Failures.Load() == 0 && tally.Cancels.Load() >= many+tally.Successes.Load()
}
