package iplock_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func with(password string, req iplock.Request) iplock.Request {
	req.PasswordFingerprint = password
	return req
}

func TestARepeatedPasswordIsRefusedAlone(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		phone := with("old", as("ann", home))
		a.fail(1+100, phone)
		b.refused(b.probe(phone), iplock.ReasonLimit, "_repeats")
		b.refused(b.probe(with("old", as("ann", elsewhere))), iplock.ReasonLimit, "_repeats")
		expect.Equal(a.t, "guesses that the account has left", b.besiege("ann", 3), 3)
		b.logIn(with("new", as("ann", home)))
	})
}

func TestRepeatsInParallelCountOnce(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		var attempts []iplock.Attempt
		for range 5 {
			attempts = append(attempts, a.begin(with("old", as("ann", home))))
		}
		for _, attempt := range attempts {
			b.must(b.Settle(b.t.Context(), attempt.Token(), iplock.Failure))
		}
		expect.Equal(a.t, "guesses that the account has left", b.besiege("ann", 10), 4)
	})
}

func TestDifferentGuessesInParallelAreCappedExactly(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		checked := expect.Together(100, func(i int) bool {
			return []site{a, b}[i%2].try(with(fmt.Sprint("guess", i), as("ann", nth(i))), iplock.Failure).Allowed()
		})
		expect.Equal(a.t, "guesses checked", checked, 5)
	})
}

func TestARepeatDoesNotGetPastALock(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.fail(1, with("old", as("ann", home)))
		a.besiege("ann", 4)
		b.refused(b.probe(with("old", as("ann", home))), iplock.ReasonBanned, "account")
	})
}

func TestNoLoginRenewsTheRepeats(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		req := with("soon right", as("ann", home))
		a.fail(90, req)
		for range 20 {
			b.logIn(req)
		}
		a.fail(1+11, req)
		b.refused(b.probe(req), iplock.ReasonLimit, "_repeats")
	})
}

func TestAFailureOnAnotherSpellingMakesNoGuessFree(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		own := a.logIn(as("ZOE", home))
		for i := range 5 {
			a.fail(1, with(fmt.Sprint("guess", i), own))
			b.fail(1, with(fmt.Sprint("guess", i), as("zoe", nth(i))))
		}
		b.refused(b.probe(as("zoe", elsewhere)), iplock.ReasonBanned, "account")
	})
}

func TestASprayedPasswordIsRefusedToStrangers(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		a.logIn(with("Summer2030", as("ann", home)))
		for i := range 10 {
			a.fail(1, with("Summer2030", as(fmt.Sprint("victim", i), nth(i))))
		}
		b.refused(b.probe(with("Summer2030", as("ann", elsewhere))), iplock.ReasonLimit, "spray")
		b.allowed(b.probe(with("another", as("ann", elsewhere))))
		b.allowed(b.probe(as("ann", elsewhere)))
		b.logIn(with("Summer2030", as("ann", home)))
	})
}

func TestAnAttributeNamedGuessKeepsItsMeaning(t *testing.T) {
	onFakeClock(t, login("{name: guess, by: [guess], limit: 2, window: 1h}"), func(s site) {
		req := as("ann", home)
		req.Attrs = map[string]string{"guess": "colour"}
		s.fail(2, req)
		s.waits(s.probe(req), time.Hour)
	})
}

func TestNothingOfARightPasswordReachesRedis(t *testing.T) {
	keysAfter := func(password string, outcome iplock.Outcome) string {
		server := testserver.StartRedis(t)
		s := newSite(t, "", onRedis(t, server.URL()))
		attempt := s.begin(with(password, as("ann", home)))
		inFlight := server.Do("keys", "iplock:1:login:*")
		s.must(s.Settle(t.Context(), attempt.Token(), outcome))
		return inFlight + server.Do("keys", "iplock:1:login:*")
	}
	afterRight := keysAfter("right", iplock.Success)
	for _, key := range []string{":_wrong:", ":_repeats:", ":spray:"} {
		expect.Equal(t, "a key "+key, strings.Contains(afterRight, key), false)
	}
	afterWrong := keysAfter("hunter2", iplock.Failure)
	expect.Contains(t, afterWrong, ":_wrong:", ":spray:")
	expect.Equal(t, "the password in a key", strings.Contains(afterWrong, "hunter2"), false)
}
