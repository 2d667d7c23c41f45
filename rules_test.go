package iplock_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func TestTheLadderClimbsAndIsForgotten(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		for _, step := range []struct{ ban, pause time.Duration }{
			{10 * time.Minute, 0}, {time.Hour, 0}, {24 * time.Hour, 23 * time.Hour}, {24 * time.Hour, 24 * time.Hour}, {10 * time.Minute, 0},
		} {
			s.fail(10, from(home))
			s.waits(s.probe(from(home)), step.ban)
			s.clock.Pass(step.ban + step.pause)
		}
	})
}

func TestAttributesAndCombinations(t *testing.T) {
	text := "attributes: {phone: {normalize: digits}}\n" + api("{name: pair, by: [phone, app], limit: 1, window: 1h}")
	onFakeClock(t, text, func(s site) {
		with := func(phone, app string) iplock.Decision {
			req := from(home)
			req.Attrs = map[string]string{"phone": phone, "app": app}
			return s.check("api", req)
		}
		s.allowed(with("+1 555 0100", "a"))
		s.refused(with("1-555-0100", "a"), iplock.ReasonLimit, "pair")
		s.allowed(with("15550100", "A"))
		for range 2 {
			s.allowed(with("", "a"))
		}
	})
}

func TestCost(t *testing.T) {
	onBothStores(t, api("{name: r, by: [ip], limit: 10, window: 1h}"), func(s, _ site) {
		req := from(home)
		req.Cost = 6
		expect.Equal(s.t, "remaining", s.check("api", req).Remaining, 4)
		s.refused(s.check("api", req), iplock.ReasonLimit, "r")
		req.Cost = 4
		s.allowed(s.check("api", req))
	})
}

func TestMatchingInTheBuiltInAPI(t *testing.T) {
	s := newSite(t, "")
	for _, tc := range []struct {
		method, path string
		limit        int
	}{{"GET", "/api/a", 100}, {"post", "//API/a", 30}, {"", "", 100}, {"GET", "/about", 0}} {
		req := at(tc.path, home)
		req.Method = tc.method
		expect.Equal(t, tc.method+" "+tc.path, s.check("api", req).Limit, tc.limit)
	}
}

const listed = `
lists: {allow: [192.0.2.0/28], deny: [192.0.2.0/24, 198.51.100.66]}
networks: {office: [198.51.100.128/25], lab: [198.51.100.200], vpn: [198.51.100.66, 198.51.100.67]}
scenes:
  login:
    count: failures
    rules:
      - {name: ip, by: [ip], limit: 1, window: 1h, limit_for: {office: 3, lab: 2}, exempt: [vpn]}
      - {name: account, by: [account], limit: 5, window: 1h}
  admin: {count: requests, allow_only: [vpn], rules: [{name: ip, by: [ip], limit: 1, window: 1h}]}
`

func TestPrecedence(t *testing.T) {
	s := newSite(t, listed)
	s.fail(5, as("ann", "192.0.2.1"))
	s.refused(s.probe(as("ann", "192.0.2.1")), iplock.ReasonLimit, "account")
	s.allowed(s.check("admin", from("192.0.2.1")))

	s.refused(s.probe(from("::ffff:192.0.2.99")), iplock.ReasonDenylist, "")
	s.refused(s.check("admin", from("198.51.100.66")), iplock.ReasonDenylist, "")
	s.refused(s.check("admin", from(home)), iplock.ReasonAllowOnly, "")
	s.allowed(s.check("admin", from("198.51.100.67")))
	s.refused(s.check("admin", from("198.51.100.67")), iplock.ReasonLimit, "ip")
}

func TestNetworksGetTheirOwnLimit(t *testing.T) {
	s := newSite(t, listed)
	s.fail(3, from("198.51.100.200"))
	s.refused(s.probe(from("198.51.100.200")), iplock.ReasonLimit, "ip")
	s.fail(20, from("198.51.100.67"))
}

func TestShadowRefusesNothingAndItsBansStayVoid(t *testing.T) {
	enforced := login("{name: r, by: [ip], limit: 2, window: 1h, ban: [1h]}") + "lists: {deny: [" + elsewhere + "]}\n"
	onBothStores(t, enforced+"shadow: true", func(s, _ site) {
		s.fail(5, from(home))
		for ip, reason := range map[string]iplock.Reason{home: iplock.ReasonBanned, elsewhere: iplock.ReasonDenylist} {
			if d := s.probe(from(ip)); !d.Allowed() || !d.Shadowed || d.Reason != reason {
				t.Errorf("got %+v, want a shadowed %s", d, reason)
			}
		}
		s.reload(enforced)
		s.fail(2, from(home))
		s.refused(s.probe(from(home)), iplock.ReasonBanned, "r")
	})
}

