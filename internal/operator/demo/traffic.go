package demo

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/decision"
)

// Every address is from the ranges that are set aside for documentation and tests.
const (
	users  = 400
	office = "192.0.2.200"
)

func userName(n int) string { return fmt.Sprintf("user%03d@example.org", n) }

func homeOf(n int) string {
	if n%10 == 0 {
		return office
	}
	return fmt.Sprintf("198.18.%d.%d", n%40, 1+n/40)
}

// round is what happens in one step, so long ago.
func (s *Site) round(ctx context.Context, ago time.Duration) {
	s.visitors(ctx, ago)
	switch {
	case ago < 9*time.Hour && ago > 8*time.Hour:
		s.guessAtAdmin(ctx)
	case ago < 35*time.Minute:
		s.stuffCredentials(ctx)
	}
	if s.chance(1. / 500) {
		s.scan(fmt.Sprint("198.51.100.", 100+s.random.IntN(100)))
	}
	if s.chance(1. / 150) {
		s.callAPI(fmt.Sprint("198.51.100.", 1+s.random.IntN(4)), 60+s.random.IntN(70))
	}
	if ago == 5*time.Minute { // someone has forgotten a password, and will call support
		for range 6 {
			s.logIn(ctx, userName(7), "198.19.7.7", decision.Failure)
		}
	}
}

func (s *Site) chance(p float64) bool { return s.random.Float64() < p }

func (s *Site) visitors(ctx context.Context, ago time.Duration) {
	busy := 1 + 0.6*math.Cos(2*math.Pi*(ago.Hours()-3)/24)
	user := s.random.IntN(users)
	s.callAPI(homeOf(user), int(busy*float64(6+s.random.IntN(10))))
	if !s.chance(busy / 5) {
		return
	}
	if s.chance(0.08) {
		s.logIn(ctx, userName(user), homeOf(user), decision.Failure)
	}
	s.logIn(ctx, userName(user), homeOf(user), decision.Success)
}

func (s *Site) guessAtAdmin(ctx context.Context) {
	for range 2 {
		name := []string{"admin", "root", "test", "info", "support", "webmaster", "user", "guest"}[s.random.IntN(8)]
		s.logIn(ctx, name, fmt.Sprintf("2001:db8:a:%x::1", s.random.IntN(30)), decision.Failure)
	}
}

// stuffCredentials tries leaked passwords, of which a few are right.
func (s *Site) stuffCredentials(ctx context.Context) {
	for range 3 + s.random.IntN(5) {
		account, outcome := s.random.IntN(3*users), decision.Failure
		if account < users && s.chance(0.03) {
			outcome = decision.Success
		}
		subnet := "203.0.113."
		if s.chance(0.7) {
			subnet = fmt.Sprintf("198.19.%d.", 100+s.random.IntN(10))
		}
		s.logIn(ctx, userName(account), fmt.Sprint(subnet, 1+s.random.IntN(1+s.random.IntN(12))), outcome)
	}
}

func (s *Site) logIn(ctx context.Context, account, ip string, outcome decision.Outcome) {
	if _, ticket, _ := s.Node.Engine.Begin(ctx, "login", &decision.Request{IP: netip.MustParseAddr(ip), Account: account}); ticket != nil {
		_, _ = s.Node.Engine.Settle(ticket, outcome) // the memory store has no faults
	}
}

func (s *Site) callAPI(ip string, times int) {
	for range times {
		_, _ = s.Node.Engine.CheckTraffic(&decision.Request{IP: netip.MustParseAddr(ip), Method: http.MethodGet, Path: "/api/items"})
	}
}

func (s *Site) scan(ip string) {
	for _, path := range []string{"/.env", "/.git/config", "/admin", "/backup.zip"} {
		_, _ = s.Node.Engine.CheckTraffic(&decision.Request{IP: netip.MustParseAddr(ip), Method: http.MethodGet, Path: path})
	}
}
