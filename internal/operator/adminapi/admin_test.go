package adminapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/policyfile"
	"github.com/iplock/iplock/redisstore"
)

const home, elsewhere = "203.0.113.7", "198.51.100.9"

const testPolicy = `
scenes:
  login:
    count: failures
    rules:
      - {name: pair, by: [ip, account], limit: 2, window: 1h, ban: [1h, 24h]}
      - {name: trial, by: [account], limit: 1, window: 1h, ban: [1h], shadow: true}
  api:
    count: requests
    rules:
      - {name: ip, by: [ip], limit: 1, window: 1h, ban: [1h], ban_scope: all}
      - {name: key, by: [api_key], limit: 1, window: 1h, ban: [1h]}
`

type site struct {
	*adminapi.Service
	guard *iplock.Guard
	t     testing.TB
	clock *expect.Clock
}

func newSite(t testing.TB, options ...iplock.Option) site {
	t.Helper()
	p, err := policyfile.Parse([]byte(testPolicy))
	expect.NoError(t, err)
	clock := new(expect.Clock)
	guard, err := iplock.New(p, append([]iplock.Option{iplock.WithClock(clock.Now)}, options...)...)
	expect.NoError(t, err)
	service, err := adminapi.New(guard, adminapi.WithLivePolicy(""), adminapi.WithOperators(
		adminapi.Operator{Name: "v", Token: "viewer", Role: adminapi.RoleViewer},
		adminapi.Operator{Name: "s", Token: "support", Role: adminapi.RoleSupport},
		adminapi.Operator{Name: "a", Token: "admin", Role: adminapi.RoleAdmin}))
	expect.NoError(t, err)
	t.Cleanup(func() { _, _ = service.Close(), guard.Close() })
	return site{service, guard, t, clock}
}

func onRedis(t testing.TB, server *testserver.Redis) iplock.Option {
	store, err := redisstore.Open(server.URL(), redisstore.WithTimeout(10*time.Second))
	expect.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return iplock.WithStore(store)
}

func (s site) fail(times int, account, ip string) (last iplock.Decision) {
	for range times {
		attempt, err := s.guard.Begin(s.t.Context(), "login", iplock.Request{IP: netip.MustParseAddr(ip), Account: account, UserAgent: "curl"})
		expect.NoError(s.t, err)
		last, _ = attempt.Fail(s.t.Context())
	}
	return last
}

func (s site) check(times int, ip, key string) (last iplock.Decision) {
	for range times {
		last, _ = s.guard.Check(s.t.Context(), "api", iplock.Request{IP: netip.MustParseAddr(ip), Attrs: map[string]string{"api_key": key}})
	}
	return last
}

func (s site) status(subject string) adminapi.Status {
	s.t.Helper()
	status, err := s.Status(s.t.Context(), subject)
	expect.NoError(s.t, err)
	return status
}

func (s site) unban(subject string) adminapi.Unbanned {
	s.t.Helper()
	done, err := s.Unban(s.t.Context(), adminapi.Unban{Subject: subject})
	expect.NoError(s.t, err)
	return done
}

func (s site) add(c adminapi.Change) {
	s.t.Helper()
	_, err := s.Add(s.t.Context(), c)
	expect.NoError(s.t, err)
}

// bans returns the subjects on every page.
func (s site) bans(q adminapi.BanQuery) (subjects []string) {
	for more := true; more; more = q.Cursor != "" {
		page, err := s.Bans(s.t.Context(), q)
		expect.NoError(s.t, err)
		for _, ban := range page.Bans {
			subjects = append(subjects, ban.Subject)
		}
		q.Cursor = page.Next
	}
	return subjects
}

