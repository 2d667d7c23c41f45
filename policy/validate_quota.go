package policy

import (
	"fmt"
	"slices"
	"time"
)

const (
	maxCosts = 256
	// maxInFlight is how many places one key holds.
	maxInFlight = 1000
)

func (c *checker) table(key, name string, a Attribute) {
	if a.From == "" && a.Table == "" {
		return
	}
	c.reject(a.Table == "", key+".table", "it is missing", "name a CSV file with the columns "+a.From+" and "+name)
	if a.From == "" {
		c.add(key+".from", "it is missing", "name the attribute to look up, such as from: api_key")
		return
	}
	c.valueName(key+".from", a.From)
	isBuiltIn := slices.Contains([]string{ByIP, BySubnet, ByPath, ByScene}, a.From)
	c.reject(isBuiltIn || c.policy.Attributes[a.From].From != "", key+".from", a.From+" cannot be looked up", "name the account, or an attribute that has no table itself")
}

func (c *checker) charges(key string, s Scene) {
	oneOf(c, key+".charge", s.Charge, ChargeAll, ChargeAllowed)
	if s.Count != Requests {
		c.reject(s.Charge != "", key+".charge", "only requests are charged", "remove it, or use count: requests")
		c.reject(len(s.Costs) > 0, key+".costs", "only requests have a cost", "remove it, or use count: requests")
	}
	countsDistinct := slices.ContainsFunc(s.Rules, func(r Rule) bool { return r.Distinct != "" })
	c.reject(s.Charge == ChargeAllowed && countsDistinct, key+".charge", "a distinct value cannot be given back", "move the rule with distinct to a scene of its own")
	c.reject(len(s.Costs) > maxCosts, key+".costs", "there are too many", fmt.Sprintf("use at most %d", maxCosts))
	for i, cost := range s.Costs {
		c.match(item(key+".costs", i)+".match", &cost.Match, s.Count)
		c.number(item(key+".costs", i)+".cost", cost.Cost, 1, maxLimit)
	}
}

// window checks whatever a rule counts its events over.
func (c *checker) window(key string, r Rule, s Scene) {
	c.reject(r.TimeZone != "" && r.Calendar == "", key+".time_zone", "only a calendar has a time zone", "add calendar: month, or remove it")
	switch {
	case s.Count == Concurrent:
		hasMore := r.Window != 0 || r.Calendar != "" || r.Algorithm != "" || r.Distinct != "" || len(r.Ban) > 0 || r.Action != "" && r.Action != ActionDeny
		c.reject(hasMore, key, "a rule of a concurrent scene only limits what is in flight", "remove window, calendar, algorithm, distinct, ban and action")
	case r.Calendar != "":
		c.calendar(key, r, s)
	default:
		c.reject(r.Window == 0, key+".window", "it is missing or zero", "say how long events are counted, such as window: 15m")
		c.optionalDuration(key+".window", r.Window, maxWindow)
	}
}

func (c *checker) calendar(key string, r Rule, s Scene) {
	oneOf(c, key+".calendar", r.Calendar, Day, Month)
	c.reject(s.Count != Requests, key+".calendar", "only requests have a quota", "use a window, or count: requests")
	c.reject(r.Window != 0, key+".window", "calendar already says how long events are counted", "keep one of the two")
	c.reject(r.Algorithm != "" && r.Algorithm != Fixed, key+".algorithm", "a calendar's window is fixed", "remove it")
	c.reject(len(r.Ban) > 0, key+".ban", "a ban would set the quota back to zero", "remove it")
	_, err := time.LoadLocation(r.TimeZone)
	isEachNodesOwn := r.TimeZone == "Local"
	c.reject(err != nil || isEachNodesOwn, key+".time_zone", fmt.Sprintf("%.60q is not a known time zone", r.TimeZone), "write one such as UTC or Europe/Berlin")
}

func (c *checker) limitBy(key string, r Rule, s Scene) {
	for _, name := range sortedKeys(r.LimitBy) {
		nameKey := key + "." + name
		c.valueName(nameKey, name)
		c.reject(slices.Contains([]string{ByIP, BySubnet, ByPath, ByScene}, name), nameKey, name+" is not an attribute", "use limit_for for addresses, and a rule with a match for paths")
		c.reject(len(r.LimitBy[name]) == 0, nameKey, "it lists no value", "write one such as {pro: 1000}")
		for _, value := range sortedKeys(r.LimitBy[name]) {
			c.limit(nameKey+"."+value, r.LimitBy[name][value], r, s)
		}
	}
}
