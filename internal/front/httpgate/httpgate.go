// Package httpgate is the one HTTP flow under the middleware, the reverse proxy and forward auth.
package httpgate

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/node"
)

// Gate stands in front of an application.
type Gate struct {
	Node *node.Node
	// Attributes are read by Go functions, in place of what the policy declares.
	Attributes map[string]func(*http.Request) string
	// Render replaces the status line and body of a refusal. Its headers are already set.
	Render func(http.ResponseWriter, *http.Request, *Refusal)
}

// visit is one request on its way through the gate.
type visit struct {
	*Gate
	r      *http.Request
	client clientip.Client
	req    decision.Request
	pass   decision.Pass
	// outermost is the visit itself, unless the gate stands inside another on the same node.
	outermost *visit
	// innerTraffic has the attributes that an inner gate added, for counting the response.
	innerTraffic atomic.Pointer[Traffic]

	attempts []attempt
	// isLogin is set if the gate or the application began an attempt.
	isLogin atomic.Bool
	// unreached is set if the application never saw the request.
	unreached atomic.Bool
}

type visitKey struct{}

func visitOf(r *http.Request) *visit {
	v, _ := r.Context().Value(visitKey{}).(*visit)
	return v
}

// Client resolves the request's client, once.
func (g *Gate) Client(r *http.Request) clientip.Client {
	if v := visitOf(r); v != nil && v.Node == g.Node {
		return v.client
	}
	return g.Node.Resolve(r.RemoteAddr, r.Header)
}

// Request describes an HTTP request to the engine.
func (g *Gate) Request(r *http.Request, client clientip.Client) decision.Request {
	target := cmp.Or(r.RequestURI, r.URL.RequestURI())
	return decision.Request{
		IP: client.Addr, FromProxy: client.IsProxy, Method: r.Method, Host: r.Host, Path: target, UserAgent: r.UserAgent(),
		Source: &Traffic{Header: r.Header, Target: target, request: r, functions: g.Attributes},
	}
}

// Solved reports whether the request carries a good solution to a challenge, and uses that up.
func (g *Gate) Solved(r *http.Request, req *decision.Request) bool {
	solver := Solver(g.Node, req, r.Header)
	if v := visitOf(r); v != nil && v.Node == g.Node {
		solver = v.req.Solved
	}
	return solver != nil && solver()
}

// Unreached notes that the application could not be reached, so that a login is cancelled.
func Unreached(r *http.Request) {
	if v := visitOf(r); v != nil {
		v.outermost.unreached.Store(true)
	}
}

// Wrap judges requests before next, and counts its responses.
func (g *Gate) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		outer := visitOf(r)
		if outer != nil && outer.Node != g.Node {
			outer = nil
		}
		if outer != nil && len(g.Attributes) == 0 { // wrapped twice with nothing to add, so counted once
			next.ServeHTTP(w, r)
			return
		}
		v := g.newVisit(r, outer)
		d, refusal := Admit(g.Node, &v.req, r.Header)
		if refusal == nil {
			refusal = v.beginLogins()
		}
		switch {
		case refusal != nil:
			v.refuse(w, refusal)
		case isPreflight(r.Method, r.Header) && len(v.attempts) == 0:
			next.ServeHTTP(w, v.r)
		default:
			QuotaOf(&d).Set(w.Header())
			watch(w, v.outlastHangUp(), next, v.answered)
		}
	})
}

// newVisit inside an outer one applies only the rules that the outer gate had no values for.
func (g *Gate) newVisit(r *http.Request, outer *visit) *visit {
	v := &visit{Gate: g, client: g.Client(r)}
	ctx := context.WithValue(r.Context(), visitKey{}, v)
	if outer == nil {
		v.outermost = v
		v.r = r.WithContext(engine.WatchAttempts(ctx, &v.isLogin))
		v.req = g.Request(v.r, v.client)
		v.req.Pass = &v.pass
		return v
	}
	v.outermost = outer.outermost
	v.r = r.WithContext(ctx)
	traffic := &Traffic{request: v.r, functions: g.Attributes, outer: outer.req.Source}
	v.outermost.innerTraffic.Store(traffic)
	v.req = outer.req
	v.req.Source = traffic
	v.req.Pass = outer.req.Pass.Next()
	return v
}

// No browser sends a fragment, and servers disagree on whether it is part of the path or the query.
var errFragment = &Refusal{Status: http.StatusBadRequest, Message: "The request is not valid (write # in an address as %23)."}

// Admit judges a request before the application sees it. The refusal is nil if it may go on.
func Admit(n *node.Node, req *decision.Request, header http.Header) (decision.Decision, *Refusal) {
	if strings.Contains(req.Path, "#") && !n.Plan().Source.Shadow {
		return decision.Decision{}, errFragment
	}
	if !isPreflight(req.Method, header) {
		if req.Solved == nil {
			req.Solved = Solver(n, req, header)
		}
		d, err := n.CheckTraffic(req)
		return d, refusalOf(n, req, &d, err)
	}
	// A banned client's preflight goes through: otherwise its browser would hide the 429 that follows.
	d, err := n.ScreenTraffic(req)
	if d.Reason == decision.Banned && d.RetryAfter > 0 {
		return d, nil
	}
	return d, refusalOf(n, req, &d, err)
}

// isPreflight is strict, since preflights spend nothing: a browser's carries no credentials and no body.
func isPreflight(method string, header http.Header) bool {
	return method == http.MethodOptions && header.Get("Origin") != "" && header.Get("Access-Control-Request-Method") != "" &&
		header.Get("Authorization") == "" && header.Get("Cookie") == "" && header.Get("Content-Type") == "" &&
		cmp.Or(header.Get("Content-Length"), "0") == "0"
}

// answered runs before the response leaves, so that the client's next request meets its effect.
// The status is 0 if the handler panicked.
func (v *visit) answered(status int, header http.Header) {
	v.settleLogins(status, header)
	if v != v.outermost || status == 0 || v.isLogin.Load() || v.unreached.Load() {
		return
	}
	req := v.req
	req.Pass = nil
	if inner := v.innerTraffic.Load(); inner != nil {
		req.Source = inner
	}
	_, _ = v.Node.Observe("", &req, status) // the engine reports faults, and the response stands either way
}

func (v *visit) refuse(w http.ResponseWriter, refusal *Refusal) {
	v.outermost.unreached.Store(true)
	refusal.Resume(v.r)
	if v.Render == nil || refusal.Challenge != nil {
		refusal.Write(w, v.r.Header)
		return
	}
	refusal.SetHeaders(w.Header(), v.r.Header)
	v.Render(w, v.r, refusal)
}
