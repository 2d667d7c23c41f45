package iplock_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// findings are the attacks and suspects that a hook has heard of.
type findings struct {
	mu   sync.Mutex
	seen []string
}

func (f *findings) hook() iplock.Option {
	return iplock.WithHook(func(e iplock.Event) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if slices.Contains([]iplock.EventKind{iplock.EventSuspect, iplock.EventAttackStart, iplock.EventAttackEnd}, e.Kind) {
			f.seen = append(f.seen, string(e.Kind)+":"+e.Account)
		}
	})
}

func (f *findings) String() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return fmt.Sprint(f.seen)
}

// pool fails once on each of many accounts, each from an address of its own.
func (s site) pool(first, guesses int) {
	s.t.Helper()
	for i := first; i < first+guesses; i++ {
		s.fail(1, as(fmt.Sprint("victim", i), nth(10*i)))
	}
}

func (s site) stuff(accounts int, ip string) {
	s.t.Helper()
	for i := range accounts {
		s.fail(1, as(fmt.Sprint("victim", i), ip))
	}
}

// succeed returns what the settle said.
func (s site) succeed(req iplock.Request) iplock.Decision {
	s.t.Helper()
	attempt := s.begin(req)
	s.allowed(attempt.Decision)
	return s.must(attempt.Succeed(s.t.Context()))
}

func (s site) flags(d iplock.Decision, want string) {
	s.t.Helper()
	s.allowed(d)
	expect.Equal(s.t, "flags", fmt.Sprint(d.Flags()), want)
}

func TestAnAttackOnTheWholeSiteFlagsStrangersUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var heard findings
		s := newSite(t, "", heard.hook())
		s.logIn(as("ann", home))
		s.pool(0, 29)
		s.flags(s.probe(as("ann", elsewhere)), "[]")
		s.pool(29, 1)
		s.flags(s.probe(as("ann", elsewhere)), "[surge]")
		s.flags(s.probe(as("ann", home)), "[]")
		time.Sleep(29 * time.Minute)
		expect.Equal(t, "events", heard.String(), "[attack_start:]")
		time.Sleep(2 * time.Minute)
		expect.Equal(t, "events", heard.String(), "[attack_start: attack_end:]")
		s.flags(s.probe(as("ann", elsewhere)), "[]")
	})
}

func TestOnePersonsTyposDoNotBringAnAttackBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var heard findings
		s := newSite(t, "", heard.hook())
		s.pool(0, 100)
		time.Sleep(40 * time.Minute)
		s.fail(4, as("ann", home))
		s.logIn(as("ann", home))
		s.flags(s.probe(as("bob", elsewhere)), "[]")
		s.pool(100, 4)
		s.flags(s.probe(as("bob", elsewhere)), "[surge]")
		synctest.Wait()
		expect.Equal(t, "events", heard.String(), "[attack_start: attack_end: attack_start:]")
	})
}

func TestABusySitesTyposAreNoAttack(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		for i := range 40 {
			traveller := as(fmt.Sprint("user", i), nth(i))
			a.fail(3, traveller)
			b.logIn(traveller)
		}
		a.flags(a.probe(as("ann", elsewhere)), "[]")
	})
}

func TestNodesNoticeAnAttackTogetherAndOneAnnouncesIt(t *testing.T) {
	var heard findings
	url := testserver.StartRedis(t).URL()
	a, b := newSite(t, "", onRedis(t, url), heard.hook()), newSite(t, "", onRedis(t, url), heard.hook())
	a.pool(0, 20)
	b.pool(20, 20)
	expect.Eventually(t, "the node that saw too little flags", func() bool { return len(a.probe(as("ann", home)).Flags()) > 0 })
	expect.NoError(t, a.Close())
	expect.NoError(t, b.Close())
	expect.Equal(t, "events", heard.String(), "[attack_start:]")
}

