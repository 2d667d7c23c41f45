package iplock_test

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
	"github.com/iplock/iplock/redisstore"
)

func TestMain(m *testing.M) {
	// These sleep up to 5 s past Close, and then end: the Cluster client's delayed
	// refresh, and its grace for connections to a node that has left or moved.
	const rueidis = "github.com/redis/rueidis."
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction(rueidis+"(*call).DelayDo.func1"),
		goleak.IgnoreAnyFunction(rueidis+"(*clusterClient)._refresh.func2"),
		goleak.IgnoreAnyFunction(rueidis+"(*clusterClient).redirectOrNew.func1"),
	)
}

// site is a guard with the verbs of a test.
type site struct {
	*iplock.Guard
	t     testing.TB
	clock *expect.Clock
}

func parse(t testing.TB, text string) policy.Policy {
	t.Helper()
	if text == "" {
		return policy.Default()
	}
	p, err := policyfile.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// newSite takes the built-in policy for an empty text.
func newSite(t testing.TB, text string, options ...iplock.Option) site {
	t.Helper()
	clock := new(expect.Clock)
	defaults := []iplock.Option{iplock.WithLogger(slog.New(slog.DiscardHandler)), iplock.WithClock(clock.Now)}
	guard, err := iplock.New(parse(t, text), append(defaults, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = guard.Close() })
	return site{guard, t, clock}
}

// onFakeClock runs a test on the memory store, where time.Sleep and clock.Pass take no real time.
func onFakeClock(t *testing.T, text string, test func(site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newSite(t, text)) })
}

// onRedis connects anew, as another node would. Unless told otherwise, a slow test machine is no outage.
func onRedis(t testing.TB, url string, options ...redisstore.Option) iplock.Option {
	t.Helper()
	store, err := redisstore.Open(url, append([]redisstore.Option{redisstore.WithTimeout(10 * time.Second)}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return iplock.WithStore(store)
}

// onBothStores gives a test two nodes that share their state: in memory, one guard twice.
func onBothStores(t *testing.T, text string, test func(a, b site)) {
	t.Helper()
	t.Run("memory", func(t *testing.T) {
		s := newSite(t, text)
		test(s, s)
	})
	t.Run("redis", func(t *testing.T) {
		url, namespace := testserver.StartRedis(t).URL(), redisstore.WithNamespace(rand.Text())
		test(newSite(t, text, onRedis(t, url, namespace)), newSite(t, text, onRedis(t, url, namespace)))
	})
}

func from(ip string) iplock.Request { return iplock.Request{IP: netip.MustParseAddr(ip)} }

func as(account, ip string) iplock.Request {
	return iplock.Request{IP: netip.MustParseAddr(ip), Account: account}
}

func at(path, ip string) iplock.Request {
	return iplock.Request{IP: netip.MustParseAddr(ip), Path: path}
}

// nth is one of many addresses.
func nth(i int) string { return fmt.Sprintf("198.18.%d.%d", i/256%256, i%256) }

const home, elsewhere = "203.0.113.7", "198.51.100.9"

func (s site) must(d iplock.Decision, err error) iplock.Decision {
	s.t.Helper()
	if err != nil {
		s.t.Error(err)
	}
	return d
}

func (s site) check(scene string, req iplock.Request) iplock.Decision {
	s.t.Helper()
	return s.must(s.Check(s.t.Context(), scene, req))
}

func (s site) observe(req iplock.Request, status int) iplock.Decision {
	s.t.Helper()
	return s.must(s.Observe(s.t.Context(), req, iplock.Response{Status: status}))
}

func (s site) begin(req iplock.Request) iplock.Attempt {
	s.t.Helper()
	attempt, err := s.Begin(s.t.Context(), "login", req)
	s.must(attempt.Decision, err)
	return attempt
}

// try makes one whole attempt and returns what Begin said.
func (s site) try(req iplock.Request, outcome iplock.Outcome) iplock.Decision {
	s.t.Helper()
	attempt := s.begin(req)
	if attempt.Allowed() {
		s.must(s.Settle(s.t.Context(), attempt.Token(), outcome))
	}
	return attempt.Decision
}

// probe says how an attempt would be answered, and leaves no trace.
func (s site) probe(req iplock.Request) iplock.Decision {
	s.t.Helper()
	return s.try(req, iplock.Cancel)
}

func (s site) fail(times int, req iplock.Request) {
	s.t.Helper()
	for range times {
		s.allowed(s.try(req, iplock.Failure))
	}
}

func (s site) reload(text string) {
	s.t.Helper()
	if err := s.SetPolicy(parse(s.t, text)); err != nil {
		s.t.Fatal(err)
	}
}

func (s site) allowed(d iplock.Decision) {
	s.t.Helper()
	if !d.Allowed() || d.RetryAfter != 0 {
		s.t.Errorf("got %+v, want an allow", d)
	}
}

func (s site) refused(d iplock.Decision, reason iplock.Reason, rule string) {
	s.t.Helper()
	if d.Verdict != iplock.Deny || d.Reason != reason || d.Rule != rule {
		s.t.Errorf("got %+v, want a refusal for %s by rule %q", d, reason, rule)
	}
}

func (s site) waits(d iplock.Decision, want time.Duration) {
	s.t.Helper()
	if d.Allowed() || d.RetryAfter != want {
		s.t.Errorf("got %+v, want a wait of %v", d, want)
	}
}

// shortRulesOnly is the built-in login scene without familiar networks and daily budgets, which would hide what a test is about.
const shortRulesOnly = `
scenes:
  login:
    count: failures
    devices: {}
    rules:
      - {name: ip, by: [ip], limit: 10, window: 15m, ban: [10m, 1h, 24h], exempt: [shared]}
      - {name: account, by: [account], limit: 5, window: 15m, ban: [30m]}
`

// api and login are policies of one scene with the given rules.
func api(rules string) string { return "scenes: {api: {count: requests, rules: [" + rules + "]}}\n" }

func login(rules string) string {
	return "scenes: {login: {count: failures, rules: [" + rules + "]}}\n"
}
