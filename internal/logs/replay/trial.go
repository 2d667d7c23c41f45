package replay

import (
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/policy"
)

// Trials shows what each rule would do by itself under other limits. One engine plays the events
// with every rule in shadow mode, and each trial repeats its rule's ops on counters of its own.
type Trials struct {
	player *Player
	byRule map[decision.RuleID][]*Trial
}

// Finding is what a trial made of the event that was played last.
type Finding struct {
	Counted bool
	Refused bool
	// BannedEverywhere means that the event started a site-wide ban.
	BannedEverywhere bool
}

// Trial is one rule under one limit.
type Trial struct {
	Finding

	limit    int64
	capacity int64
	counters *memory.Store
}

// NewTrials has no trial yet.
func NewTrials(p policy.Policy) (*Trials, error) {
	p = plan.Clone(p)
	for _, scene := range p.Scenes {
		for i := range scene.Rules {
			scene.Rules[i].Shadow = true
		}
	}
	t := &Trials{byRule: map[decision.RuleID][]*Trial{}}
	var err error
	t.player, err = NewPlayer(p, func(rule *plan.Rule, op *store.Op) {
		for _, trial := range t.byRule[rule.ID()] {
			trial.repeat(rule, op)
		}
	})
	return t, err
}

// Add tries a scene's rule under the limit and burst that the given copy of it has.
func (t *Trials) Add(scene string, rule policy.Rule) *Trial {
	trial := &Trial{limit: int64(rule.Limit), capacity: int64(rule.Limit), counters: memory.New(memory.Config{Now: t.player.clock})}
	if rule.Burst > 0 {
		trial.capacity = int64(rule.Burst)
	}
	id := decision.RuleID{Scene: scene, Rule: rule.Name}
	t.byRule[id] = append(t.byRule[id], trial)
	return trial
}

// Play shows the next event to every trial.
func (t *Trials) Play(event *logs.Event) {
	for _, trials := range t.byRule {
		for _, trial := range trials {
			trial.Finding = Finding{}
		}
	}
	t.player.Play(event)
}

func (t *Trial) repeat(rule *plan.Rule, op *store.Op) {
	own := [...]store.Op{*op}
	if op.Limit == rule.Limit { // a network with a limit of its own keeps it
		own[0].Limit = t.limit
		own[0].Capacity = t.capacity
	}
	t.counters.Apply(own[:])

	t.Counted = t.Counted || op.Verb != store.CheckOnly
	if op.Verb.Admits() && own[0].Status != store.OK {
		t.Refused = true
	}
	if rule.SiteWide && own[0].BanStarted {
		t.BannedEverywhere = true
	} else if rule.SiteWide && own[0].Status == store.Banned { // the event would not have come this far
		t.Refused = true
	}
}
