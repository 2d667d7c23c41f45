package iplock_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
)

const day = 24 * time.Hour

// besiege has strangers guess at an account, each from an address of its own, and returns how many were checked.
func (s site) besiege(account string, guesses int) (checked int) {
	s.t.Helper()
	for i := range guesses {
		if s.try(as(account, nth(i)), iplock.Failure).Allowed() {
			checked++
		}
	}
	return checked
}

func (s site) trust(req iplock.Request) (deviceToken string) {
	s.t.Helper()
	deviceToken, err := s.Trust(s.t.Context(), "login", req)
	expect.NoError(s.t, err)
	return deviceToken
}

func TestASiegeDoesNotLockAFamiliarNetwork(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.logIn(as("ann", home))
		a.logIn(as("ann", "2001:db8:1:2::7"))
		expect.Equal(a.t, "guesses checked", a.besiege("ann", 50), 5)
		b.logIn(as("ann", home))
		b.logIn(as("ann", "2001:db8:1:2::8"))
		b.refused(b.probe(as("ann", "2001:db8:1:3::7")), iplock.ReasonBanned, "account")
		b.refused(b.probe(as("ann", elsewhere)), iplock.ReasonBanned, "account")
	})
}

func TestABannedAddressStillServesTheAccountsThatKnowIt(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.trust(as("ann", home)) // a first login just before those failures would be a suspect
		a.stuff(10, home)
		b.refused(b.probe(as("bob", home)), iplock.ReasonBanned, "ip")
		b.logIn(as("ann", home))
	})
}

func TestFiveWrongPasswordsInARowFromHomeLock(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.logIn(as("ann", home))
		a.fail(4, as("ann", home))
		b.logIn(as("ann", home))
		b.fail(5, as("ann", home))
		a.refused(a.probe(as("ann", home)), iplock.ReasonBanned, "account")
	})
}

func TestALockFromHomeEndsAsItSays(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		s.logIn(as("ann", home))
		for range 4 { // strangers spend the day's budget
			s.besiege("ann", 5)
			s.clock.Pass(30 * time.Minute)
		}
		s.fail(5, as("ann", home))
		s.waits(s.probe(as("ann", home)), 30*time.Minute)
		s.clock.Pass(30 * time.Minute)
		s.logIn(as("ann", home))
	})
}

func TestALoginAtHomeClearsItsOwnTyposOnly(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.logIn(as("ann", home))
		a.fail(4, as("ann", home))
		b.logIn(as("ann", home))
		expect.Equal(a.t, "strangers' guesses", a.besiege("ann", 3), 3)
		a.fail(1, as("ann", home))
		b.logIn(as("ann", home))
		expect.Equal(a.t, "strangers' further guesses", a.besiege("ann", 3), 1)
	})
}

func TestAnOfficesTyposDoNotSpendItsBudget(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		s.logInMany(100, home)
		synctest.Wait()
		for i := range 99 {
			s.fail(1, as(fmt.Sprint("staff", i), home))
			s.logIn(as(fmt.Sprint("staff", i), home))
		}
		s.besiege("staff99", 5)
		s.allowed(s.probe(as("staff99", home)))
	})
}

func TestParallelGuessesFromAFamiliarNetworkAreCapped(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.logIn(as("ann", home))
		checked := expect.Together(60, func(i int) bool { return []site{a, b}[i%2].try(as("ann", home), iplock.Failure).Allowed() })
		expect.Equal(a.t, "guesses checked", checked, 5)
	})
}

func TestAFamiliarAddressIsCappedAsAWhole(t *testing.T) {
	onBothStores(t, "scenes: {login: {count: failures, familiar: {address_limit: 7}, rules: [{name: ip, by: [ip], limit: 3, window: 1h}]}}", func(a, b site) {
		checked := 0
		for i := range 20 {
			a.logIn(as(fmt.Sprint("staff", i), home))
		}
		for i := range 60 {
			if b.try(as(fmt.Sprint("staff", i%20), home), iplock.Failure).Allowed() {
				checked++
			}
		}
		expect.Equal(a.t, "guesses checked, the last as a stranger's with the logins' credit", checked, 3+20)
	})
}

