package httpgate

import (
	"cmp"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/decision"
)

// solvers returns two tests of the request's solution, or nil if it can have none. A browser's
// cookie is a pass for many requests. A guess of a password must redeem it, which uses it up.
func (g *Gate) solvers(client netip.Addr, header http.Header) (passes, redeem func() bool) {
	if header[solutionHeader] == nil && header["Cookie"] == nil {
		return nil, nil
	}
	redeem = sync.OnceValue(func() bool {
		return g.challenger.Redeem(client, cmp.Or(header.Get(solutionHeader), cookieValue(header, solutionCookie)))
	})
	passes = func() bool {
		return g.challenger.IsPass(client, cookieValue(header, solutionCookie)) || header[solutionHeader] != nil && redeem()
	}
	return passes, redeem
}

// offerChallenges lets the engine test the request's solution, and returns the test that uses it up.
func (g *Gate) offerChallenges(req *decision.Request, header http.Header) (redeem func() bool) {
	req.Solved, redeem = g.solvers(req.IP, header)
	switch {
	case !wantsPage(header):
	case redeem == nil:
		req.Redeem = func() bool { return false }
	default:
		req.Redeem = redeem
	}
	return redeem
}

// Redeem reports whether the request carries a good solution to a challenge, and uses that up.
func (g *Gate) Redeem(r *http.Request) bool {
	_, redeem := g.solvers(g.Client(r).Addr, r.Header)
	if v := g.visitOf(r); v != nil {
		redeem = v.redeem
	}
	return redeem != nil && redeem()
}

// Challenge answers a request with a proof of work, for an application that has asked the guard itself.
// Only the application knows the wait, which it tells by setting Retry-After.
func (g *Gate) Challenge(w http.ResponseWriter, r *http.Request) {
	var d decision.Decision
	if wait, err := strconv.ParseUint(w.Header().Get("Retry-After"), 10, 32); err == nil {
		d.RetryAfter = time.Duration(wait) * time.Second
	}
	refusal := g.challengeOf(&decision.Request{IP: g.Client(r).Addr, Method: r.Method}, &d)
	refusal.form = g.formToResend(r)
	g.Refuse(w, r, refusal)
}

func (g *Gate) challengeOf(req *decision.Request, d *decision.Decision) *Refusal {
	refusal := NewRefusal(KindChallenge, http.StatusTooManyRequests, "checking", "")
	refusal.Decision = *d
	refusal.Decision.Reference.Client = g.Node.Plan().ClientOf(req.IP).Addr()
	refusal.Challenge = g.challenger.Issue(req.IP)
	refusal.reload = req.Method == http.MethodGet
	return refusal
}