func TestAReloadKeepsCountsAndBans(t *testing.T) {
	onFakeClock(t, login("{name: r, by: [ip], limit: 5, window: 1h, ban: [1h]}"), func(s site) {
		s.fail(5, from(home))
		s.fail(3, from(elsewhere))
		s.reload(login("{name: r, by: [ip], limit: 3, window: 1m, ban: [1h]}"))
		s.waits(s.probe(from(home)), time.Hour)
		s.waits(s.probe(from(elsewhere)), time.Minute)
	})
}

func TestReset(t *testing.T) {
	text := login(`{name: ip, by: [ip], limit: 9, window: 1h}, {name: pair, by: [ip, account], limit: 2, window: 1h, ban: [1h]},
  {name: account, by: [account], limit: 2, window: 1h, ban: [1h]}`)
	onBothStores(t, text, func(s, _ site) {
		reset := func(req iplock.Request) { s.must(iplock.Decision{}, s.Reset(t.Context(), "login", req)) }
		s.fail(2, as("ann", home))
		s.refused(s.probe(as("ann", elsewhere)), iplock.ReasonBanned, "account")
		reset(iplock.Request{Account: "ANN"})
		s.allowed(s.probe(as("ann", elsewhere)))
		s.refused(s.probe(as("ann", home)), iplock.ReasonBanned, "pair")
		reset(as("ann", home))
		s.allowed(s.probe(as("ann", home)))
		expect.Equal(s.t, "remaining for the address", s.probe(from(home)).Remaining, 6)
	})
}

func (s site) scan(ip string, pages int) {
	for i := range pages {
		s.observe(at(fmt.Sprint("/page", i), ip), 404)
	}
}

func TestAScannersBanStartsShortAndReachesOnlyTheWeb(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		for i := range 60 {
			s.observe(at(fmt.Sprint("/logo?v=", i), home), 404)
		}
		s.scan(home, 28)
		s.allowed(s.probe(from(home)))
		for _, length := range []time.Duration{10 * time.Minute, time.Hour, 24 * time.Hour} {
			s.scan(home, 30)
			s.waits(s.probe(from(home)), length)
			for _, scene := range []string{"ssh", "mail"} {
				attempt, err := s.Begin(t.Context(), scene, as("ann", home))
				s.allowed(s.must(attempt.Decision, err))
				s.must(attempt.Cancel(t.Context()))
			}
			s.clock.Pass(length)
			s.allowed(s.probe(from(home)))
		}
	})
}

func TestARunningBanNarrowsWithItsRule(t *testing.T) {
	const text = `
scenes:
  scanner: {count: responses, match: {status: [404]}, rules: [{name: r, by: [ip], limit: 1, window: 1h, ban: [1h], ban_scope: all}]}
  login: {count: failures, firewall: {ports: [22]}, rules: [{name: r, by: [ip], limit: 5, window: 1h}]}
`
	s := newSite(t, text)
	s.scan(home, 1)
	s.refused(s.probe(from(home)), iplock.ReasonBanned, "r")
	s.reload(strings.Replace(text, "ban_scope: all", "ban_scope: web", 1))
	s.allowed(s.probe(from(home)))
}

func TestAnSMSNeedsItsPhone(t *testing.T) {
	undemanding := "attributes: {phone: {normalize: digits}}\nscenes: {sms: {count: requests, rules: [{name: r, by: [phone], limit: 1, window: 1h}]}}"
	for _, c := range []struct{ policy, phone string }{{"", ""}, {"", "abc"}, {undemanding, "abc"}} {
		req := from(home)
		req.Attrs = map[string]string{"phone": c.phone}
		_, err := newSite(t, c.policy).Check(t.Context(), "sms", req)
		expect.Equal(t, "it is the caller's mistake", errors.Is(err, iplock.ErrInvalid), true)
		expect.Contains(t, fmt.Sprint(err), "phone: ")
	}
}

func TestOnlyItsOwnNodeSettlesAnAttemptWithoutRedis(t *testing.T) {
	attempt := newSite(t, "").begin(as("ann", home))
	_, err := newSite(t, "").Settle(t.Context(), attempt.Token(), iplock.Success)
	expect.Contains(t, fmt.Sprint(err), "another node began it", "Redis")
}

func TestLoopbackAndProxiesAreNeverBannedEverywhere(t *testing.T) {
	s := newSite(t, `
client_ip: {trusted_proxies: [10.0.0.1]}
scenes:
  api: {count: requests, rules: [{name: r, by: [subnet], limit: 1, window: 1h, ban: [1h], ban_scope: all}]}
  login: {count: failures, rules: [{name: r, by: [ip], limit: 1, window: 1h}]}
`)
	for _, ip := range []string{"127.0.0.1", "::1", "10.0.0.2", "10.0.0.1"} {
		s.check("api", from(ip))
		s.refused(s.check("api", from(ip)), iplock.ReasonBanned, "r")
		expect.Equal(t, ip+" may log in", s.probe(from(ip)).Allowed(), ip != "10.0.0.2")
	}
}

