package adminapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/testserver"
)

func (s site) logIn(account, ip string) {
	attempt, err := s.guard.Begin(s.t.Context(), "login", iplock.Request{IP: netip.MustParseAddr(ip), Account: account})
	expect.NoError(s.t, err)
	_, err = attempt.Succeed(s.t.Context())
	expect.NoError(s.t, err)
}

func (s site) getAs(token, path string) string {
	req := httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, path, nil)
	req.Header.Set("Authorization", "Bearer "+token)
	answer := httptest.NewRecorder()
	s.Handler().ServeHTTP(answer, req)
	return answer.Body.String()
}

func TestTheHistoryHidesMistypedPasswordsAndCanBeErased(t *testing.T) {
	for name, options := range map[string][]iplock.Option{"memory": nil, "redis": {onRedis(t, testserver.StartRedis(t))}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, options...)
			_, err := s.Apply(t.Context(), adminapi.Edit{Text: strings.Replace(testPolicy, "- {name: trial", "# {name: trial", 1)})
			expect.NoError(t, err)
			s.logIn("annabel", home)
			s.fail(1, "hunter2", home)
			s.fail(2, "annabel", elsewhere)

			related := map[string]string{}
			for _, r := range s.status("account:annabel").Related {
				related[r.Subject] = fmt.Sprint(r.Successes, r.Failures)
			}
			expect.Equal(t, "successes and failures", fmt.Sprint(related), fmt.Sprint(map[string]string{home: "1 0", elsewhere: "0 2"}))

			const path = "/v1/search?subject=" + home
			expect.Contains(t, s.getAs("admin", path), "account:annabel", "account:hunter2")
			shown := s.getAs("support", path)
			expect.Contains(t, shown, "account:annabel", adminapi.HiddenAccount)
			expect.Equal(t, "support sees the name", strings.Contains(shown, "hunter2"), false)

			expect.Eventually(t, "the ban is recorded", func() bool { return len(s.status("account:annabel").Events) > 0 })
			_, err = s.Erase(t.Context(), adminapi.Erasure{Subject: "account:annabel"})
			expect.NoError(t, err)
			left, err := json.Marshal([]adminapi.Status{s.status(home), s.status(elsewhere)})
			expect.NoError(t, err)
			expect.Contains(t, string(left), "hunter2")
			expect.Equal(t, "a trace is left", strings.Contains(string(left)+s.getAs("admin", "/v1/audit"), "annabel"), false)
		})
	}
}

func TestTheHistoryEndsWithItsRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.logIn("ann", home)
		_, err := s.Apply(t.Context(), adminapi.Edit{Text: testPolicy + "history: {retention: 1h}\n"})
		expect.NoError(t, err)
		time.Sleep(59 * time.Minute)
		expect.Equal(t, "attempts", len(s.status("account:ann").Attempts), 1)
		time.Sleep(2 * time.Minute)
		expect.Equal(t, "attempts", len(s.status("account:ann").Attempts), 0)
	})
}

func TestALongBanWaitsForReviewUntilItIsExtended(t *testing.T) {
	s := newSite(t)
	_, err := s.Apply(t.Context(), adminapi.Edit{Text: strings.Replace(testPolicy, "ban: [1h]}", "ban: [1h], review: 1h}", 1)})
	expect.NoError(t, err)
	s.fail(2, "ann", elsewhere)
	s.check(1, home, "key")
	s.check(1, "192.0.2.1", "key")
	queue, err := s.Review(t.Context())
	expect.NoError(t, err)
	if len(queue.Bans) != 1 {
		t.Fatalf("the queue is %+v", queue)
	}
	s.add(adminapi.Change{Effect: adminapi.EffectBan, Subject: queue.Bans[0].Subject})
	queue, err = s.Review(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "bans to review", len(queue.Bans), 0)
}

// BenchmarkHistory looks an account up after a million attempts from ever new addresses.
func BenchmarkHistory(b *testing.B) {
	s := newSite(b, onRedis(b, testserver.StartRedis(b)))
	s.logIn("ann", home)
	const callers = 100
	expect.Together(callers, func(caller int) bool {
		for i := range 1_000_000 / callers {
			s.fail(1, fmt.Sprint("user", caller, "-", i), fmt.Sprintf("10.%d.%d.%d", caller, i/256, i%256))
		}
		return true
	})
	for b.Loop() {
		expect.Equal(b, "attempts", len(s.status("account:ann").Attempts), 1)
	}
}

// BenchmarkAFloodOfAttempts fails logins from ever new addresses and names, with the history and without.
func BenchmarkAFloodOfAttempts(b *testing.B) {
	for name, history := range map[string]string{"on": "", "off": "history: {disabled: true}\n"} {
		b.Run(name, func(b *testing.B) {
			s := newSite(b, onRedis(b, testserver.StartRedis(b)))
			_, err := s.Apply(b.Context(), adminapi.Edit{Text: testPolicy + history})
			expect.NoError(b, err)
			var sent atomic.Int64
			b.SetParallelism(32)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					n := sent.Add(1)
					s.fail(1, fmt.Sprint("user", n), netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)}).String())
				}
			})
		})
	}
}
