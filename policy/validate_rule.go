package policy

import (
	"cmp"
	"fmt"
	"slices"
)

const (
	maxLimit = 1_000_000_000
	// Sliding and distinct rules keep every event, and a script must walk them in under a millisecond.
	maxSlidingLimit  = 5_000
	maxDistinctLimit = 1_000
	maxWindow        = 366 * day
	maxBan           = 3660 * day
	maxBanSteps      = 16
	maxBy            = 8
	// A bucket is counted in token-milliseconds, which must stay exact in a Lua number.
	maxBucketUnits = 1 << 51
)

func (c *checker) rule(key string, r Rule, s Scene) {
	c.name(key+".name", r.Name)
	c.subject(key, r)
	c.match(key+".match", r.Match, s.Count)
	if r.Trap {
		c.trap(key, r, s)
	} else {
		c.counting(key, r, s)
	}
	c.ban(key, r)
	c.offences(key, r, s)
	oneOf(c, key+".action", r.Action, ActionDeny, ActionChallenge, ActionFlag)
	c.reject(r.Action == ActionFlag && len(r.Ban) > 0, key+".action", "a rule that only flags bans nobody", "remove ban")
	c.reject(r.KeepOnSuccess && s.Count != Failures, key+".keep_on_success", "only failures scenes have successes", "remove it")
	c.share(key+".share", r, s)
	c.reject(r.Action == ActionChallenge && r.BanScope.IsSiteWide(), key+".action", "a site-wide ban cannot be a challenge", "remove ban_scope")
	for i, name := range r.Exempt {
		c.network(item(key+".exempt", i), name)
	}
}

// offences checks a rule that counts other scenes' bans. Nobody asks its scene, so only a ban that holds elsewhere has any effect.
func (c *checker) offences(key string, r Rule, s Scene) {
	if s.Count != Bans {
		return
	}
	c.reject(!r.BanScope.IsSiteWide(), key+".ban_scope", "a ban in this scene alone would refuse nothing", "add ban: [1w] and ban_scope: all")
	c.reject(r.Match != nil || s.Match != nil || r.Distinct != "", key, "a ban is no request", "remove match and distinct")
}

func (c *checker) share(key string, r Rule, s Scene) {
	if r.Share == 0 {
		return
	}
	c.reject(!(r.Share > 0 && r.Share <= 1), key, fmt.Sprintf("%v is out of range", r.Share), "use a number above 0 and up to 1, such as 0.5")
	c.reject(s.Count != Failures || !slices.Equal(r.By, []string{ByScene}), key, "it is about all of a scene's logins", "use count: failures and by: [scene]")
	c.reject(r.Distinct != "" || len(r.LimitFor)+len(r.LimitBy) > 0, key, "such a rule counts every failure under one limit", "remove distinct, limit_for and limit_by")
}

func (c *checker) subject(key string, r Rule) {
	c.reject(len(r.By) == 0, key+".by", "it is missing", "say who is counted, such as by: [ip]")
	c.reject(len(r.By) > maxBy, key+".by", "it has too many names", fmt.Sprintf("use at most %d", maxBy))
	for i, name := range r.By {
		c.valueName(item(key+".by", i), name)
		c.reject(slices.Contains(r.By[:i], name), item(key+".by", i), name+" is named twice", "remove one")
	}
	c.reject(len(r.By) > 1 && slices.Contains(r.By, ByScene), key+".by", "scene counts everyone together", "write by: [scene] alone")
	if r.Distinct != "" {
		c.valueName(key+".distinct", r.Distinct)
		c.reject(r.Distinct == ByScene || slices.Contains(r.By, r.Distinct), key+".distinct",
			"a subject has only one "+r.Distinct, "count the values of something that is not in by")
	}
}

func (c *checker) trap(key string, r Rule, s Scene) {
	key += ".trap"
	c.reject(s.Count != Requests, key, "a trap springs on a request", "use count: requests")
	c.reject(!hasPaths(r.Match) && !hasPaths(s.Match), key, "it would ban every visitor", "add match: {paths: [/.env]}")
	c.reject(len(r.Ban) == 0, key, "a trap needs a ban", "add ban: [24h]")
	counts := r.Limit != 0 || r.Window != 0 || r.Burst != 0 || r.Algorithm != "" || r.Distinct != "" || len(r.LimitFor)+len(r.LimitBy) > 0 || r.Calendar != ""
	c.reject(counts, key, "a trap counts nothing", "remove limit, window, calendar, burst, algorithm, distinct, limit_for and limit_by")
}

