package iplock_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

const surgePolicy = `
scenes:
  login:
    count: failures
    devices: {}
    rules:
      - {name: surge, by: [scene], limit: 3, window: 10m, action: challenge}
      - {name: account, by: [account], limit: 2, window: 1h, ban: [1h]}
  search: {count: requests, challenge_when_degraded: false, rules: [{name: r, by: [ip], limit: 1, window: 1h, action: challenge}]}
`

func passed(req iplock.Request) iplock.Request {
	req.ChallengePassed = true
	return req
}

func TestASurgeChallengesUnknownDevices(t *testing.T) {
	onBothStores(t, surgePolicy, func(a, b site) {
		device := a.logIn(as("owner", home))
		a.fail(2, as("ann", nth(1)))
		b.fail(1, as("bob", nth(2)))
		for range 5 {
			attempt := b.begin(as("bob", home))
			expect.Equal(b.t, "verdict", fmt.Sprint(attempt.Verdict, " by ", attempt.Rule, attempt.Token()), "challenge by surge")
		}
		a.allowed(a.probe(device))
		a.allowed(a.try(passed(as("bob", home)), iplock.Failure)) // the challenged tries cost bob nothing
		a.refused(a.probe(passed(as("bob", home))), iplock.ReasonBanned, "account")
		a.refused(a.probe(as("ann", home)), iplock.ReasonBanned, "account")

		a.allowed(a.check("search", from(home)))
		expect.Equal(a.t, "verdict", b.check("search", from(home)).Verdict, iplock.Challenge)
		a.allowed(a.check("search", passed(from(home))))
	})
}

func TestAnOutageChallengesEveryone(t *testing.T) {
	server := testserver.StartRedis(t)
	var hasRecovered atomic.Bool
	s := newSite(t, surgePolicy, onRedis(t, server.URL()), iplock.WithHook(func(event iplock.Event) {
		hasRecovered.Store(event.Kind == iplock.EventRecovered)
	}))
	server.Kill()
	expect.Equal(t, "during", fmt.Sprint(s.probe(as("ann", home)).Verdict), "challenge")
	s.allowed(s.probe(passed(as("ann", home))))
	s.allowed(s.check("search", from(home)))
	time.Sleep(time.Second) // a shorter outage challenges nobody afterwards
	s.probe(as("ann", home))
	server.Start()
	expect.Eventually(t, "the store is back", func() bool { return !s.probe(as("ann", home)).Degraded })
	expect.Eventually(t, "the node has noted the recovery", hasRecovered.Load)
	expect.Equal(t, "just after", s.probe(as("ann", home)).Reason, iplock.ReasonOutage)
}

func TestSprayingRules(t *testing.T) {
	for rule, c := range map[string]struct {
		addr    func(i int) string
		checked int
	}{
		"by: [ip], distinct: account, limit: 6": {func(int) string { return home }, 6},
		"by: [subnet], limit: 30":               {nth, 30},
		"by: [subnet], limit: 20":               {func(i int) string { return fmt.Sprintf("2001:db8:1:%x::1", i) }, 20},
		"by: [scene], limit: 50":                {func(i int) string { return nth(256 * i) }, 50},
	} {
		s, checked := newSite(t, login("{name: r, window: 1h, "+rule+"}")), 0
		for i := range 200 {
			if s.try(as(fmt.Sprint("user", i), c.addr(i)), iplock.Failure).Allowed() {
				checked++
			}
		}
		expect.Equal(t, rule, checked, c.checked)
	}
}