func TestANetworkIsFamiliarForALifetimeAfterItsLastLogin(t *testing.T) {
	onFakeClock(t, "scenes: {login: {count: failures, familiar: {lifetime: 30m}, rules: [{name: account, by: [account], limit: 5, window: 1h}]}}", func(s site) {
		s.logIn(as("ann", home))
		s.logIn(as("ann", elsewhere))
		time.Sleep(20 * time.Minute)
		s.logIn(as("ann", home))
		time.Sleep(10 * time.Minute)
		s.besiege("ann", 5)
		s.allowed(s.probe(as("ann", home)))
		s.refused(s.probe(as("ann", elsewhere)), iplock.ReasonLimit, "account")
	})
}

func TestTheNetworkUnusedForLongestGivesWay(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		for i := range 11 {
			s.logIn(as("ann", nth(100+i)))
			time.Sleep(time.Second)
		}
		s.besiege("ann", 5)
		s.refused(s.probe(as("ann", nth(100))), iplock.ReasonBanned, "account")
		s.allowed(s.probe(as("ann", nth(101))))
	})
}

func TestAnotherSpellingEarnsNoFamiliarity(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.logIn(as("ANN", home))
		a.besiege("ann", 5)
		b.refused(b.probe(as("ann", home)), iplock.ReasonBanned, "account")
		b.allowed(b.probe(as("ANN", home)))
	})
}

func TestAResetForgetsTheNetworksOfEverySpelling(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.logIn(as("ann", home))
		a.logIn(as("Ann", home))
		expect.NoError(a.t, b.Reset(b.t.Context(), "login", as("ann", elsewhere)))
		a.besiege("ann", 5)
		a.refused(a.probe(as("ann", home)), iplock.ReasonBanned, "account")
		a.refused(a.probe(as("Ann", home)), iplock.ReasonBanned, "account")
	})
}

func TestALoginThatAResetOvertookMakesNoNetworkFamiliar(t *testing.T) {
	onFakeClock(t, "scenes: {login: {count: failures, familiar: {}, rules: [{name: account, by: [account], limit: 5, window: 1h}]}}", func(s site) {
		stale := s.begin(as("ann", elsewhere))
		expect.NoError(t, s.Reset(t.Context(), "login", as("ann", home)))
		s.must(stale.Succeed(t.Context()))
		s.logIn(as("ann", home))
		s.besiege("ann", 5)
		s.refused(s.probe(as("ann", elsewhere)), iplock.ReasonLimit, "account")
		s.allowed(s.probe(as("ann", home)))
	})
}

func TestNoSuccessRenewsTheDailyBudgets(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		checked := 0
		for i := range 4 {
			checked += s.besiege("ann", 4)
			s.logIn(as("ann", nth(100+i))) // as a stranger, which clears the short rule
		}
		checked += s.besiege("ann", 50)
		expect.Equal(t, "guesses at the account", checked, 20)
		s.logIn(as("ann", nth(100)))
		s.refused(s.probe(as("ann", elsewhere)), iplock.ReasonLimit, "daily")

		for i := range 50 {
			s.fail(1, as(fmt.Sprint("victim", i), home))
			s.clock.Pass(5 * time.Minute)
		}
		s.refused(s.probe(as("bob", home)), iplock.ReasonLimit, "daily_ip")
		s.clock.Pass(day - 250*time.Minute)
		s.allowed(s.probe(as("ann", elsewhere)))
		s.allowed(s.probe(as("bob", home)))
	})
}

func TestTrustLetsTheOwnerInAndNobodyElse(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.besiege("ann", 5)
		token := a.trust(as("ann", home))
		b.logIn(as("ann", home))
		onTheRoad := as("ann", nth(200))
		onTheRoad.DeviceToken = token
		b.logIn(onTheRoad)
		b.refused(b.probe(as("ann", elsewhere)), iplock.ReasonBanned, "account")
	})
}

func TestTrustSaysWhatIsMissing(t *testing.T) {
	plain := newSite(t, login("{name: account, by: [account], limit: 5, window: 1h}"))
	_, err := plain.Trust(t.Context(), "login", as("ann", home))
	expect.Contains(t, fmt.Sprint(err), "familiar: {}")
	_, err = newSite(t, "").Trust(t.Context(), "login", from(home))
	expect.Equal(t, "invalid without an account", errors.Is(err, iplock.ErrInvalid), true)
}
