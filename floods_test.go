package iplock_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/testserver"
)

const trapPolicy = `
lists: {allow: ["2001:db8:1:fff1::/64"]}
networks: {office: ["2001:db8:1:fff2::/64"]}
scenes:
  page: {count: requests, rules: [{name: r, by: [ip], limit: 100, window: 1h}]}
  traps: {count: requests, match: {paths: [/.env]}, rules: [{name: r, by: [ip], trap: true, ban: [24h], ban_scope: all, exempt: [office]}]}
  login: {count: failures, rules: [{name: account, by: [account], limit: 1, window: 1h, ban: [30m]}]}
`

func TestAFloodOfBansBecomesABanOfItsRange(t *testing.T) {
	onBothStores(t, trapPolicy, func(a, _ site) {
		service, err := adminapi.New(a.Guard)
		expect.NoError(a.t, err)
		defer service.Close()
		_, err = service.Add(a.t.Context(), adminapi.Change{Effect: adminapi.EffectShared, Subject: "2001:db8:1:fff3::/64"})
		expect.NoError(a.t, err)
		for i := range 2000 {
			a.check("traps", at("/.env", fmt.Sprintf("2001:db8:1:%x::1", i)))
		}
		a.refused(a.check("page", from("2001:db8:1:ffff::1")), iplock.ReasonBanned, "r")
		for _, spared := range []string{"2001:db8:1:fff1::1", "2001:db8:1:fff2::1", "2001:db8:1:fff3::1", "2001:db8:2::1"} {
			a.allowed(a.check("page", from(spared)))
		}
		done, err := service.Unban(a.t.Context(), adminapi.Unban{Subject: "2001:db8:1::/48"})
		expect.NoError(a.t, err)
		expect.Equal(a.t, "bans lifted", done.Lifted, 256+1)
		a.allowed(a.check("page", from("2001:db8:1:ffff::1")))
	})
}

func TestBannedAddressesEvictNoAccountsLock(t *testing.T) {
	s := newSite(t, trapPolicy, iplock.WithMaxSubjects(2000))
	for i := range 20 {
		s.fail(1, as(fmt.Sprint("user", i), home))
	}
	for i := range 20_000 {
		s.check("traps", at("/.env", fmt.Sprintf("2001:db8:%x::1", 2+i)))
	}
	for i := range 20 {
		s.refused(s.probe(as(fmt.Sprint("user", i), home)), iplock.ReasonBanned, "account")
	}
}

func scanner(i int) string { return fmt.Sprintf("3fff:%x:%x::1", i>>16, i&0xffff) }

// flooded is two nodes, 5 ms from Redis. One has just banned many addresses, each in a range of its own.
func flooded(t testing.TB, bans int) (server *testserver.Redis, service *adminapi.Service, other site) {
	t.Helper()
	server = testserver.StartRedis(t)
	url := "redis://" + testserver.Delayed(t, server.Address, 5*time.Millisecond)
	s, other := newSite(t, trapPolicy, onRedis(t, url)), newSite(t, trapPolicy, onRedis(t, url))
	service, err := adminapi.New(s.Guard)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = service.Close() })
	const callers = 500
	expect.Together(callers, func(caller int) bool {
		for i := caller; i < bans; i += callers {
			s.check("traps", at("/.env", scanner(i)))
		}
		return true
	})
	return server, service, other
}

// secondsUntilStored waits until the table of entries holds that many records.
func secondsUntilStored(t testing.TB, server *testserver.Redis, pattern string, records int) float64 {
	t.Helper()
	const count = "local n = 0 for _, f in ipairs(redis.call('HKEYS', KEYS[1])) do if f:find(ARGV[1]) then n = n + 1 end end return n"
	start := time.Now()
	expect.Within(t, time.Minute, "the store has "+pattern, func() bool {
		time.Sleep(100 * time.Millisecond)
		return server.Do("eval", count, "1", "iplock:1:_entries", pattern) == fmt.Sprint(records)
	})
	return time.Since(start).Seconds()
}

func deny(t testing.TB, service *adminapi.Service, addresses int) {
	t.Helper()
	for i := range addresses {
		_, err := service.Add(t.Context(), adminapi.Change{Effect: adminapi.EffectDeny, Subject: nth(i)})
		expect.NoError(t, err)
	}
}

func TestDeniesAndAFloodOfBansOutliveAnEmptiedRedis(t *testing.T) {
	t.Parallel()
	server, service, _ := flooded(t, 3000)
	deny(t, service, 10)
	server.Do("flushall")
	secondsUntilStored(t, server, "^r:deny", 10)
	secondsUntilStored(t, server, "^r:site_ban", 3000)
}

func BenchmarkAFloodOfBans(b *testing.B) {
	b.Run("30,000 reach another node", func(b *testing.B) {
		const bans = 30_000
		_, _, other := flooded(b, bans)
		start := time.Now()
		for i := range bans {
			expect.Within(b, time.Minute, "the other node has the ban", func() bool { return other.check("page", from(scanner(i))).Reason == iplock.ReasonBanned })
		}
		b.ReportMetric(time.Since(start).Seconds(), "s-after-the-last")
	})
	b.Run("50 denies among 100,000 are written back", func(b *testing.B) {
		server, service, _ := flooded(b, 100_000)
		deny(b, service, 50)
		server.Do("flushall")
		b.ReportMetric(secondsUntilStored(b, server, "^r:deny", 50), "s-after-FLUSHALL")
	})
}

func TestJunkTakesNoOwnersNetworkAndNoAccountsLock(t *testing.T) {
	s := newSite(t, "", iplock.WithMaxSubjects(6400))
	for i := range 100 {
		s.logIn(as(fmt.Sprint("owner", i), nth(256*i)))
	}
	s.fail(5, as("locked", home))
	for i := range 4000 { // each with enough failures to outrank an owner by its count
		for range 3 {
			s.try(as(fmt.Sprint("junk", i), fmt.Sprintf("2001:db8:%x::1", i)), iplock.Failure)
		}
	}
	s.refused(s.probe(as("locked", elsewhere)), iplock.ReasonBanned, "account")
	for i := range 100 {
		s.flags(s.succeed(as(fmt.Sprint("owner", i), nth(256*i))), "[]")
	}
}

func TestAFloodOfBannedAddressesUnlocksNoAccount(t *testing.T) {
	s := newSite(t, login("{name: account, by: [account], limit: 2, window: 1h, ban: [1h]}, {name: ip, by: [ip], limit: 1, window: 1h, ban: [24h]}"), iplock.WithMaxSubjects(6400))
	for i := range 100 {
		s.fail(1, as(fmt.Sprint("locked", i/2), nth(256*i)))
	}
	for i := range 10_000 {
		s.try(from(fmt.Sprintf("2001:db8:%x::1", i)), iplock.Failure)
	}
	for i := range 50 {
		s.refused(s.probe(as(fmt.Sprint("locked", i), home)), iplock.ReasonBanned, "account")
	}
}
