package iplock_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/redis"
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
	// traces are the keys by guess and the records that have a digest, while the attempt is in flight and after it.
	traces := func(outcome iplock.Outcome) (found []string) {
		server := testserver.StartRedis(t)
		shared, err := redis.Open(redis.Config{URL: server.URL()})
		expect.NoError(t, err)
		defer shared.Close()
		look := func() {
			expect.NoError(t, shared.ScanLogs(t.Context(), "login:", func(keys []string) error {
				for _, key := range slices.Sorted(slices.Values(keys)) {
					ops := []store.LogOp{{Key: key}}
					shared.ApplyLogs(ops)
					expect.Equal(t, "the password in "+key, strings.Contains(key+string(ops[0].Rows), "hunter2"), false)
					if kind := strings.Split(key, ":")[1]; kind == "guess" || !bytes.Equal(attempt.WithoutDigests(ops[0].Rows), ops[0].Rows) {
						found = append(found, kind)
					}
				}
				return nil
			}))
		}
		s := newSite(t, "", onRedis(t, server.URL()))
		begun := s.begin(with("hunter2", as("ann", home)))
		look()
		s.must(s.Settle(t.Context(), begun.Token(), outcome))
		look()
		return found
	}
	expect.Equal(t, "of a right password", fmt.Sprint(traces(iplock.Success)), "[]")
	expect.Equal(t, "of one that got no answer", fmt.Sprint(traces("unanswered"), traces(iplock.Partial)), "[] []")
	expect.Equal(t, "of a wrong one", fmt.Sprint(traces(iplock.Failure)), "[account guess ip subnet]")
}