func hasPaths(m *Match) bool { return m != nil && len(m.Paths) > 0 }

func (c *checker) counting(key string, r Rule, s Scene) {
	oneOf(c, key+".algorithm", r.Algorithm, Fixed, Sliding, Bucket)
	c.reject(r.Limit == 0, key+".limit", "it is missing or zero", "say how many events a window admits, such as limit: 10")
	c.window(key, r, s)
	if r.Limit != 0 {
		c.limit(key+".limit", r.Limit, r, s)
	}
	for _, name := range sortedKeys(r.LimitFor) {
		c.network(key+".limit_for."+name, name)
		c.limit(key+".limit_for."+name, r.LimitFor[name], r, s)
	}
	c.limitBy(key+".limit_by", r, s)
	if r.Algorithm != Bucket {
		c.reject(r.Burst != 0, key+".burst", "only a bucket has a burst", "remove it, or use algorithm: bucket")
		return
	}
	c.reject(s.Count == Failures, key+".algorithm", "a bucket cannot count failures", "use fixed or sliding")
	c.reject(r.Distinct != "", key+".algorithm", "a bucket cannot count distinct values", "use fixed or sliding")
	if r.Burst != 0 {
		c.number(key+".burst", r.Burst, 1, maxLimit)
		refill := float64(r.Burst) / float64(max(r.Limit, 1)) * float64(r.Window)
		c.reject(refill > float64(maxWindow), key+".burst", "the bucket would take over a year to refill", "lower the burst")
	}
}

func (c *checker) limit(key string, limit int, r Rule, s Scene) {
	if s.Count == Concurrent {
		c.number(key, limit, 1, maxInFlight)
		return
	}
	c.number(key, limit, 1, r.MaxLimit())
}

// MaxLimit is the highest limit that the rule's way of counting supports.
func (r Rule) MaxLimit() int {
	switch {
	case r.Distinct != "":
		return maxDistinctLimit
	case r.Algorithm == Sliding:
		return maxSlidingLimit
	case r.Algorithm == Bucket && r.Limit > 0 && r.Window > 0:
		burstPerToken := max(1, float64(cmp.Or(r.Burst, r.Limit))/float64(r.Limit))
		return int(min(maxLimit, maxBucketUnits/float64(max(r.Window.Milliseconds(), 1))/burstPerToken))
	}
	return maxLimit
}

func (c *checker) ban(key string, r Rule) {
	oneOf(c, key+".ban_scope", r.BanScope, BanScene, BanWeb, BanAll)
	c.optionalDuration(key+".forget", r.Forget, maxWindow)
	if r.Review != 0 {
		c.reject(r.Review < 0 || len(r.Ban) == 0 || slices.Max(r.Ban) < r.Review, key+".review", "no ban of the rule is that long", "give the shortest ban to be reviewed, such as 24h")
		c.reject(len(r.By) != 1, key+".review", "only a ban of one address or value can be extended", "count by one name")
	}
	if len(r.Ban) == 0 {
		c.reject(r.Rolling, key+".rolling", "the rule has no ban", "add ban: [10m], or remove it")
		c.reject(r.Forget != 0, key+".forget", "the rule has no ban", "add ban: [10m], or remove it")
		c.reject(r.BanScope.IsSiteWide(), key+".ban_scope", "the rule has no ban", "add ban: [10m], or remove it")
		return
	}
	c.reject(len(r.Ban) > maxBanSteps, key+".ban", "the ladder has too many steps", fmt.Sprintf("use at most %d", maxBanSteps))
	for i, length := range r.Ban {
		if length == Forever {
			c.reject(i < len(r.Ban)-1, item(key+".ban", i), "no ban comes after one that does not end", "make forever the last step")
		} else {
			c.duration(item(key+".ban", i), length, maxBan)
		}
	}
	c.reject(slices.Contains(r.By, ByScene), key+".ban", "a ban by scene would lock everyone out", "remove it")
	if r.BanScope.IsSiteWide() {
		byAddress := len(r.By) == 1 && (r.By[0] == ByIP || r.By[0] == BySubnet)
		c.reject(!byAddress, key+".ban_scope", "only an address can be banned site-wide", "use by: [ip] or by: [subnet]")
		c.reject(r.Rolling, key+".rolling", "a site-wide ban is never rolling", "remove it")
	}
}