func TestLookingUpAndLifting(t *testing.T) {
	for name, options := range map[string][]iplock.Option{"memory": nil, "redis": {onRedis(t, testserver.StartRedis(t))}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, options...)
			const printed = "account:lee%2C%20jos%C3%A9"
			s.fail(2, "Lee, José", "2001:db8::1")
			s.check(2, home, "")
			s.check(1, "192.0.2.1", "s3cret")
			s.check(1, "192.0.2.2", "s3cret")
			s.add(adminapi.Change{Effect: adminapi.EffectBan, Subject: "account:bob"})
			expect.Eventually(t, "all are listed", func() bool {
				return len(s.bans(adminapi.BanQuery{Limit: 1})) == 4 && len(s.bans(adminapi.BanQuery{Shadow: true})) == 1 && len(s.status(printed).Events) == 2
			})
			for search, want := range map[string]string{"JOSÉ": "2001:db8::/64," + printed, "203.0.113.0/24": home, "account:bo": "account:bob", "nobody": ""} {
				expect.Equal(t, search, strings.Join(s.bans(adminapi.BanQuery{Search: search}), " "), want)
			}
			for _, typed := range append(s.bans(adminapi.BanQuery{}), "account: LEE, josé", printed, "2001:db8::9", "api_key:s3cret", "203.0.113.0/24") {
				status := s.status(typed)
				expect.Equal(t, typed+" is refused", status.Refused, true)
				expect.Equal(t, "a secret is shown", strings.Contains(fmt.Sprint(status), "s3cret"), false)
			}
			expect.Contains(t, fmt.Sprintf("%+v", s.status(printed).Events), "Rule:pair Count:2 Level:1", "IP:2001:db8::1 UserAgent:427e4b79b1f0")

			expect.Equal(t, "unbanned", s.unban("203.0.113.0/24"), adminapi.Unbanned{Subject: "203.0.113.0/24", Lifted: 1,
				Message: "Ended 1 refusal. Nothing refuses 203.0.113.0/24 now."})
			expect.Equal(t, "allowed", s.check(1, home, "").Allowed(), true)
			s.unban(printed)
			expect.Equal(t, "the next ban, at the first step again", s.fail(2, "lee, josé", "2001:db8::1").RetryAfter, time.Hour)
		})
	}
}

func TestTheIndexOfBansIsCheckedAndRepaired(t *testing.T) {
	server := testserver.StartRedis(t)
	s := newSite(t, onRedis(t, server))
	s.fail(2, "ann", home)
	s.fail(2, "bob", home)
	server.Await("2", "zcard", "iplock:1:_bans")
	server.Do("del", "iplock:2:login:ip+account:"+home+",ann")
	server.Do("zrem", "iplock:1:_bans", "login:pair:"+home+",bob")
	expect.Equal(t, "bans listed", len(s.bans(adminapi.BanQuery{})), 0)
	expect.Equal(t, "bans in the index", server.Do("zcard", "iplock:1:_bans"), "0")
	newSite(t, onRedis(t, server)).fail(1, "bob", home)
	server.Await("bob", "zrange", "iplock:1:_bans", "0", "-1")
}

// A node replaces its own entry by the store's copy when it next reads the store.
func TestASiteWideBanIsListedWhileItIsReplaced(t *testing.T) {
	s := newSite(t)
	s.check(2, home, "")
	set := node.Of(s.guard).Entries
	ban := *set.All()[0]
	var done atomic.Bool
	var replacer sync.WaitGroup
	replacer.Go(func() {
		for !done.Load() {
			set.Publish(ban)
		}
	})
	defer replacer.Wait()
	defer done.Store(true)
	for range 300 {
		if listed := s.bans(adminapi.BanQuery{}); len(listed) != 1 {
			t.Fatalf("the bans are %v", listed)
		}
	}
}

func TestEntriesHoldForTheirTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, hour := newSite(t), adminapi.Duration(time.Hour)
		s.add(adminapi.Change{Effect: adminapi.EffectAllow, Subject: home})
		s.add(adminapi.Change{Effect: adminapi.EffectBan, Subject: "account:ANN", For: hour})
		s.add(adminapi.Change{Effect: adminapi.EffectLimit, Subject: "api_key:k", For: hour, Scene: "api", Limit: 3})
		refused := s.fail(1, "ann", home)
		expect.Equal(t, "wait, even from an allowed address", refused.RetryAfter, time.Hour)
		expect.Contains(t, fmt.Sprint(s.status(refused.Reference()).Entries), "account:ann")
		expect.Equal(t, "the third call", s.check(3, home, "k").Allowed(), true)
		expect.Equal(t, "another key's limit", s.check(1, home, "other").Limit, 1)
		time.Sleep(time.Hour)
		expect.Equal(t, "allowed", s.fail(1, "ann", home).Allowed(), true)
		expect.Equal(t, "limit", s.check(1, home, "k").Limit, 1)
	})
}

