package iplock_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/testserver"
)

// botnet fails from ever new networks.
type botnet struct {
	site
	addresses atomic.Int64
}

func (b *botnet) guess(account string) iplock.Decision {
	n := int(b.addresses.Add(1))
	req := as(account, scanner(n))
	req.PasswordFingerprint = fmt.Sprint("password", n)
	return b.try(req, iplock.Failure)
}

// flood makes one failure on each of many new accounts. Each leaves four subjects: the account, address, subnet and password.
func (b *botnet) flood(failures int) {
	const callers = 32
	expect.Together(callers, func(int) bool {
		for range failures / callers {
			b.guess(fmt.Sprint("junk", b.addresses.Add(1)))
		}
		return true
	})
}

// holdsUnderFlood floods a site in 25 waves, and guesses at a victim between them.
func holdsUnderFlood(t testing.TB, s site, failures int) (strangersRefused float64) {
	for i := range 100 {
		s.logIn(as(fmt.Sprint("owner", i), nth(256*i)))
	}
	b := &botnet{site: s}
	checked := 0
	for range 25 {
		b.flood(failures / 25)
		if b.guess("victim").Allowed() {
			checked++
		}
	}
	if checked > 5 {
		t.Errorf("%d guesses at the victim were checked", checked)
	}
	for i := range 100 {
		owner := fmt.Sprint("owner", i)
		for range 10 {
			b.guess(owner)
		}
		s.allowed(s.try(as(owner, nth(256*i)), iplock.Success))
	}
	const strangers = 2000
	for i := range strangers {
		if !s.try(as(fmt.Sprint("newcomer", i), fmt.Sprintf("2001:db8:%x::1", i)), iplock.Success).Allowed() {
			strangersRefused += 100.0 / strangers
		}
	}
	if strangersRefused >= 1 {
		t.Errorf("%.1f%% of honest strangers were refused", strangersRefused)
	}
	servesOperators(t, s)
	return strangersRefused
}

func servesOperators(t testing.TB, s site) {
	ctx := t.Context()
	service, err := adminapi.New(s.Guard, adminapi.WithLivePolicy(""))
	expect.NoError(t, err)
	defer service.Close()
	works := func(_ any, err error) {
		t.Helper()
		expect.NoError(t, err)
	}
	status, err := service.Status(ctx, "account:victim")
	expect.NoError(t, err)
	expect.Equal(t, "status shows why the victim is refused", len(status.Causes) > 0, true)
	works(service.Unban(ctx, adminapi.Unban{Subject: "account:victim"}))
	s.allowed(s.probe(as("victim", elsewhere)))

	for i, effect := range []adminapi.Effect{adminapi.EffectDeny, adminapi.EffectBan, adminapi.EffectAllow} {
		works(service.Add(ctx, adminapi.Change{Effect: effect, Subject: nth(1 + i)}))
	}
	works(service.Remove(ctx, adminapi.Change{Effect: adminapi.EffectAllow, Subject: nth(3)}))
	works(nil, service.RotateKeys(ctx, adminapi.Rotation{Revoke: true}))
	works(service.Invite(ctx, adminapi.Invitation{Subject: "account:owner1"}))
	works(service.Forget(ctx, adminapi.Forget{Subject: "account:owner2"}))
	works(service.Erase(ctx, adminapi.Erasure{Subject: "account:owner3"}))
	works(service.Apply(ctx, adminapi.Edit{Text: "scenes: {login: {count: failures, familiar: {}, rules: [{name: account, by: [account], limit: 5, window: 15m, ban: [30m]}]}}"}))
	works(service.Bans(ctx, adminapi.BanQuery{}))
	works(service.Overview(ctx))
	saved, err := service.Backup(ctx)
	expect.NoError(t, err)
	works(service.Restore(ctx, saved))
}

// fullRedis has room for about that many megabytes of records.
func fullRedis(t testing.TB, megabytes int) (*testserver.Redis, site) {
	server := testserver.StartRedis(t, "--maxmemory", fmt.Sprint(megabytes, "mb"), "--maxmemory-policy", "noeviction")
	return server, newSite(t, "", onRedis(t, server.URL()))
}

func TestAFullStoreStillHolds(t *testing.T) {
	t.Run("memory", func(t *testing.T) { holdsUnderFlood(t, newSite(t, "", iplock.WithMaxSubjects(6400)), 16_000) })
	t.Run("redis", func(t *testing.T) {
		server, s := fullRedis(t, 4)
		holdsUnderFlood(t, s, 8000)
		expect.Contains(t, server.Do("set", "another", "key"), "OOM")
	})
}

func BenchmarkAFullStore(b *testing.B) {
	b.Run("memory", func(b *testing.B) {
		b.ReportMetric(holdsUnderFlood(b, newSite(b, ""), 1_000_000), "%-strangers-refused")
	})
	b.Run("redis of 64 MB", func(b *testing.B) {
		server, s := fullRedis(b, 64)
		b.ReportMetric(holdsUnderFlood(b, s, 750_000), "%-strangers-refused")
		b.Log(server.Do("dbsize"), "keys;", server.Do("eval", "return redis.call('info', 'memory'):match('used_memory_peak_human:%S+')", "0"))
	})
}

