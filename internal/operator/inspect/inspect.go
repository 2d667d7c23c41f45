// Package inspect answers operators' questions about subjects and bans, and lifts bans.
// What refuses whom it learns from the engine, so the answers cannot differ from the decisions.
package inspect

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// maxRelated bans of a range, or of rules that combine the subject with something else, are shown.
const maxRelated = 100

// Inspector is safe for concurrent use.
type Inspector struct {
	core   *node.Core
	ledger *ledger.Ledger
}

// New returns the inspector of a node.
func New(core *node.Core) *Inspector { return &Inspector{core, core.Engine.Ledger} }

// State is one rule's count of one subject.
type State struct {
	store.Result
	Rule    *plan.Rule
	Key     string
	Subject string
	// The limits in Terms are capacities: for a bucket with a burst, that burst.
	engine.Terms
}

// Shadow reports whether the state refuses nothing, because its rule is in shadow mode or was when it banned.
func (s *State) Shadow() bool { return s.Rule.Shadow || s.ShadowBan }

// States returns every rule's state for the subject, and for its address's owner and country or its phone's block, and changes nothing.
func (in *Inspector) States(ctx context.Context, who plan.Subject) ([]State, error) {
	subjects := []plan.Subject{who}
	for _, part := range in.core.Plan().GeoParts(who.Addr()) {
		subjects = append(subjects, plan.Subject{part})
	}
	if block, hasBlock := in.core.Plan().BlockOf(who); hasBlock {
		subjects = append(subjects, block)
	}
	var keys []string
	for _, each := range subjects {
		more, err := in.keysOf(ctx, each, maxRelated)
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
	states, err := in.StatesOfKeys(keys)
	for i := range states {
		if states[i].Rule.ByGeo && who.Addr().IsValid() { // the address may be exempt where its owner is not
			states[i].Exempt = in.core.Engine.TermsOf(states[i].Rule, who).Exempt
		}
	}
	return slices.DeleteFunc(states, isUnusedBudget), err
}

// isUnusedBudget reports whether the state is one of iplock's own that are shown only once they count something.
func isUnusedBudget(s State) bool {
	return s.Rule.Record != nil && (s.Rule.Login.Scope != attempt.Whole || s.Rule.Login.OnlyUnanswered()) && s.Count == 0
}

// LoginStates returns the states of the rules that count the logins of just this subject. It reads no index.
func (in *Inspector) LoginStates(who plan.Subject) ([]State, error) {
	p := in.core.Plan()
	var keys []string
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		for _, rule := range p.Scenes[name].Rules {
			if key, ok := p.KeyOf(rule, who); ok && rule.Scene.Count == policy.Failures && rule.Share == 0 {
				keys = append(keys, key)
			}
		}
	}
	return in.StatesOfKeys(keys)
}

// ChallengingEveryone returns the rules by scene that ask for a challenge now.
func (in *Inspector) ChallengingEveryone() (rules []*plan.Rule, err error) {
	p := in.core.Plan()
	var keys []string
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		for _, rule := range p.Scenes[name].Rules {
			switch {
			case !rule.Challenge || rule.Shadow || !rule.CountsBy(policy.ByScene):
			case rule.Share == 0:
				keys = append(keys, string(rule.AppendPeriod([]byte(rule.KeyPrefix+engine.Everyone), in.core.Now())))
			case in.core.Engine.Attack(rule) != nil:
				rules = append(rules, rule)
			}
		}
	}
	states, err := in.StatesOfKeys(keys)
	for _, state := range states {
		if state.Status != store.OK {
			rules = append(rules, state.Rule)
		}
	}
	return rules, err
}

// keysOf returns the keys that count the subject, and then the banned keys that it covers.
func (in *Inspector) keysOf(ctx context.Context, who plan.Subject, limit int) ([]string, error) {
	p := in.core.Plan()
	var own []string
	mayCoverMore := false
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		for _, rule := range p.Scenes[name].EveryRule() {
			if key, ok := p.KeyOf(rule, who); ok && rule.Share == 0 {
				own = append(own, string(rule.AppendPeriod([]byte(key), in.core.Now())))
			} else if len(rule.Ban) > 0 && countsEveryPart(rule, who) {
				mayCoverMore = true
			}
		}
	}

	inTenants, err := in.keysInTenants(ctx, who)
	if err != nil {
		return nil, err
	}
	own = append(own, inTenants...)

	keys := slices.Clone(own)
	scan := store.BanScan{Limit: limit, Keep: func(key string) bool {
		rule := p.RuleOfKey(key)
		return rule != nil && who.Covers(rule, key) && !slices.Contains(own, key)
	}}
	for mayCoverMore && len(keys) < limit {
		page, next, err := in.core.Store.ScanBans(ctx, scan)
		if err != nil {
			return nil, err
		}
		keys = append(keys, page...)
		scan.From = next
		mayCoverMore = next != store.BanCursor{}
	}
	return keys, nil
}

// keysInTenants returns the keys of an account in each tenant that has one of that name.
func (in *Inspector) keysInTenants(ctx context.Context, who plan.Subject) (keys []string, err error) {
	if len(who) > 1 || who[0].Name != policy.ByAccount {
		return nil, nil
	}
	for _, scene := range in.loginScenes() {
		records, err := in.ledger.EditsOfAccount(ctx, scene.Attempts, who[0].Text, "", nil)
		if err != nil {
			return nil, err
		}
		for _, record := range records[1:] { // the first is the name's own
			for _, rule := range record.Kind.Rules {
				keys = append(keys, scene.Rule(rule.Name).KeyPrefix+record.Subject)
			}
		}
	}
	return keys, nil
}

func countsEveryPart(rule *plan.Rule, who plan.Subject) bool {
	return !slices.ContainsFunc(who, func(part plan.Part) bool { return !rule.CountsBy(part.Name) })
}

// StatesOfKeys leaves out the keys whose rule the policy no longer has, or whose period is over.
func (in *Inspector) StatesOfKeys(keys []string) ([]State, error) {
	p := in.core.Plan()
	now := in.core.Now()
	var states []State
	var ops []store.Op
	for _, key := range keys {
		rule := p.RuleOfKey(key)
		if rule == nil || !strings.HasSuffix(key, string(rule.AppendPeriod(nil, now))) {
			continue
		}
		who := rule.SubjectOf(key)
		terms := in.core.Engine.TermsOf(rule, who)
		var op store.Op
		rule.FillOp(&op, store.Inspect, []byte(key), terms.Limit)
		ops = append(ops, op)
		terms.Limit = rule.Capacity(terms.Limit)
		terms.Lowest = rule.Capacity(terms.Lowest)
		states = append(states, State{Rule: rule, Key: key, Subject: who.String(), Terms: terms})
	}
	if err := in.ledger.Inspect(in.core.Store, ops); err != nil {
		return nil, err
	}
	for i := range ops {
		states[i].Result = ops[i].Result
		if hasCredit := ops[i].Credit > 0 && !states[i].Suspended; hasCredit && ops[i].Status == store.Limited {
			states[i].Status = store.OK
			states[i].Wait = 0
		}
		states[i].Rule.EndWithPeriod(&states[i].Result, now)
	}
	return states, nil
}
