package iplock_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
)

func TestExactUnderConcurrency(t *testing.T) {
	for _, algorithm := range []string{"fixed", "sliding", "bucket"} {
		t.Run(algorithm, func(t *testing.T) {
			onBothStores(t, api("{name: r, by: [ip], limit: 100, window: 24h, algorithm: "+algorithm+"}"), func(a, b site) {
				expect.Equal(a.t, "allowed", expect.Together(400, func(i int) bool { return []site{a, b}[i%2].check("api", from(home)).Allowed() }), 100)
			})
		})
	}
}

func TestNoFreeParallelGuesses(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		checked := expect.Together(500, func(i int) bool {
			attempt := []site{a, b}[i%2].begin(as("ann", nth(i)))
			time.Sleep(20 * time.Millisecond)
			a.must(attempt.Fail(context.Background()))
			return attempt.Allowed()
		})
		expect.Equal(a.t, "passwords checked", checked, 5)
	})
}

func TestParallelRightPasswordsSucceed(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		succeeded := expect.Together(20, func(int) bool {
			attempt := s.begin(as("ann", home))
			time.Sleep(100 * time.Millisecond)
			return s.must(attempt.Succeed(t.Context())).Allowed()
		})
		expect.Equal(t, "succeeded", succeeded, 20)
		expect.Equal(t, "remaining", s.probe(as("ann", home)).Remaining, 4)
	})
}

func TestBusyCostsNothing(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		var held []iplock.Attempt
		for i := range 5 {
			held = append(held, s.begin(as("ann", nth(i))))
		}
		start := time.Now()
		d := s.probe(as("ann", home))
		s.refused(d, iplock.ReasonBusy, "account")
		s.waits(d, time.Second)
		expect.Equal(t, "waited", time.Since(start), 2*time.Second)

		atOnce := expect.Together(300, func(i int) bool {
			start := time.Now()
			s.refused(s.probe(as("ann", nth(i+5))), iplock.ReasonBusy, "account")
			return time.Since(start) == 0
		})
		expect.Equal(t, "turned away for lack of room to wait", atOnce, 300-256)

		for _, attempt := range held {
			s.must(attempt.Cancel(t.Context()))
		}
		expect.Equal(t, "remaining for the account", s.probe(as("ann", home)).Remaining, 4)
		expect.Equal(t, "remaining for the address", s.probe(from(home)).Remaining, 9)
	})
}

func TestSomeRulesMakeNobodyWait(t *testing.T) {
	for _, rule := range []string{"by: [scene]", "by: [ip], distinct: account", "by: [ip], shadow: true"} {
		onFakeClock(t, login("{name: r, limit: 2, window: 1h, "+rule+"}"), func(s site) {
			var held []iplock.Attempt
			for _, account := range []string{"a", "b", "c", "d"} {
				held = append(held, s.begin(as(account, home)))
				s.allowed(held[len(held)-1].Decision)
			}
			s.must(held[0].Fail(t.Context()))
			s.must(held[0].Fail(t.Context()))
			expect.Equal(t, rule+" after one failure", s.probe(as("e", home)).Reason, "")
			s.must(held[1].Fail(t.Context()))
			expect.Equal(t, rule+" after two", s.probe(as("e", home)).Reason, iplock.ReasonLimit)
		})
	}
}

func TestSuccessClearsTheAccountButNotTheAddress(t *testing.T) {
	rules := login("{name: ip, by: [ip], limit: 5, window: 1h, ban: [1h]}, {name: account, by: [account], limit: 5, window: 1h}")
	onBothStores(t, rules, func(a, b site) {
		a.fail(4, as("ann", home))
		b.try(as("bob", home), iplock.Success)
		b.try(as("ann", elsewhere), iplock.Success)
		a.fail(2, as("ann", home)) // bob's login pays for one
		b.refused(b.probe(as("bob", home)), iplock.ReasonBanned, "ip")
		expect.Equal(a.t, "remaining for the account", b.probe(as("ann", elsewhere)).Remaining, 2)
	})
}

func TestSettlingWorksAnywhereOnceAndAfterAHangUp(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		gone, hangUp := context.WithCancel(context.Background())
		hangUp()
		token := a.begin(as("ann", home)).Token()
		for _, outcome := range []iplock.Outcome{iplock.Failure, iplock.Failure, iplock.Success, iplock.Cancel} {
			expect.Equal(a.t, "remaining after "+string(outcome), b.must(b.Settle(gone, token, outcome)).Remaining, 4)
		}
		a.fail(3, as("ann", home))
		b.refused(a.must(a.begin(as("ann", home)).Fail(gone)), iplock.ReasonBanned, "account")

		refused := a.begin(as("ann", home))
		a.must(refused.Succeed(gone))
		b.refused(b.probe(as("ann", home)), iplock.ReasonBanned, "account")
	})
}

func TestAnUnsettledAttemptFailsAtItsDeadline(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		s.fail(4, as("ann", home))
		abandoned := s.begin(as("ann", home))
		time.Sleep(10 * time.Minute)
		s.waits(s.must(abandoned.Succeed(t.Context())), 20*time.Minute+30*time.Second)
	})
}

