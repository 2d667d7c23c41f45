package iplock_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
)

// byAddress is a policy as users have written them, with nothing about logins in it.
var byAddress = login("{name: ip, by: [ip], limit: 5, window: 1h}")

// checked counts how many guesses at other accounts get through.
func (s site) checked(guesses int, from func(int) string) (n int) {
	for i := range guesses {
		if s.try(as(fmt.Sprint("target", i), from(i)), iplock.Failure).Allowed() {
			n++
		}
	}
	return n
}

func atHome(int) string { return home }

func TestALoginTakesBackItsOwnFailuresAndNoOthers(t *testing.T) {
	for _, algorithm := range []string{"fixed", "sliding"} {
		onBothStores(t, login("{name: ip, by: [ip], limit: 5, window: 1h, algorithm: "+algorithm+"}"), func(a, b site) {
			a.fail(1, as("bob", home))
			a.fail(1, as("ANN", home)) // who may be someone else
			for range 20 {
				a.fail(2, as("ann", home))
				b.logIn(as("ann", home))
			}
			expect.Equal(a.t, "guesses left, with ann's credit", a.checked(10, atHome), 5-2+1)
		})
	}
}

func TestALoginTakesBackAMistypedName(t *testing.T) {
	onBothStores(t, login("{name: spray, by: [guess], distinct: account, limit: 3, window: 24h}, {name: ip, by: [ip], limit: 5, window: 1h}"), func(a, b site) {
		for i := range 20 {
			a.fail(1, with("first", as(fmt.Sprint("pupl", i), home)))
			b.logIn(with("first", as(fmt.Sprint("pupil", i), home)))
		}
		for i := range 3 {
			a.fail(1, with("first", as(fmt.Sprint("victim", i), elsewhere)))
			if i < 2 { // which is another place, and so makes up for nothing
				b.logIn(with("first", as(fmt.Sprint("late", i), home)))
			}
		}
		a.refused(a.probe(with("first", as("victim", elsewhere))), iplock.ReasonLimit, "spray")
	})
}

func TestLoginsInParallelDoNoMoreFavours(t *testing.T) {
	onBothStores(t, byAddress, func(a, b site) {
		var attempts []iplock.Attempt
		for i := range 20 {
			attempts = append(attempts, a.begin(as("eve", nth(256*i))))
		}
		for _, attempt := range attempts {
			b.must(b.Settle(b.t.Context(), attempt.Token(), iplock.Success))
		}
		gained := 0
		for i := range 20 {
			b.logIn(as("eve", nth(256*i)))
			gained += a.checked(10, func(int) string { return nth(256 * i) }) - 5
		}
		expect.Equal(a.t, "guesses that one account has bought", gained, 5)
	})
}

func TestASubnetHasABudgetExactlyInParallel(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		checked := expect.Together(150, func(i int) bool {
			return []site{a, b}[i%2].try(as(fmt.Sprint("target", i), fmt.Sprintf("2001:db8:1:%x::1", i)), iplock.Failure).Allowed()
		})
		expect.Equal(a.t, "guesses checked", checked, 100)
		a.refused(a.probe(as("ann", "2001:db8:1:ffff::1")), iplock.ReasonLimit, "_subnet")
		a.allowed(a.probe(as("ann", "2001:db8:2::1")))
	})
}

func TestANetworkThatThePolicySparesHasNoSubnetBudget(t *testing.T) {
	s := newSite(t, "networks: {campus: [198.18.0.0/16]}\n"+login("{name: ip, by: [ip], limit: 5, window: 24h, exempt: [campus]}"))
	expect.Equal(t, "on the campus", s.checked(200, nth), 200)
	expect.Equal(t, "elsewhere", s.checked(200, func(i int) string { return fmt.Sprint("192.0.2.", i) }), 100)
}

func TestUnansweredPasswordsHaveABudgetOfTheirOwn(t *testing.T) {
	onBothStores(t, "", func(a, _ site) {
		right := with("right", as("ann", home))
		for range 150 {
			a.allowed(a.try(right, "unanswered"))
		}
		for i := range 19 {
			a.allowed(a.try(with(fmt.Sprint("guess", i), as("ann", nth(i))), "unanswered"))
		}
		a.refused(a.probe(with("one more", as("ann", elsewhere))), iplock.ReasonLimit, "_unanswered")
		a.logIn(right)
	})
}

func TestRepeatsWaitATenthOfTheirTime(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		program := with("right", as("program", home))
		for range 101 {
			time.Sleep(5 * time.Second)
			s.fail(1, program)
		}
		s.waits(s.probe(program), 50*time.Second)
		time.Sleep(50 * time.Second)
		s.fail(1, program)
		s.waits(s.probe(program), 55*time.Second)
		time.Sleep(55 * time.Second)
		s.logIn(program)
		s.logIn(program)

		s.clock.Pass(time.Hour) // and another outage starts with short waits again
		s.fail(2, program)
		s.waits(s.probe(program), 6*time.Second)
	})
}

func (s site) code(req iplock.Request, outcome iplock.Outcome) iplock.Decision {
	s.t.Helper()
	attempt, err := s.Begin(s.t.Context(), "code", req)
	if s.must(attempt.Decision, err); !attempt.Allowed() {
		return attempt.Decision
	}
	return s.must(s.Settle(s.t.Context(), attempt.Token(), outcome))
}

