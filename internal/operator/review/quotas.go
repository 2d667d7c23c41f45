package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
)

func isFromClient(a policy.Attribute) bool { return a.Header+a.Cookie+a.Query+a.Field != "" }

func isGeo(name string) bool { return name == policy.ByASN || name == policy.ByCountry }

// chosenLimit finds a value that raises the limit and is the client's own word. One that
// the rule counts by is harmless: whoever names it shares its count. A secret cannot be guessed.
func chosenLimit(p policy.Policy, r policy.Rule) string {
	for _, name := range slices.Sorted(maps.Keys(r.LimitBy)) {
		source := cmp.Or(p.Attributes[name].From, name)
		attribute := p.Attributes[source]
		isTyped := isFromClient(attribute) || source == policy.ByAccount
		if isTyped && !slices.Contains(r.By, source) && !plan.IsSecret(source, attribute) {
			return fmt.Sprintf("a client can choose its own limit, since it sends the %s itself: take %s from the caller, or from a table of API keys", source, name)
		}
	}
	return ""
}

// limitWithoutSource finds a value of limit_by that HTTP traffic never has, as after a typing error.
func limitWithoutSource(p policy.Policy, scene policy.Scene, r policy.Rule) string {
	for _, name := range slices.Sorted(maps.Keys(r.LimitBy)) {
		source := cmp.Or(p.Attributes[name].From, name)
		_, declared := p.Attributes[source]
		if scene.Match != nil && !declared && !isGeo(source) && source != policy.ByAccount {
			return fmt.Sprintf("its limit_by never applies to HTTP traffic unless the program supplies %s, which is not under attributes", source)
		}
	}
	return ""
}

func unpayable(scene policy.Scene, r policy.Rule) string {
	lowest := r.Limit
	for _, limits := range r.LimitBy {
		lowest = min(lowest, slices.Min(slices.Collect(maps.Values(limits))))
	}
	for _, cost := range scene.Costs {
		if r.Match == nil && r.Distinct == "" && !r.Trap && r.Burst == 0 && cost.Cost > lowest {
			return fmt.Sprintf("a request that costs %d can never fit its limit of %d, and is an error", cost.Cost, lowest)
		}
	}
	return ""
}

func withoutGeo(p policy.Policy, r policy.Rule) string {
	files := map[string]string{policy.ByASN: p.Geo.ASNFile, policy.ByCountry: p.Geo.CountryFile}
	for _, name := range slices.AppendSeq(append(slices.Clone(r.By), r.Distinct), maps.Keys(r.LimitBy)) {
		if _, declared := p.Attributes[name]; isGeo(name) && !declared && files[name] == "" {
			return fmt.Sprintf("no address has a known %s unless the caller passes it: add geo.%[1]s_file", name)
		}
	}
	return ""
}