func TestStatusAgreesWithAPolicyInShadowMode(t *testing.T) {
	s := newSite(t)
	_, err := s.Apply(t.Context(), adminapi.Edit{Text: testPolicy + "shadow: true"})
	expect.NoError(t, err)
	s.add(adminapi.Change{Effect: adminapi.EffectBan, Subject: home})
	expect.Eventually(t, "it is allowed", func() bool { return s.check(1, home, "").Allowed() })
	expect.Equal(t, "refused", s.status(home).Refused, false)
}

func TestMistakesAreNamed(t *testing.T) {
	s, hour := newSite(t), adminapi.Duration(time.Hour)
	for want, change := range map[string]adminapi.Change{
		"is not an address":   {Effect: adminapi.EffectBan, Subject: "203.0.113.999"},
		`nothing called "ac"`: {Effect: adminapi.EffectBan, Subject: "ac:ann"},
		"has no value":        {Effect: adminapi.EffectBan, Subject: "account: "},
		"is everyone":         {Effect: adminapi.EffectDeny, Subject: "0.0.0.0/0"},
		"is for addresses":    {Effect: adminapi.EffectAllow, Subject: "account:ann"},
		"is not one of":       {Effect: "site_ban", Subject: home},
		"needs an end":        {Effect: adminapi.EffectLimit, Subject: home, Scene: "api", Limit: 5},
		"no higher":           {Effect: adminapi.EffectLimit, Subject: home, Scene: "api", Limit: 1, For: hour},
		"no such rule":        {Effect: adminapi.EffectLimit, Subject: home, Scene: "api", Rule: "key", Limit: 5, For: hour},
	} {
		_, err := s.Add(t.Context(), change)
		expect.Contains(t, fmt.Sprint(err), want)
		expect.Equal(t, "it is ErrInvalid", errors.Is(err, iplock.ErrInvalid), true)
	}
}

func TestAListSurvivesExportAndImport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := newSite(t), newSite(t)
		from.add(adminapi.Change{Effect: adminapi.EffectDeny, Subject: "192.0.2.0/24", For: adminapi.Duration(time.Hour), Reason: "a\n" + elsewhere})
		from.add(adminapi.Change{Effect: adminapi.EffectDeny, Subject: "2001:db8::1"})
		text, err := from.Export(t.Context(), adminapi.EffectDeny)
		expect.NoError(t, err)
		expect.Equal(t, "export", text, "192.0.2.0/24 # until=2000-01-01T01:00:00Z a "+elsewhere+"\n2001:db8::1\n")
		done, err := to.Import(t.Context(), adminapi.Import{Effect: adminapi.EffectDeny, Text: text + "junk\n"})
		expect.NoError(t, err)
		expect.Contains(t, fmt.Sprintf("%+v", done), "Added:2", "line 3")
		again, _ := to.Export(t.Context(), adminapi.EffectDeny)
		expect.Equal(t, "export of the import", again, text)
	})
}

func TestOfSimultaneousEditsOneWins(t *testing.T) {
	server := testserver.StartRedis(t)
	nodes := []site{newSite(t, onRedis(t, server)), newSite(t, onRedis(t, server))}
	expect.Equal(t, "edits applied", expect.Together(8, func(i int) bool {
		_, err := nodes[i%2].Apply(t.Context(), adminapi.Edit{Text: fmt.Sprint(testPolicy, "# ", i)})
		expect.Equal(t, fmt.Sprint("expected: ", err), err == nil || errors.Is(err, adminapi.ErrConflict), true)
		return err == nil
	}), 1)
}