func TestARefusalCostsTheVictimNothing(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		for i := range 10 {
			a.fail(1, as(nth(i), home))
		}
		for range 20 {
			a.refused(a.try(as("ann", home), iplock.Failure), iplock.ReasonBanned, "ip")
		}
		expect.Equal(a.t, "remaining for the victim", b.probe(as("ann", elsewhere)).Remaining, 4)

		a.fail(5, as("bob", nth(1)))
		for range 20 {
			a.refused(a.try(as("bob", elsewhere), iplock.Failure), iplock.ReasonBanned, "account")
		}
		expect.Equal(a.t, "remaining for the address", b.probe(from(elsewhere)).Remaining, 9)
	})
}

func TestARefusedRequestStaysCountedInEarlierRules(t *testing.T) {
	onBothStores(t, api("{name: first, by: [ip], limit: 5, window: 1h}, {name: second, by: [ip], limit: 2, window: 1h, ban: [1h]}"), func(a, _ site) {
		for range 5 {
			a.check("api", from(home))
		}
		a.refused(a.check("api", from(home)), iplock.ReasonLimit, "first")
	})
}

func TestTryingDuringABan(t *testing.T) {
	for rolling, left := range map[string]time.Duration{"false": 20 * time.Minute, "true": time.Hour} {
		onFakeClock(t, login("{name: r, by: [ip], limit: 1, window: 1m, ban: [1h], rolling: "+rolling+"}"), func(s site) {
			s.fail(1, from(home))
			s.clock.Pass(40 * time.Minute)
			s.waits(s.probe(from(home)), left)
			s.clock.Pass(21 * time.Minute)
			expect.Equal(t, "allowed at 61 minutes", s.probe(from(home)).Allowed(), rolling == "false")
		})
	}
}

func TestOneClientOneCount(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		for i, account := range []string{"ann@example.org", " ANN@Example.org ", "ａｎｎ@example.org", "ann@example.org\x00", "Ann@example.org"} {
			a.fail(1, as(account, nth(i)))
		}
		b.refused(b.probe(as("ann@example.org", home)), iplock.ReasonBanned, "account")

		for i, account := range []string{"\x00", "", " ", strings.Repeat("a", 10_000), "{}"} {
			a.fail(2, as(account, []string{home, "::ffff:" + home, "64:ff9b::cb00:7107"}[i%3]))
			a.fail(2, as(account, "2001:db8::"+string(rune('1'+i))))
		}
		b.refused(b.probe(from(home)), iplock.ReasonBanned, "ip")
		b.refused(b.probe(from("2001:db8::ffff")), iplock.ReasonBanned, "ip")
		b.allowed(b.probe(from("2001:db8:0:1::1")))
	})
}

func TestSuccessUnderAnotherSpellingClearsNothing(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.fail(4, as("ann", home))
		b.try(as("ANN", elsewhere), iplock.Success)
		expect.Equal(a.t, "remaining", a.probe(as("ann", home)).Remaining, 0)
	})
}

func TestRetryAfterIsTrue(t *testing.T) {
	for _, rules := range []string{
		"{name: a, by: [ip], limit: 3, window: 1200ms}",
		"{name: a, by: [ip], limit: 3, window: 1m, algorithm: sliding}",
		"{name: a, by: [ip], limit: 3, window: 10s, algorithm: bucket, burst: 7}",
		"{name: a, by: [ip], limit: 3, window: 1m, ban: [5s, 1h]}",
		"{name: short, by: [ip], limit: 3, window: 10s}, {name: long, by: [ip], limit: 3, window: 1h}",
		"{name: long, by: [ip], limit: 4, window: 1h, ban: [1d]}, {name: short, by: [ip], limit: 3, window: 10s}",
	} {
		onFakeClock(t, api(rules), func(s site) {
			for range 4 {
				d := s.check("api", from(home))
				for ; d.Allowed(); d = s.check("api", from(home)) {
					time.Sleep(70 * time.Millisecond)
				}
				s.clock.Pass(d.RetryAfter)
				if retry := s.check("api", from(home)); d.RetryAfter == 0 || !retry.Allowed() {
					t.Errorf("%s: after waiting %v: %+v", rules, d.RetryAfter, retry)
				}
			}
		})
	}
}

func TestRetryAfterRoundsUp(t *testing.T) {
	onFakeClock(t, api("{name: r, by: [ip], limit: 1, window: 2s}"), func(s site) {
		s.check("api", from(home))
		time.Sleep(800 * time.Millisecond)
		s.waits(s.check("api", from(home)), 2*time.Second)
		time.Sleep(1100 * time.Millisecond)
		s.waits(s.check("api", from(home)), time.Second)
	})
}

func TestABadPolicyNeverTakesEffect(t *testing.T) {
	s := newSite(t, "")
	bad := parse(t, "")
	bad.Scenes["login"].Rules[1].Limit = 0
	missingFile := parse(t, api("{name: r, by: [ip], limit: 1, window: 1s}")+"lists: {deny_files: [/no/such/file]}")
	if s.SetPolicy(bad) == nil || s.SetPolicy(missingFile) == nil {
		t.Error("a bad policy was accepted")
	}
	expect.Equal(t, "limit", s.probe(as("ann", home)).Limit, 5)
}
