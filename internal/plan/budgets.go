package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/iplock/iplock/policy"
)

const (
	// A subnet's strangers may fail subnetFactor times as often as one address, and at least leastSubnetLimit times a day.
	subnetFactor     = 2
	leastSubnetLimit = 100
	// Above longestSubnetLog the window is fixed: a sliding one keeps each failure, and every login reads them all.
	longestSubnetLog = 1000
	// unansweredAtOnce passwords may go unanswered in a row for an account's strangers.
	unansweredAtOnce = 20
)

// SubnetBudget returns the rule that iplock adds to a scene which limits addresses and not their subnets.
// Without it one IPv6 /48 would be 65,536 clients.
func SubnetBudget(scene policy.Scene) (budget policy.Rule, isAdded bool) {
	budget, limitsAddresses := subnetRule(scene)
	hasOwn := slices.ContainsFunc(scene.Rules, func(r policy.Rule) bool {
		return slices.Equal(r.By, []string{policy.BySubnet}) && !r.Shadow && r.Action != policy.ActionFlag && r.Match == nil
	})
	budget.Name = "_subnet"
	if scene.Firewall == nil {
		return budget, limitsAddresses && !hasOwn
	}
	// A firewall enforces only bans, and must not drop an address that stands for many.
	for _, rule := range refusingBy(scene, policy.ByIP) {
		if budget.Ban == nil && rule.Ban != nil {
			budget.Ban = rule.Ban
			budget.Exempt = append(budget.Exempt, policy.Shared)
		}
	}
	return budget, limitsAddresses && !hasOwn
}

// subnetRule exempts each network in the exempt or limit_for of a rule by address, except shared exits: anyone can become one.
func subnetRule(scene policy.Scene) (rule policy.Rule, limitsAddresses bool) {
	byAddress := refusingBy(scene, policy.ByIP)
	limit := max(subnetFactor*mostInADay(byAddress), leastSubnetLimit)
	rule = policy.Rule{By: []string{policy.BySubnet}, Limit: limit, Window: day, KeepOnSuccess: true}
	if limit <= longestSubnetLog {
		rule.Algorithm = policy.Sliding
	}
	rule.Limit = min(limit, rule.MaxLimit())
	for _, other := range byAddress {
		rule.Exempt = slices.Concat(rule.Exempt, other.Exempt, slices.Sorted(maps.Keys(other.LimitFor)))
	}
	rule.Exempt = slices.DeleteFunc(rule.Exempt, func(network string) bool { return network == policy.Shared })
	return rule, len(byAddress) > 0
}

// UnansweredBudget returns the limit on the different passwords that strangers may try on an account without an answer. It admits
// as many in a day as the scene's rules admit failures. In a scene that locks no account it is not in force.
func UnansweredBudget(scene policy.Scene) (budget policy.Rule, isInForce bool) {
	home := homeOf(scene.Rules)
	daily := mostInADay(refusingBy(scene, home...))
	limit := min(max(daily, 1), unansweredAtOnce)
	window := max(time.Second, (day / time.Duration(max(daily, 1)) * time.Duration(limit)).Round(time.Second))
	return policy.Rule{Name: "_unanswered", By: home, Algorithm: policy.Sliding, Limit: limit, Window: window}, daily > 0
}

// refusingBy returns the rules that refuse by just those names, whatever the request.
func refusingBy(scene policy.Scene, by ...string) []policy.Rule {
	return slices.DeleteFunc(slices.Clone(scene.Rules), func(r policy.Rule) bool {
		denies := cmp.Or(r.Action, policy.ActionDeny) == policy.ActionDeny && !r.Shadow
		return !denies || !slices.Equal(r.By, by) || r.Match != nil || r.Distinct != ""
	})
}

// mostInADay is about what the tightest of the rules admits, or zero without any.
func mostInADay(rules []policy.Rule) (most int) {
	for _, rule := range rules {
		period := cmp.Or(rule.Window, day)
		if len(rule.Ban) > 0 { // a ban clears the count
			period = min(period, rule.Ban[len(rule.Ban)-1])
		}
		periods := (day + period - time.Nanosecond) / period
		admitted := rule.Limit * int(periods)
		most = min(admitted, cmp.Or(most, admitted))
	}
	return most
}