func TestANodeThatCannotUseThePolicySaysSo(t *testing.T) {
	server, list := testserver.StartRedis(t), filepath.Join(t.TempDir(), "deny.txt")
	expect.NoError(t, os.WriteFile(list, []byte(home), 0o600))
	first := newSite(t, onRedis(t, server))
	_, err := first.Apply(t.Context(), adminapi.Edit{Text: testPolicy + "lists: {deny_files: [" + list + "]}"})
	expect.NoError(t, err)
	expect.NoError(t, os.Remove(list))

	inForce, _ := first.Policy(t.Context())
	expect.Equal(t, "the problem where it is in force", inForce.Problem, "")
	unusable, _ := newSite(t, onRedis(t, server)).Policy(t.Context())
	expect.Contains(t, unusable.Problem, "version 1 cannot be used", list)
}

func TestTheOverviewAddsUpTheNodes(t *testing.T) {
	server := testserver.StartRedis(t)
	a, b := newSite(t, onRedis(t, server)), newSite(t, onRedis(t, server))
	a.check(3, home, "")
	b.check(2, home, "")
	var o adminapi.Overview
	expect.Eventually(t, "both have reported their refusals", func() bool {
		o, _ = a.Overview(t.Context())
		return o.Hours[22].Refused+o.Hours[23].Refused >= 4
	})
	expect.Equal(t, "nodes", len(o.Nodes), 2)
	expect.Equal(t, "refused", o.Hours[22].Refused+o.Hours[23].Refused, 4)
	expect.Equal(t, "offenders", fmt.Sprint(o.Offenders), "[{"+home+" 4}]")
}

func TestRolesAndGuessing(t *testing.T) {
	handler := http.StripPrefix("/iplock", newSite(t).Handler())
	status := func(token, method, path, body string, header ...string) int {
		r, w := httptest.NewRequest(method, "/iplock"+path, strings.NewReader(body)), httptest.NewRecorder()
		if r.Header.Set("Authorization", "Bearer "+token); header != nil {
			r.Header.Set(header[0], header[1])
		}
		handler.ServeHTTP(w, r)
		return w.Code
	}
	const subject, ban = `{"subject":"192.0.2.9"}`, `{"subject":"192.0.2.9","effect":"ban","for":"1d"}`
	for token, want := range map[string]string{"": "401 401 401", "viewer": "200 403 403", "support": "200 200 403", "admin": "200 200 200"} {
		expect.Equal(t, token, fmt.Sprint(status(token, "GET", "/v1/bans", ""), status(token, "POST", "/v1/unban", subject), status(token, "POST", "/v1/entries", ban)), want)
	}
	expect.Equal(t, "the console and the description", fmt.Sprint(status("", "GET", "/", ""), status("", "GET", "/openapi.json", "")), "200 200")
	expect.Equal(t, "from another site", status("admin", "POST", "/v1/unban", subject, "Sec-Fetch-Site", "cross-site"), 403)
	expect.Equal(t, "guesses checked", expect.Together(50, func(i int) bool { return status(fmt.Sprint("guess", i), "GET", "/v1/bans", "") == 401 }), 10)
	expect.Equal(t, "the right token, now", status("admin", "GET", "/v1/bans", ""), 429)
}

// BenchmarkBansPage lists bans among a million subjects, of which 100,000 are banned.
func BenchmarkBansPage(b *testing.B) {
	for name, option := range map[string]iplock.Option{"memory": iplock.WithMaxSubjects(1_500_000), "redis": onRedis(b, testserver.StartRedis(b))} {
		s := newSite(b, option)
		s.add(adminapi.Change{Effect: adminapi.EffectAllow, Subject: home})
		expect.Together(50, func(caller int) bool {
			for i := caller; i < 1_000_000; i += 50 {
				s.check(1+max(0, 1-i%10), home, fmt.Sprint("key", i))
			}
			return true
		})
		expect.Within(b, time.Minute, "the bans are indexed", func() bool { o, _ := s.Overview(b.Context()); return o.Bans == 100_000 })
		for filter, search := range map[string]string{"first": "", "no match": "nobody"} {
			b.Run(name+"/"+filter, func(b *testing.B) {
				for b.Loop() {
					_, err := s.Bans(b.Context(), adminapi.BanQuery{Search: search})
					expect.NoError(b, err)
				}
			})
		}
	}
}