func TestASiteWideBanReachesEveryNodeAndOutlivesAnEmptiedRedis(t *testing.T) {
	server := testserver.StartRedis(t)
	a, b := newSite(t, "", onRedis(t, server.URL())), newSite(t, "", onRedis(t, server.URL()))
	a.scan(home, 30)
	expect.Eventually(t, "the other node refuses", func() bool { return !b.probe(from(home)).Allowed() })
	server.Do("flushall")
	server.Await("1", "exists", "iplock:1:_entries")
	late := newSite(t, "", onRedis(t, server.URL()))
	for _, node := range []site{a, b, late} {
		node.refused(node.probe(from(home)), iplock.ReasonBanned, "probes")
	}
}

func TestEventsCannotBlockADecision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, events := make(chan struct{}), make(chan iplock.Event, 20_000)
		defer close(stuck)
		s := newSite(t, api(`{name: trial, by: [ip, api_key], limit: 1, window: 1h, ban: [1m], shadow: true},
  {name: r, by: [account], limit: 1, window: 1h, ban: [1h]}`),
			iplock.WithHook(func(iplock.Event) { <-stuck }),
			iplock.WithHook(func(iplock.Event) { panic("a bug in the hook") }),
			iplock.WithHook(func(event iplock.Event) { events <- event }))
		for i := range 10_000 {
			req := as(fmt.Sprint("Ann\n", i/2), nth(i/2))
			req.Attrs = map[string]string{"api_key": "hunter2"}
			s.check("api", req)
		}
		would, ban := <-events, <-events
		if would.Kind != iplock.EventWouldBan || !strings.HasPrefix(would.Subject, "198.18.0.0,api_key:#") {
			t.Errorf("got %+v", would)
		}
		if ban.Kind != iplock.EventBan || ban.Subject != "account:ann0" || ban.Level != 1 || time.Until(ban.Until) != time.Hour {
			t.Errorf("got %+v", ban)
		}
	})
}

func TestMistakesAreErrorsAndCountNothing(t *testing.T) {
	s := newSite(t, "attributes: {tenant: {required: true}}\n"+
		api("{name: ip, by: [ip], limit: 5, window: 1h}, {name: tenant, by: [tenant], limit: 3, window: 1h}"))
	ctx, good := t.Context(), from(home)
	good.Attrs = map[string]string{"tenant": "a"}
	costly := good
	costly.Cost = 4
	for want, call := range map[string]func() (iplock.Decision, error){
		"no scene":        func() (iplock.Decision, error) { return s.Check(ctx, "apo", good) },
		"ip: it is":       func() (iplock.Decision, error) { return s.Check(ctx, "api", iplock.Request{}) },
		"tenant: the":     func() (iplock.Decision, error) { return s.Check(ctx, "api", from(home)) },
		"can never fit":   func() (iplock.Decision, error) { return s.Check(ctx, "api", costly) },
		"status: 0":       func() (iplock.Decision, error) { return s.Observe(ctx, good, iplock.Response{}) },
		"attempt: it":     func() (iplock.Decision, error) { return s.Settle(ctx, "a1.AAAAAAAA", iplock.Failure) },
		"account: it":     func() (iplock.Decision, error) { return iplock.Decision{}, s.Reset(ctx, "api", from(home)) },
		"counts requests": func() (iplock.Decision, error) { a, err := s.Begin(ctx, "api", good); return a.Decision, err },
	} {
		if d, err := call(); !errors.Is(err, iplock.ErrInvalid) || !strings.Contains(err.Error(), want) || d.Allowed() {
			t.Errorf("got %+v and %v, want %q", d, err, want)
		}
	}
	good.Attrs["tenant"] = ""
	s.reload(api("{name: ip, by: [ip], limit: 5, window: 1h}"))
	expect.Equal(t, "remaining", s.check("api", good).Remaining, 4)
}

func TestOfTwoSiteBansTheLongerHolds(t *testing.T) {
	const rule = "by: [ip], limit: 1, window: 1m, ban_scope: all"
	onFakeClock(t, `scenes:
  api: {count: requests, rules: [{name: r, by: [ip], limit: 9, window: 1m}]}
  scanner: {count: responses, match: {status: [404]}, rules: [{name: long, ban: [24h], `+rule+`}, {name: short, ban: [1h], `+rule+`}]}`, func(s site) {
		s.observe(from(home), 404)
		s.waits(s.check("api", from(home)), 24*time.Hour)
	})
}