func TestEvictionGivesNoneOfTheDaysGuessesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &botnet{site: newSite(t, "", iplock.WithMaxSubjects(1000))}
		checked := 0
		for range 7 {
			for i := range 600 { // with as many failures as the victim has, so that it has to go too
				for range 4 {
					b.guess(fmt.Sprint("junk", i, b.clock.Now()))
				}
			}
			for range 4 {
				if b.guess("victim").Allowed() {
					checked++
				}
			}
			b.clock.Pass(30 * time.Minute)
		}
		// What was evicted may be overestimated, by chance.
		expect.Equal(t, fmt.Sprint("at most 20 guesses are checked, and not far fewer: ", checked), checked >= 12 && checked <= 20, true)
	})
}

func TestAResetInAFullStoreOutlastsTheFlood(t *testing.T) {
	b := &botnet{site: newSite(t, "", iplock.WithMaxSubjects(6400))}
	flood := func() {
		for range 2000 {
			junk := fmt.Sprint("junk", b.addresses.Add(1))
			for range 4 {
				b.guess(junk)
			}
		}
	}
	forEach := func(do func(account string)) {
		for i := range 20 {
			do(fmt.Sprint("victim", i))
		}
	}
	forEach(func(account string) {
		for range 4 {
			b.guess(account)
		}
	})
	flood()
	forEach(func(account string) {
		b.guess(account)
		expect.Equal(t, "the sixth guess is allowed", b.guess(account).Allowed(), false)
		expect.NoError(t, b.Reset(t.Context(), "login", iplock.Request{Account: account}))
	})
	flood()
	forEach(func(account string) { b.allowed(b.probe(as(account, home))) })
}

func TestAnUnbanOnAFullRedisReachesEveryNode(t *testing.T) {
	server := testserver.StartRedis(t)
	a, b := newSite(t, "", onRedis(t, server.URL())), newSite(t, "", onRedis(t, server.URL()))
	a.fail(2, as("ann", nth(256)))
	server.Do("config", "set", "maxmemory", "1")
	b.probe(as("bob", home))
	service, err := adminapi.New(b.Guard)
	expect.NoError(t, err)
	defer service.Close()
	for round, guesses := range []int{3, 5} {
		a.fail(guesses, as("ann", nth(512+256*round)))
		a.refused(a.probe(as("ann", home)), iplock.ReasonLimit, "account")
		expect.NoError(t, b.Reset(t.Context(), "login", iplock.Request{Account: "ann"}))
		a.allowed(a.probe(as("ann", home)))
	}
	a.fail(5, as("bob", nth(2048)))
	_, err = service.Unban(t.Context(), adminapi.Unban{Subject: "account:bob"})
	expect.NoError(t, err)
	a.allowed(a.probe(as("bob", home)))
}

func TestAnAccountsLockOutlivesAnEmptiedRedis(t *testing.T) {
	server := testserver.StartRedis(t)
	s := newSite(t, "", onRedis(t, server.URL()))
	for _, account := range []string{"ann", "bob"} {
		s.fail(5, as(account, nth(256*len(account)+int(account[0]))))
	}
	server.Do("flushall")
	s.probe(as("bob", elsewhere)) // before the node has noticed
	fresh := newSite(t, "", onRedis(t, server.URL()))
	for _, account := range []string{"ann", "bob"} {
		expect.Eventually(t, "another node sees the lock", func() bool { return fresh.probe(as(account, home)).Reason == iplock.ReasonBanned })
	}
}

func BenchmarkABackupOfAMillionAccounts(b *testing.B) {
	const accounts, callers = 1_000_000, 200
	server := testserver.StartRedis(b)
	near := newSite(b, "", onRedis(b, server.URL()))
	expect.Together(callers, func(caller int) bool {
		for i := caller; i < accounts; i += callers {
			near.try(as(fmt.Sprintf("user%d@example.com", i), scanner(i)), iplock.Success)
		}
		return true
	})
	far := newSite(b, "", onRedis(b, "redis://"+testserver.Delayed(b, server.Address, time.Millisecond)))
	service, err := adminapi.New(far.Guard)
	expect.NoError(b, err)
	defer service.Close()
	start := time.Now()
	saved, err := service.Backup(b.Context())
	expect.NoError(b, err)
	b.ReportMetric(time.Since(start).Seconds(), "s-backup")
	b.ReportMetric(float64(len(saved.File))/1e6, "MB")

	server.Do("flushall")
	start = time.Now()
	done, err := service.Restore(b.Context(), saved)
	expect.NoError(b, err)
	expect.Equal(b, "accounts restored", done.Networks, accounts)
	b.ReportMetric(time.Since(start).Seconds(), "s-restore")
}
