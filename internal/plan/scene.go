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

// The names of what known devices add. They start with an underscore, which no policy's names may.
const (
	ByDevice        = "_device"
	OneDeviceRule   = "_device"
	EveryDeviceRule = "_devices"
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
	// CreditServed lets the pages that a client was served make up for its misses.
	CreditServed bool

	BusyWait       time.Duration
	AttemptTimeout time.Duration
	// DeviceRules replace Rules for a known device. They are nil in a scene without devices.
	DeviceRules []*Rule
	DeviceLife  time.Duration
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
	for _, login := range source.EveryLogin() {
		scene.Logins = append(scene.Logins, &Login{Login: login, Scene: scene, matcher: match.Compile(login.Match)})
	}
	p.logins = append(p.logins, scene.Logins...)
	for _, rule := range source.Rules {
		scene.Rules = append(scene.Rules, p.compileRule(scene, rule, stats))
	}
	if slices.ContainsFunc(scene.Rules, func(r *Rule) bool { return r.Challenge && !r.Shadow }) {
		scene.ChallengesInOutage = source.ChallengeWhenDegraded == nil || *source.ChallengeWhenDegraded
		p.NeedsKeys = true
	}
	if source.Devices != nil {
		devices := source.Devices.WithDefaults()
		scene.DeviceRules = p.compileDeviceRules(scene, devices, stats)
		scene.DeviceLife = devices.Lifetime
		p.NeedsKeys = true
	}
	return scene
}

// compileDeviceRules returns what a known device is held to: its own budget, that of
// all the account's devices, and the rules that count neither address, account nor everyone.
func (p *Plan) compileDeviceRules(scene *Scene, source policy.Devices, stats *events.Stats) []*Rule {
	one := p.compileRule(scene, policy.Rule{Name: OneDeviceRule, By: []string{ByDevice}, Limit: source.Limit, Window: source.Window}, stats)
	one.ClearedBySuccess = true
	every := p.compileRule(scene, policy.Rule{Name: EveryDeviceRule, By: []string{policy.ByAccount}, Limit: source.AccountLimit, Window: source.Window}, stats)
	every.ClearedBySuccess = false

	rules := []*Rule{one, every}
	for _, rule := range scene.Rules {
		if !rule.ByAddress && !rule.ByAccount && !rule.CountsBy(policy.ByScene) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// EveryRule returns the scene's rules, and then those that only known devices have.
func (s *Scene) EveryRule() []*Rule {
	rules := slices.Clone(s.Rules)
	for _, rule := range s.DeviceRules {
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Rule returns nil if the scene has no rule of that name.
func (s *Scene) Rule(name string) *Rule {
	for _, rules := range [...][]*Rule{s.Rules, s.DeviceRules} {
		for _, rule := range rules {
			if rule.Name == name {
				return rule
			}
		}
	}
	return nil
}
