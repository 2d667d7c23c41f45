package redis

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store/storetest"
)

// fakeClockLua takes the place of clock.lua. Every other line of the scripts is the real one,
// on a real server. The time travels in the script's text, so it works on every topology.
func fakeClockLua(now time.Time) string {
	return clockLua + `
time = ` + text(now.UnixMilli()) + `
ttl_of = function(key)
  local at = call('PEXPIRETIME', key)
  return at < 0 and at or at - time
end
expire_in = function(key, milliseconds) call('PEXPIREAT', key, string.format('%d', time + milliseconds)) end
`
}

// onFakeClock returns an empty store on the server at url.
func onFakeClock(t testing.TB, url string) (*Store, storetest.Subject) {
	t.Helper()
	s := openStore(t, Config{URL: url, Namespace: rand.Text()})
	var clock storetest.Clock
	advance := func(d time.Duration) {
		clock.Advance(d)
		s.useClock(fakeClockLua(clock.Now()))
		expireKeys(t, s, clock.Now())
	}
	advance(0)
	return s, storetest.Subject{Store: s, Advance: advance}
}

// expireKeys does what Redis would have done by now, and fails on a rule key that would never expire.
func expireKeys(t testing.TB, s *Store, now time.Time) {
	t.Helper()
	client, _ := s.link.current()
	for _, node := range client.Nodes() {
		keys, err := node.Do(t.Context(), node.B().Keys().Pattern(s.prefix+"[^_]*").Build()).AsStrSlice()
		if err != nil {
			t.Fatal(err)
		}
		for _, key := range keys {
			expireKey(t, client, key, now)
		}
	}
}

func expireKey(t testing.TB, client rueidis.Client, key string, now time.Time) {
	t.Helper()
	at, err := client.Do(t.Context(), client.B().Pexpiretime().Key(key).Build()).AsInt64()
	if err != nil || at == -1 {
		t.Fatalf("%s has no TTL (%v)", key, err)
	}
	if at <= now.UnixMilli() {
		client.Do(t.Context(), client.B().Del().Key(key).Build())
	}
}

func openStore(t testing.TB, config Config) *Store {
	t.Helper()
	if config.Timeout == 0 {
		config.Timeout = 10 * time.Second // a slow test machine is no outage
	}
	s, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	if err := s.Ping(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}