func TestAChallengeLastsAsLongAsTheAttackThatItStops(t *testing.T) {
	onFakeClock(t, login("{name: surge, by: [scene], limit: 30, window: 1h, share: 0.5, action: challenge}"), func(s site) {
		s.pool(0, 30)
		for i := range 300 {
			expect.Equal(t, "verdict", s.try(as(fmt.Sprint("victim", i), nth(10*i)), iplock.Failure).Verdict, iplock.Challenge)
			s.clock.Pass(time.Minute)
		}
		s.clock.Pass(time.Hour)
		s.allowed(s.probe(as("ann", home)))
	})
}

func TestAnOldPasswordKeepsNoAttackGoing(t *testing.T) {
	onFakeClock(t, login("{name: surge, by: [scene], limit: 30, window: 1h, share: 0.5, action: challenge}"), func(s site) {
		phone := with("old", as("bob", elsewhere))
		s.fail(1, phone)
		s.pool(0, 29)
		for range 90 {
			s.try(phone, iplock.Failure)
			s.clock.Pass(time.Minute)
		}
		s.allowed(s.probe(as("ann", home)))
	})
}

func TestASuccessAfterManyFailuresIsSuspect(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.trust(as("resident", nth(300)))
		a.stuff(4, elsewhere)
		a.flags(a.succeed(as("bob", elsewhere)), "[new_client]")

		a.stuff(5, home)
		takeover := b.succeed(as("ann", home))
		b.flags(takeover, "[new_client suspect]")
		expect.Equal(b.t, "device token", takeover.DeviceToken, "")
		a.besiege("ann", 5)
		a.refused(a.probe(as("ann", home)), iplock.ReasonBanned, "account")

		a.stuff(5, nth(300))
		b.flags(b.succeed(as("resident", nth(300))), "[]")
	})
}

func TestSuccessesAtOnceDoNotVouchForEachOther(t *testing.T) {
	s := newSite(t, "", onRedis(t, testserver.StartRedis(t).URL()))
	for round := range 10 {
		ip := nth(round)
		for i := range 5 {
			s.fail(1, as(fmt.Sprint("victim", round, i), ip))
		}
		var attempts [3]iplock.Attempt
		for i := range attempts {
			attempts[i] = s.begin(as(fmt.Sprint("taken", round, i), ip))
		}
		suspects := expect.Together(len(attempts), func(i int) bool {
			return slices.Contains(s.must(attempts[i].Succeed(t.Context())).Flags(), "suspect")
		})
		expect.Equal(t, "suspects", suspects, 2) // by the third, the failures are no longer twice the logins
	}
}

func TestASuccessBeforeManyFailuresLosesWhatItEarned(t *testing.T) {
	var heard findings
	url := testserver.StartRedis(t).URL()
	a, b := newSite(t, "", onRedis(t, url), heard.hook()), newSite(t, "", onRedis(t, url), heard.hook())
	thief := as("Ann", nth(200))
	thief.DeviceToken = a.logIn(as("Ann", home)).DeviceToken
	second := a.logIn(as("Ann", home))
	second.IP = from(nth(201)).IP
	a.besiege("Ann", 5)
	a.logIn(thief) // which makes another network familiar

	b.stuff(7, home)
	expect.Eventually(t, "the token is revoked on the other node", func() bool { return !a.probe(thief).Allowed() })
	a.refused(a.probe(as("Ann", home)), iplock.ReasonBanned, "account")
	a.refused(a.probe(second), iplock.ReasonBanned, "account")
	expect.NoError(t, b.Close())
	expect.Equal(t, "events", heard.String(), "[suspect:Ann]")
}

func TestWhichAddressesAreNotSuspicious(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var heard findings
		s := newSite(t, "", heard.hook())
		for i := range 3 { // it logs in to half as many as it fails on
			s.logIn(as(fmt.Sprint("staff", i), home))
		}
		s.stuff(6, home)
		s.logIn(as("ann", elsewhere))
		s.clock.Pass(day + time.Second) // its failures come over a day later
		s.stuff(6, elsewhere)
		synctest.Wait()
		expect.Equal(t, "events", heard.String(), "[]")
	})
}
