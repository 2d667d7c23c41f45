package httpgate

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/front/login"
)

// visit is one request on its way through the gate.
type visit struct {
	*Gate
	r      *http.Request
	client clientip.Client
	req    decision.Request
	pass   decision.Pass
	// redeem uses up the request's solution to a challenge, once. It is nil if there is none.
	redeem func() bool
	logins []*guess
	places []*place

	// outermost is the visit itself, unless the gate stands inside another on the same node.
	// Only the outermost visit's copy of the fields below is used.
	outermost *visit
	// innerTraffic has the attributes that an inner gate added, for counting the response.
	innerTraffic atomic.Pointer[Traffic]
	// isLogin is set if the application began an attempt, or one that the gate began has failed.
	isLogin atomic.Bool
	// unreached is set if the application never saw the request.
	unreached atomic.Bool
}

type visitKey struct{}

// visitOf returns nil unless the request is inside a gate on the same node.
func (g *Gate) visitOf(r *http.Request) *visit {
	if v, ok := r.Context().Value(visitKey{}).(*visit); ok && v.Node == g.Node {
		return v
	}
	return nil
}

// newVisit inside an outer one applies only the rules that the outer gate had no values for.
func (g *Gate) newVisit(r *http.Request, outer *visit) *visit {
	v := &visit{Gate: g, client: g.Client(r)}
	ctx := context.WithValue(r.Context(), visitKey{}, v)
	if outer == nil {
		v.outermost = v
		v.r = r.WithContext(engine.WatchAttempts(ctx, &v.isLogin))
		restoreForm(v.r)
		v.req = g.Request(v.r, v.client)
		v.req.Pass = &v.pass
		mayBeLarge := r.ContentLength < 0 || r.ContentLength > smallBody
		if mayBeLarge && !v.client.IsProxy && v.client.Addr != clientip.Unknown { // many clients share those addresses
			v.req.Body.Turn = func() func() { return g.bodies.take(ctx, g.Node.Plan().ClientOf(v.client.Addr)) }
		}
		v.redeem = g.offerChallenges(&v.req, r.Header)
		return v
	}
	v.outermost = outer.outermost
	v.r = r.WithContext(ctx)
	v.redeem = outer.redeem
	traffic := &Traffic{request: v.r, functions: g.Attributes, outer: outer.req.Source}
	v.outermost.innerTraffic.Store(traffic)
	v.req = outer.req
	v.req.Source = traffic
	v.req.Pass = outer.req.Pass.Next()
	return v
}

// Unreached notes that the application could not be reached, so that a login is cancelled.
func (g *Gate) Unreached(r *http.Request) {
	if v := g.visitOf(r); v != nil {
		v.outermost.unreached.Store(true)
	}
}

// answered runs before the response leaves, so that the client's next request meets its effect.
// The status is 0 if the handler panicked.
func (v *visit) answered(answer *login.Answer) {
	v.settleLogins(answer)
	if v != v.outermost || answer.Status == 0 || v.isLogin.Load() || v.unreached.Load() {
		return
	}
	req := v.req
	req.Pass = nil
	if inner := v.innerTraffic.Load(); inner != nil {
		req.Source = inner
	}
	_, _ = v.engine.Observe("", &req, answer.Status) // the engine reports faults, and the response stands either way
}

func (v *visit) refuse(w http.ResponseWriter, refusal *Refusal) {
	v.outermost.unreached.Store(true)
	if isGRPC(v.r) {
		refuseGRPC(w, v.r, refusal)
		return
	}
	if refusal.Challenge != nil {
		refusal.form = v.formToResend(v.r)
	}
	v.Refuse(w, v.r, refusal)
}
