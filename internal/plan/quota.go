package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Cost is a compiled [policy.Cost].
type Cost struct {
	Matcher *match.Matcher
	Cost    int
}

// ValueLimits are a rule's limits for some values of a field.
type ValueLimits struct {
	Field  Field
	Limits map[string]int64 // by the normalised value
}

func (p *Plan) compileCharges(scene *Scene, source policy.Scene) {
	for _, cost := range source.Costs {
		scene.Costs = append(scene.Costs, Cost{match.Compile(&cost.Match), cost.Cost})
	}
	slices.SortFunc(scene.Costs, func(a, b Cost) int { return cmp.Compare(b.Cost, a.Cost) })
	if source.Charge != policy.ChargeAllowed {
		return
	}
	p.HasRefunds = true
	for _, rule := range scene.Rules {
		rule.Refundable = true
	}
	orderForRefunds(scene.Rules)
}

// orderForRefunds puts the refundable rules last, and the longest window last of all. That one then counts a
// request only once every other has admitted it, so it needs no refund, and is exact even if the node dies.
func orderForRefunds(rules []*Rule) {
	rank := func(r *Rule) int64 {
		if r.Refundable {
			return r.Window
		}
		return 0
	}
	slices.SortStableFunc(rules, func(a, b *Rule) int { return cmp.Compare(rank(a), rank(b)) })
}

// CostOf returns what a request spends in the scene, unless the caller says otherwise.
func (s *Scene) CostOf(target *match.Target) int {
	for _, cost := range s.Costs {
		if cost.Matcher.Fits(target) {
			return cost.Cost
		}
	}
	return 1
}

func (p *Plan) compileLimitBy(source policy.Rule) (all []ValueLimits) {
	for _, name := range slices.Sorted(maps.Keys(source.LimitBy)) {
		by := ValueLimits{Field: p.compileField(name), Limits: map[string]int64{}}
		for typed, limit := range source.LimitBy[name] {
			value := string(by.Field.AppendNormalized(nil, typed))
			by.Limits[value] = max(by.Limits[value], int64(limit))
		}
		delete(by.Limits, "") // which stands for no value
		all = append(all, by)
	}
	return all
}

// AppendPeriod ends the key of a calendar rule with its day or month, so that each has a count of its own.
func (r *Rule) AppendPeriod(key []byte, now time.Time) []byte {
	if r.Calendar == nil {
		return key
	}
	return append(append(key, subject.Separator), r.Calendar.At(now).Name...)
}

// EndWithPeriod corrects the times in a calendar rule's result. The store knows only when the key expires, which is later.
func (r *Rule) EndWithPeriod(result *store.Result, now time.Time) {
	if r.Calendar == nil {
		return
	}
	result.Reset = r.Calendar.At(now).End.UnixMilli() - now.UnixMilli()
	if result.Wait > 0 {
		result.Wait = result.Reset
	}
}
