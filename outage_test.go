package iplock_test

import (
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/redisstore"
)

const outagePolicy = `
lists: {deny: [198.51.100.66]}
scenes:
  local: {count: requests, rules: &rules [{name: r, by: [ip], limit: 3, window: 1h, ban: [1h]}]}
  open: {count: requests, outage: open, rules: *rules}
  closed: {count: requests, outage: closed, rules: *rules}
  trial: {count: requests, outage: closed, shadow: true, rules: *rules}
  count: &count {count: requests, rules: [{name: r, by: [scene], limit: 1000000000, window: 1h}]}
  load: *count
  login:
    count: failures
    attempt_timeout: 4s
    rules:
      - {name: ip, by: [ip], limit: 10, window: 1h, ban: [1h]}
      - {name: account, by: [account], limit: 3, window: 1h, ban: [1h]}
`

// outageTimeout is long enough that only a fault, and no busy test machine, reaches it.
const outageTimeout = 750 * time.Millisecond

func outageSite(t *testing.T, url string, options ...iplock.Option) site {
	t.Helper()
	return newSite(t, outagePolicy, append(options, onRedis(t, url, redisstore.WithTimeout(outageTimeout)))...)
}

// awaitRecovery holds the promise that counts are shared again within 5 s.
func (s site) awaitRecovery() {
	s.t.Helper()
	expect.Within(s.t, 5*time.Second, "counts are shared again", func() bool { return !s.check("count", from(home)).Degraded })
}

func TestOutageModes(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	events := make(chan iplock.Event, 100)
	s := outageSite(t, server.URL(), iplock.WithHook(func(event iplock.Event) {
		if event.Kind != iplock.EventBan {
			events <- event
		}
	}))
	modes := []string{"local", "open", "closed"}
	for _, scene := range modes {
		for range 4 {
			s.check(scene, from(elsewhere))
		}
	}
	server.Signal(syscall.SIGSTOP)

	first := s.check("closed", from(home))
	s.refused(first, iplock.ReasonOutage, "r")
	s.waits(first, time.Second)
	for scene, want := range map[string]int{"local": 6, "open": 20, "closed": 0, "trial": 20} {
		expect.Equal(t, "allowed in "+scene, expect.Together(20, func(int) bool {
			d := s.check(scene, from(home))
			expect.Equal(t, "degraded", d.Degraded, true)
			return d.Allowed()
		}), want)
	}
	time.Sleep(time.Second) // until no refusal is merely being repeated
	for _, scene := range modes {
		s.refused(s.check(scene, from(elsewhere)), iplock.ReasonBanned, "r")
		s.refused(s.check(scene, from("198.51.100.66")), iplock.ReasonDenylist, "")
	}
	if err := s.Reset(t.Context(), "login", as("ann", home)); !errors.Is(err, iplock.ErrUnavailable) {
		t.Errorf("a reset in an outage: got %v", err)
	}

	server.Signal(syscall.SIGCONT)
	s.awaitRecovery()
	for _, want := range []iplock.EventKind{iplock.EventDegraded, iplock.EventRecovered} {
		event := <-events
		for event.Kind == iplock.EventWouldBan {
			event = <-events
		}
		expect.Equal(t, "event", event.Kind, want)
	}
}

func TestAReadOnlyRedisDoesNotLiftABanMadeInTheOutage(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	s := outageSite(t, server.URL())
	for i := range 10 {
		s.fail(1, as(fmt.Sprint("user", i), elsewhere))
	}
	server.Do("replicaof", "127.0.0.1", testserver.Port(testserver.Address(t)))
	for i := range 6 {
		s.fail(1, as("ann", nth(i)))
	}
	s.refused(s.probe(as("ann", elsewhere)), iplock.ReasonBanned, "ip") // which only reads ann's key
	s.refused(s.probe(as("ann", home)), iplock.ReasonBanned, "account")
}

func TestAnOutageDoesNotBringBackALiftedSiteBan(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	a, b := newSite(t, "", onRedis(t, server.URL())), newSite(t, "", onRedis(t, server.URL()))
	for i := range 30 {
		a.observe(at(fmt.Sprint("/", i), home), 404)
	}
	expect.Eventually(t, "the ban has spread", func() bool { return b.probe(from(home)).Reason == iplock.ReasonBanned })
	service, err := adminapi.New(b.Guard)
	expect.NoError(t, err)
	defer service.Close()
	_, err = service.Unban(t.Context(), adminapi.Unban{Subject: home})
	expect.NoError(t, err)
	expect.Eventually(t, "the unban has spread", func() bool { return a.probe(from(home)).Allowed() })

	server.Kill()
	a.observe(at("/typo", home), 404)
	a.allowed(a.probe(from(home)))
}

func TestAStallBansNoHonestUser(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	s := outageSite(t, server.URL())
	var before []iplock.Attempt
	for range 3 {
		before = append(before, s.begin(as("ann", home)))
	}
	expect.Together(20, func(int) bool { return s.check("count", from(home)).Allowed() }) // opens connections to stall in
	server.Signal(syscall.SIGSTOP)
	expect.Together(12, func(i int) bool {
		if i < len(before) {
			return s.must(before[i].Succeed(t.Context())).Allowed()
		}
		s.allowed(s.try(as("bob", elsewhere), iplock.Success))
		return true
	})
	server.Signal(syscall.SIGCONT)
	time.Sleep(5 * time.Second) // past attempt_timeout, by Redis's clock

	fresh := outageSite(t, server.URL())
	for _, req := range []iplock.Request{as("ann", home), as("bob", elsewhere)} {
		expect.Equal(t, "remaining for "+req.Account, fresh.probe(req).Remaining, 2)
	}
}
