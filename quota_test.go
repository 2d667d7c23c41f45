package iplock_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/redisstore"
)

func withKey(key, plan string) iplock.Request {
	req := from(home)
	req.Attrs = map[string]string{"api_key": key, "plan": plan}
	return req
}

// usage is each rule's, as in "minute 1/5 month 1/100".
func (s site) usage(scene string, req iplock.Request) string {
	s.t.Helper()
	usage, err := s.Usage(s.t.Context(), scene, req)
	expect.NoError(s.t, err)
	var words []string
	for _, u := range usage {
		words = append(words, fmt.Sprintf("%s %d/%d", u.Rule, u.Used, u.Limit))
		expect.Equal(s.t, "remaining", u.Remaining, max(0, u.Limit-u.Used))
	}
	return strings.Join(words, " ")
}

func (s site) spend(times int, req iplock.Request) (allowed int) {
	for range times {
		if s.check("api", req).Allowed() {
			allowed++
		}
	}
	return allowed
}

func charged(rules string) string {
	return strings.Replace(api(rules), "rules:", "charge: allowed, rules:", 1)
}

func saveFile(t testing.TB, path, text string) string {
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAChangeOfPlanAppliesAtOnceAndKeepsTheCount(t *testing.T) {
	for _, window := range []string{"calendar: month", "window: 1h", "window: 1h, algorithm: sliding", "window: 1d, algorithm: bucket"} {
		onBothStores(t, api("{name: n, by: [api_key], limit: 3, limit_by: {plan: {pro: 5, trial: 1}}, "+window+"}"), func(a, b site) {
			expect.Equal(t, window+": without a plan", a.spend(9, withKey("k", "")), 3)
			expect.Equal(t, window+": after an upgrade", b.spend(9, withKey("k", "pro")), 2)
			expect.Equal(t, window+": after a downgrade", a.spend(9, withKey("k", "unknown")), 0)
			expect.Equal(t, window+": a lower limit", a.spend(9, withKey("other", "trial")), 1)
		})
	}
}

func TestATableGivesEachKeyItsPlanAndIsFollowed(t *testing.T) {
	path := saveFile(t, filepath.Join(t.TempDir(), "plans.csv"), "api_key,plan\npaid,Pro\n")
	text := api("{name: n, by: [api_key], window: 1d, limit: 2, limit_by: {plan: {pro: 5}}}") + "attributes: {plan: {from: api_key, table: " + path + "}}"
	onFakeClock(t, text, func(s site) {
		expect.Equal(t, "a listed key", s.spend(9, withKey("paid", "")), 5)
		expect.Equal(t, "another", s.spend(9, withKey("new", "")), 2)
		saveFile(t, path, "api_key,plan\nnew,pro\n")
		time.Sleep(time.Second)
		expect.Equal(t, "once it is listed", s.spend(9, withKey("new", "")), 3)
		expect.Equal(t, "one that is gone", s.usage("api", withKey("paid", "")), "n 5/2")
		expect.Equal(t, "the caller's word", s.usage("api", withKey("paid", "pro")), "n 5/5")
		saveFile(t, path, "")
		time.Sleep(time.Second)
		expect.Equal(t, "after a bad file", s.usage("api", withKey("new", "")), "n 5/5")
	})
}

func TestEachPlanGetsExactlyItsLimitAndPaysForExactlyThat(t *testing.T) {
	text := charged(`{name: month, by: [api_key], calendar: month, limit: 100, limit_by: {plan: {pro: 1000}}},
		{name: hour, by: [api_key], window: 1h, limit: 300}`)
	test := func(a, b site) {
		for plan, want := range map[string]string{"free": "100: hour 100/300 month 100/100", "pro": "300: hour 300/300 month 300/1000"} {
			var allowed atomic.Int64
			expect.Together(64, func(caller int) bool {
				allowed.Add(int64([]site{a, b}[caller%2].spend(10, withKey(plan, plan))))
				return true
			})
			expect.Equal(t, plan, fmt.Sprint(allowed.Load(), ": ", b.usage("api", withKey(plan, plan))), want)
		}
	}
	onBothStores(t, text, test)
	cluster := testserver.StartCluster(t)
	test(newSite(t, text, onRedis(t, cluster.URL())), newSite(t, text, onRedis(t, cluster.URL())))
}

func TestARefusedRequestSpendsNothing(t *testing.T) {
	const earlier = `{name: fixed, by: [ip], window: 1h, limit: 9}, {name: log, by: [ip], window: 1h, limit: 9, algorithm: sliding},
		{name: bucket, by: [ip], window: 1d, limit: 9, algorithm: bucket}, `
	for _, last := range []string{"", ", action: challenge", ", ban: [1h]"} {
		onBothStores(t, charged(earlier+"{name: key, by: [api_key], window: 2d, limit: 4"+last+"}"), func(a, b site) {
			req := withKey("k", "")
			req.Cost = 2
			expect.Equal(t, "allowed"+last, a.spend(6, req), 2)
			expect.Equal(t, "usage"+last, b.usage("api", from(home)), "fixed 4/9 log 4/9 bucket 4/9")
		})
	}
	onBothStores(t, api("{name: month, by: [ip], calendar: month, limit: 9}, {name: hour, by: [ip], window: 1h, limit: 1}"), func(a, b site) {
		a.spend(3, from(home))
		expect.Equal(t, "without charge: allowed", b.usage("api", from(home)), "month 3/9 hour 1/1")
	})
}

func TestInAnOutageARefusalSpendsNothingAndTheUsageIsUnknown(t *testing.T) {
	redis := testserver.StartRedis(t)
	s := newSite(t, charged("{name: ip, by: [ip], window: 1h, limit: 2}, {name: key, by: [api_key], calendar: month, limit: 1}"),
		onRedis(t, redis.URL(), redisstore.WithTimeout(100*time.Millisecond)))
	redis.Kill()
	expect.Equal(t, "one key", s.spend(9, withKey("a", "")), 2)
	expect.Equal(t, "another from the same address", s.spend(9, withKey("b", "")), 2)
	_, err := s.Usage(t.Context(), "api", withKey("a", ""))
	expect.Equal(t, fmt.Sprint(err), errors.Is(err, iplock.ErrUnavailable), true)
}

func TestCostsByRoute(t *testing.T) {
	text := `scenes: {api: {count: requests, rules: [{name: n, by: [ip], window: 1h, limit: 100}],
		costs: [{match: {methods: [POST]}, cost: 2}, {match: {paths: [/export]}, cost: 10}]}}`
	onBothStores(t, text, func(a, _ site) {
		left := 100
		for _, c := range []struct {
			method, path string
			given, want  int
		}{{"", "", 0, 1}, {"GET", "/a", 0, 1}, {"POST", "/a", 0, 2}, {"POST", "//EXPORT/", 0, 10}, {"GET", "/export", 1, 1}} {
			req := at(c.path, home)
			req.Method = c.method
			req.Cost = c.given
			left -= c.want
			expect.Equal(t, fmt.Sprint(c), a.check("api", req).Remaining, left)
		}
	})
}

func TestAQuotaEndsWithItsDayOrMonth(t *testing.T) {
	for _, c := range []struct{ calendar, zone, now, end string }{
		{"month", "UTC", "2030-01-31T23:59:59Z", "2030-02-01T00:00:00Z"},
		{"month", "UTC", "2030-12-01T00:00:00Z", "2031-01-01T00:00:00Z"},
		{"month", "UTC", "2028-02-28T12:00:00Z", "2028-03-01T00:00:00Z"},
		{"day", "UTC", "2028-02-28T12:00:00Z", "2028-02-29T00:00:00Z"},
		{"month", "Asia/Kathmandu", "2030-01-31T18:15:00Z", "2030-02-28T18:15:00Z"},
		{"month", "Europe/Berlin", "2023-09-30T22:00:00Z", "2023-10-31T23:00:00Z"},   // 31 days and an hour
		{"day", "Europe/Berlin", "2023-03-25T23:00:00Z", "2023-03-26T22:00:00Z"},     // 23 hours
		{"day", "Europe/Berlin", "2023-10-28T22:00:00Z", "2023-10-29T23:00:00Z"},     // 25 hours
		{"day", "America/Sao_Paulo", "2018-11-03T15:00:00Z", "2018-11-04T03:00:00Z"}, // no midnight
		{"day", "America/Havana", "2023-11-04T16:00:00Z", "2023-11-05T04:00:00Z"},    // two midnights
	} {
		now, _ := time.Parse(time.RFC3339, c.now)
		end, _ := time.Parse(time.RFC3339, c.end)
		t.Run(c.zone+" "+c.now, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(now))
				s := newCore(t, api(fmt.Sprintf("{name: n, by: [ip], limit: 1, calendar: %s, time_zone: %s}", c.calendar, c.zone)))
				expect.Equal(t, "reset", s.check().Reset, end.Sub(now))
				expect.Equal(t, "retry_after", s.check().RetryAfter, end.Sub(now))
				time.Sleep(end.Sub(now) - time.Millisecond)
				expect.Equal(t, "retry_after at the last moment", s.check().RetryAfter, time.Second)
				time.Sleep(time.Millisecond)
				expect.Equal(t, "allowed at the start of the next", s.check().Allowed(), true)
				expect.Equal(t, "allowed again", s.check().Allowed(), false)
			})
		})
	}
}

