package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/internal/testserver/browser"
	"github.com/iplock/iplock/policy"
)

// site is a console whose daemon's clock moves only when the test moves it.
type site struct {
	*browser.Browser
	node    *node.Node
	guard   *iplock.Guard
	service *adminapi.Service
	url     string
	elapsed atomic.Int64
}

func (s *site) now() time.Time {
	return time.Date(2030, 1, 31, 12, 30, 0, 0, time.UTC).Add(time.Duration(s.elapsed.Load()))
}

func (s *site) advance(d time.Duration) {
	s.node.Report() // which files the traffic under its minute
	s.elapsed.Add(int64(d))
}

func openSite(t *testing.T) *site {
	t.Parallel()
	s := &site{guard: new(iplock.Guard)}
	var err error
	s.node, err = node.Start(policy.Default(), node.Config{Memory: memory.Config{Now: s.now}})
	expect.NoError(t, err)
	node.Bind(s.guard, s.node)
	s.service, err = adminapi.New(s.guard, adminapi.WithOperators(adminapi.Operator{Name: "ops", Token: "token", Role: adminapi.RoleAdmin}))
	expect.NoError(t, err)
	handler := s.service.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", s.now().Format(http.TimeFormat))
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		server.Close()
		_, _ = s.service.Close(), s.guard.Close()
	})
	s.url = server.URL
	s.Browser = browser.StartShell(t)
	return s
}

func (s *site) signIn(page string) {
	s.Open(s.url + "/#" + page)
	s.Type("#token", "token\n")
}

func TestTheChartsCoverADay(t *testing.T) {
	s := openSite(t)
	for _, step := range []struct {
		requests int
		then     time.Duration
	}{{70, 2 * time.Hour}, {50, 20 * time.Hour}, {30, 3 * time.Hour}, {7, time.Minute}} {
		for range step.requests {
			_, err := s.guard.Check(t.Context(), "api", iplock.Request{IP: netip.MustParseAddr("203.0.113.7")})
			expect.NoError(t, err)
		}
		s.advance(step.then)
	}
	s.signIn("overview")
	s.Await("Allowed\n7\n")
	s.Click("Last day")
	s.Await("Allowed\n87\n")
	const bars = `[...document.querySelectorAll('rect.allowed')].filter(bar => bar.getAttribute('height') > 0).map(bar => Math.floor(bar.getAttribute('x')))`
	expect.Equal(t, "the hours that have a bar", s.Text(bars), "0,20,23")
}

func TestAnEntryRunsOutWhileItIsShown(t *testing.T) {
	s := openSite(t)
	_, err := s.service.Add(t.Context(), adminapi.Change{Effect: adminapi.EffectBan, Subject: "203.0.113.7", For: adminapi.Duration(2 * time.Hour)})
	expect.NoError(t, err)
	s.signIn("subject?q=203.0.113.7")
	s.Await("Time left: 1h 59m")
	s.advance(time.Hour)
	s.Await("Time left: 59m")
	s.advance(time.Hour + time.Second)
	s.Await("not refused")
	s.AwaitGone("Time left:")
}