func TestOnlyTheSecondFactorMakesAClientKnown(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		owner, thief := as("ann", home), as("ann", elsewhere)
		half := a.must(a.begin(owner).Partial(a.t.Context()))
		a.flags(half, "[new_client]")
		expect.Equal(a.t, "a token for the password alone", half.DeviceToken, "")
		whole := b.code(owner, iplock.Success)
		b.flags(whole, "[new_client]")
		a.flags(a.code(owner, iplock.Success), "[]")

		a.must(a.begin(thief).Partial(a.t.Context()))
		for range 5 {
			a.code(thief, iplock.Failure)
		}
		a.refused(b.code(thief, iplock.Success), iplock.ReasonLimit, "account")
		device := as("ann", nth(1))
		device.DeviceToken = whole.DeviceToken
		expect.Equal(a.t, "the owner's device gets a token", b.code(device, iplock.Success).DeviceToken != "", true)

		a.besiege("ann", 5)
		a.refused(a.probe(thief), iplock.ReasonBanned, "account")
		a.allowed(a.probe(owner))
		expect.NoError(a.t, a.Reset(a.t.Context(), "login", iplock.Request{Account: "ann"}))
		a.allowed(a.code(owner, iplock.Cancel))
	})
}

func TestALeakedPasswordFlagsOnlyAStranger(t *testing.T) {
	s := newSite(t, "")
	req := as("ann", home)
	req.PasswordLeaked = true
	s.flags(s.succeed(req), "[new_client leaked_password]")
	s.flags(s.succeed(req), "[]")
}

func TestAHundredFailuresWithoutALoginAreAnEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var heard atomic.Int64
		s := newSite(t, login("{name: account, by: [account], limit: 1000, window: 1h}"), iplock.WithHook(func(e iplock.Event) {
			if e.Kind == iplock.EventManyFailures && e.Account == "ann" {
				heard.Add(1)
			}
		}))
		s.fail(99, as("ann", home))
		s.logIn(as("ann", home))
		s.fail(99, as("ann", home))
		synctest.Wait()
		expect.Equal(t, "events", heard.Load(), 0)
		s.fail(2, as("ann", home))
		synctest.Wait()
		expect.Equal(t, "events", heard.Load(), 1)
	})
}

func TestAResetLetsTheOwnerInWhateverTheAddressHasSpent(t *testing.T) {
	onBothStores(t, "", func(a, _ site) {
		for i := range 15 {
			a.logIn(as(fmt.Sprint("staff", i), home))
		}
		for i := range 60 {
			a.try(as(fmt.Sprint("staff", i%15), home), iplock.Failure)
		}
		a.trust(as("bob", elsewhere))
		a.refused(a.probe(as("bob", home)), iplock.ReasonBanned, "ip")
		expect.NoError(a.t, a.Reset(a.t.Context(), "login", as("bob", home)))
		a.logIn(as("bob", home))
	})
}

func TestASubnetOpensAgainWhenItsAttackersAreHeld(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		s.checked(100, func(i int) string { return fmt.Sprint("192.0.2.", i/5) })
		s.waits(s.probe(as("ann", "192.0.2.200")), 20*time.Minute)
		s.clock.Pass(20 * time.Minute)
		s.logIn(as("ann", "192.0.2.200"))
		s.fail(1, as("bob", "192.0.2.201"))
		s.logIn(as("bob", "192.0.2.201"))
		expect.Equal(t, "guesses that the pause and the credit allow", s.checked(10, func(i int) string { return fmt.Sprint("192.0.2.", 100+i) }), 2)
	})
}

func TestAShadowRuleBySubnetLeavesTheBudgetInForce(t *testing.T) {
	s := newSite(t, login("{name: ip, by: [ip], limit: 5, window: 24h}, {name: trial, by: [subnet], limit: 5, window: 1h, shadow: true}"))
	expect.Equal(t, "guesses checked", s.checked(200, nth), 100)
}

func TestAnAccentedTwinsResetsBuyOneDaysGuesses(t *testing.T) {
	s := newSite(t, "")
	checked := 0
	for i := range 200 {
		if s.try(as("ann", nth(256*i)), iplock.Failure).Allowed() {
			checked++
		}
		if i%5 == 4 {
			expect.NoError(t, s.Reset(t.Context(), "login", iplock.Request{Account: "ánn"}))
		}
	}
	expect.Equal(t, "guesses checked", checked, 5+20)
}

func TestPaddingHidesNoAttackFromAnySetOfRules(t *testing.T) {
	s := newSite(t, login("{name: account, by: [account], limit: 5, window: 1h}, {name: surge, by: [scene], limit: 30, window: 1h, share: 0.5, action: flag}"))
	for i := range 30 {
		s.pool(i, 1)
		login, typo := s.begin(as("eve", home)), s.begin(as("eve", elsewhere))
		s.must(login.Succeed(t.Context()))
		s.must(typo.Fail(t.Context()))
		s.logIn(as("eve", home))
	}
	s.flags(s.probe(as("bob", elsewhere)), "[surge]")
}

func TestASecondFactorNeedsItsAccount(t *testing.T) {
	_, err := newSite(t, "").Begin(t.Context(), "code", from(home))
	expect.Contains(t, fmt.Sprint(err), "account", "missing")
}
