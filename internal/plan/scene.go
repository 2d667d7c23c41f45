package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/policy"
)

// Scene is a compiled [policy.Scene].
type Scene struct {
	Name      string
	Count     policy.Count
	Match     *policy.Match
	Matcher   *match.Matcher
	Logins    []*Login
	AllowOnly []Network
	Outage    policy.Outage
	Shadow    bool
	Rules     []*Rule
	Costs     []Cost // highest first
	// Ports are where the firewall enforces its bans of addresses.
	Ports []int
	// OffWeb means that the scene guards another service, such as ssh or mail, where no web ban holds.
	OffWeb bool
	// CreditServed lets the pages that a client was served make up for its misses.
	CreditServed bool

	// ownRules are the budgets that iplock adds to the policy's rules.
	ownRules []*Rule

	BusyWait       time.Duration
	AttemptTimeout time.Duration
	// Attempts is nil unless the scene counts failures.
	Attempts *Attempts
	// Completes is the scene whose logins this one is the second factor of, or nil.
	Completes *Scene
	// ChallengesInOutage means that everyone is challenged while the counts cannot be trusted.
	ChallengesInOutage bool

	Tally *events.Tally
}

func (p *Plan) compileScene(name string, source policy.Scene, stats *events.Stats) *Scene {
	scene := &Scene{
		Name:           name,
		Count:          source.Count,
		Match:          source.Match,
		Matcher:        match.Compile(source.Match),
		CreditServed:   source.CreditServed,
		AllowOnly:      p.compileNetworks(source.AllowOnly),
		Outage:         cmp.Or(source.Outage, p.Source.Outage, policy.OutageLocal),
		Shadow:         source.Shadow || p.Source.Shadow,
		BusyWait:       cmp.Or(source.BusyWait, policy.DefaultBusyWait),
		AttemptTimeout: cmp.Or(source.AttemptTimeout, policy.DefaultAttemptTimeout),
		Tally:          stats.Tally(decision.RuleID{Scene: name}),
	}
	if len(scene.AllowOnly) > 0 {
		p.HasAllowOnly = true
	}
	if source.Firewall != nil {
		for _, port := range slices.Compact(slices.Sorted(slices.Values(source.Firewall.Ports))) {
			scene.Ports = append(scene.Ports, int(port))
		}
	}
	for _, login := range source.EveryLogin() {
		scene.Logins = append(scene.Logins, &Login{Login: login, Scene: scene, matcher: match.Compile(login.Match)})
	}
	p.logins = append(p.logins, scene.Logins...)
	for _, rule := range source.Rules {
		scene.Rules = append(scene.Rules, p.compileRule(scene, rule, stats))
	}
	p.compileCharges(scene, source)
	if slices.ContainsFunc(scene.Rules, func(r *Rule) bool { return r.Challenge && !r.Shadow }) {
		scene.ChallengesInOutage = source.ChallengeWhenDegraded == nil || *source.ChallengeWhenDegraded
		p.NeedsKeys = true
	}
	if scene.BansOnWeb() { // a challenge clears such a ban
		p.NeedsKeys = true
	}
	if source.Count == policy.Failures {
		scene.Attempts = p.compileAttempts(scene, source, stats)
		p.NeedsKeys = true
	}
	return scene
}

// HasTrap reports whether one of the scene's rules is a trap.
func (s *Scene) HasTrap() bool {
	return slices.ContainsFunc(s.Rules, func(r *Rule) bool { return r.Trap })
}

// EveryRule returns the policy's rules, and then the budgets that iplock adds to them.
func (s *Scene) EveryRule() []*Rule { return slices.Concat(s.Rules, s.ownRules) }

// Rule returns nil if the scene has no rule of that name.
func (s *Scene) Rule(name string) *Rule {
	for _, rules := range [...][]*Rule{s.Rules, s.ownRules} {
		for _, rule := range rules {
			if rule.Name == name {
				return rule
			}
		}
	}
	return nil
}

// CountsLocally reports whether each node counts for itself while a shared store is down.
func (s *Scene) CountsLocally() bool { return s.Outage == policy.OutageLocal }
