package adminapi

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/operator/impact"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

// Impact is whom a policy would have refused, beyond those that the one in force did.
type Impact struct {
	// Trials has what all nodes saw of each rule that the edit takes out of shadow mode and otherwise leaves unchanged.
	Trials []Trial `json:"trials"`
	// The rest is of a sample: the latest Logins and Requests that this node let through, from those times on.
	Logins        int          `json:"logins"`
	LoginsSince   time.Time    `json:"logins_since,omitzero"`
	Requests      int          `json:"requests"`
	RequestsSince time.Time    `json:"requests_since,omitzero"`
	Rules         []RuleImpact `json:"rules"`
	// Untried are the new or changed rules, as scene/rule, that count by something which the sample lacks.
	Untried []string `json:"untried"`
}

// RuleImpact is what one rule would have refused or challenged of the sample.
type RuleImpact struct {
	Scene string `json:"scene"`
	// Rule is the reason, if a list would have refused.
	Rule    string `json:"rule"`
	Times   int    `json:"times"`
	Clients int    `json:"clients"`
	// Honest is how many of the clients have logged in.
	Honest int `json:"honest"`
	// Examples are up to five of those.
	Examples []string `json:"examples"`
}

// Impact tries an edit, and changes nothing.
func (s *Service) Impact(ctx context.Context, edit Edit) (Impact, error) {
	text := tidy(edit.Text)
	if err := s.versions.Check(text); err != nil {
		return Impact{}, err
	}
	after, err := policyfile.Parse([]byte(text))
	if err != nil {
		return Impact{}, err
	}
	result := Impact{Trials: []Trial{}, Rules: []RuleImpact{}, Untried: []string{}}
	if err := s.addTrials(ctx, after, &result); err != nil {
		return Impact{}, err
	}
	var calls []history.Call
	if tape := s.node.Engine.Recorder.Tape.Load(); tape != nil {
		calls = tape.Since(s.history().Since)
	}
	result.describe(calls)
	refusals, err := impact.Compare(ctx, calls, s.node.Policy(), after, s.node.Plans.Downloads)
	if err == nil {
		result.Rules, err = s.sumUp(refusals)
	}
	return result, err
}

func (s *Service) addTrials(ctx context.Context, after policy.Policy, result *Impact) error {
	trials, err := s.readTrials(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(after.Scenes)) {
		scene := after.Scenes[name]
		for _, rule := range scene.Rules {
			old := s.node.Plan().Rule(name, rule.Name)
			isSame := old != nil && old.Edition == plan.EditionOf(rule, scene.Match)
			switch {
			case after.Shadow || scene.Shadow || rule.Shadow:
			case isSame && old.Shadow:
				id := trialOf(old)
				trial, err := s.describeTrial(id, trials[id])
				if err != nil {
					return err
				}
				result.Trials = append(result.Trials, trial)
			case !isSame && !canBeTried(scene, rule):
				result.Untried = append(result.Untried, name+"/"+rule.Name)
			}
		}
	}
	return nil
}

// canBeTried reports whether a [history.Tape] keeps all that the rule reads.
func canBeTried(scene policy.Scene, rule policy.Rule) bool {
	taped := []string{"", policy.ByIP, policy.BySubnet, policy.ByAccount, policy.ByPath, policy.ByScene, policy.ByASN, policy.ByCountry}
	lacks := func(name string) bool { return !slices.Contains(taped, name) }
	readsValues := func(m *policy.Match) bool {
		return m != nil && len(m.Query)+len(m.ExceptQuery)+len(m.Fields)+len(m.ExceptFields) > 0
	}
	if scene.Count == policy.Concurrent || readsValues(scene.Match) || readsValues(rule.Match) {
		return false
	}
	return len(rule.LimitBy) == 0 && !lacks(rule.Distinct) && !slices.ContainsFunc(rule.By, lacks)
}

func (i *Impact) describe(calls []history.Call) {
	for _, call := range slices.Backward(calls) {
		switch call.Verb {
		case history.LoggedIn:
			i.Logins++
			i.LoginsSince = time.UnixMilli(call.At).UTC()
		case history.Checked, history.CheckedTraffic:
			i.Requests++
			i.RequestsSince = time.UnixMilli(call.At).UTC()
		case history.Observed:
		}
	}
}

func (s *Service) sumUp(refusals []impact.Refusal) ([]RuleImpact, error) {
	byRule := map[[2]string][]string{}
	for _, refusal := range refusals {
		rule := [2]string{refusal.Scene, refusal.Rule}
		byRule[rule] = append(byRule[rule], refusal.Client)
	}
	rules := []RuleImpact{}
	for rule, refused := range byRule {
		clients := slices.Compact(slices.Sorted(slices.Values(refused)))
		honest, err := s.looksHonest(clients)
		if err != nil {
			return nil, err
		}
		examples := append([]string{}, slices.Sorted(maps.Keys(honest))[:min(5, len(honest))]...)
		rules = append(rules, RuleImpact{Scene: rule[0], Rule: rule[1], Times: len(refused), Clients: len(clients), Honest: len(honest), Examples: examples})
	}
	slices.SortFunc(rules, func(a, b RuleImpact) int { return cmp.Or(b.Times-a.Times, cmp.Compare(a.Scene+a.Rule, b.Scene+b.Rule)) })
	return rules, nil
}