// core is an engine without background work, under which a fake clock can jump by a month.
type core struct {
	*node.Core
	t *testing.T
}

func newCore(t *testing.T, text string) core {
	c, err := node.NewCore(parse(t, text), node.Config{})
	expect.NoError(t, err)
	return core{c, t}
}

func (c core) check() *decision.Decision {
	var d decision.Decision
	expect.NoError(c.t, c.Engine.Check(c.t.Context(), "api", &decision.Request{IP: from(home).IP}, &d))
	return &d
}

func TestRetryAfterLeavesOutARuleThatWasRefunded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(24*time.Hour - 5*time.Second)
		s := newSite(t, charged("{name: day, by: [ip], calendar: day, limit: 1}, {name: minute, by: [ip], window: 1m, limit: 2}"))
		s.allowed(s.check("api", from(home)))
		s.waits(s.check("api", from(home)), 5*time.Second)
		time.Sleep(5 * time.Second)
		s.allowed(s.check("api", from(home)))
	})
}

func TestAQuotaIsAnnouncedOnceAt80AndOnceAt100Percent(t *testing.T) {
	text := charged("{name: month, by: [customer], calendar: month, limit: 50, limit_by: {plan: {pro: 100}}}")
	redis := testserver.StartRedis(t)
	var mu sync.Mutex
	var heard []string
	hook := iplock.WithHook(func(e iplock.Event) {
		mu.Lock()
		defer mu.Unlock()
		heard = append(heard, fmt.Sprintf("%s %s %d%% of %d", e.Kind, e.Subject, e.Percent, e.Count))
	})
	nodes := []site{newSite(t, text, hook, onRedis(t, redis.URL())), newSite(t, text, hook, onRedis(t, redis.URL()))}
	req := from(home)
	req.Attrs = map[string]string{"customer": "low"}
	nodes[0].spend(39, req)
	for _, plan := range []string{"free", "pro"} {
		req.Attrs = map[string]string{"customer": "acme", "plan": plan}
		expect.Together(64, func(caller int) bool { return nodes[caller%2].spend(2, req) > 0 })
	}
	for _, n := range nodes {
		expect.NoError(t, n.Close())
	}
	slices.Sort(heard)
	expect.Equal(t, "events", strings.Join(heard, "; "),
		"quota customer:acme 100% of 100; quota customer:acme 100% of 50; quota customer:acme 80% of 100; quota customer:acme 80% of 50")
}

func TestUsageCountsNothingAndKnowsEachRouteOfTheScene(t *testing.T) {
	text := api(`{name: writes, by: [api_key], match: {methods: [POST]}, window: 1h, limit: 5},
		{name: trial, by: [api_key], window: 1h, limit: 1, shadow: true}, {name: phone, by: [phone], window: 1h, limit: 1}`)
	onBothStores(t, text, func(a, b site) {
		post := withKey("k", "")
		post.Method = "POST"
		a.spend(2, post)
		for range 2 {
			expect.Equal(t, "usage", b.usage("api", withKey("k", "")), "writes 2/5")
		}
		_, err := a.Usage(t.Context(), "nothing", post)
		expect.Equal(t, "an unknown scene is a mistake", errors.Is(err, iplock.ErrInvalid), true)
	})
}
