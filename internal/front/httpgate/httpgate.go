// Package httpgate is the one HTTP flow under the middleware, the reverse proxy and forward auth.
package httpgate

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/front/challenge"
	"github.com/iplock/iplock/internal/front/page"
	"github.com/iplock/iplock/internal/node"
)

// verbs are what a gate needs of the engine.
type verbs interface {
	CheckTraffic(req *decision.Request) (decision.Decision, error)
	CheckPreflight(req *decision.Request) (decision.Decision, error)
	CheckAddress(req *decision.Request) (d decision.Decision, refused bool)
	Observe(scene string, req *decision.Request, status int) (decision.Decision, error)
	Begin(ctx context.Context, scene string, req *decision.Request) (decision.Decision, *engine.Ticket, error)
	Redeem(ctx context.Context, query url.Values, ip netip.Addr) (deviceTokens []string, err error)
	Renew(t *engine.Ticket)
	Settle(t *engine.Ticket, outcome decision.Outcome) (decision.Decision, error)
}

// Gate stands in front of an application. Its exported fields are set before it is used.
type Gate struct {
	Node *node.Node
	// Attributes are read by Go functions, in place of what the policy declares.
	Attributes map[string]func(*http.Request) string
	// Render replaces the status line and body of a refusal. Its headers are already set.
	Render func(http.ResponseWriter, *http.Request, *Refusal)
	// Page is what a browser is shown.
	Page *page.Page

	engine     verbs
	challenger *challenge.Challenger
	attempts   *openAttempts
	bodies     *bodyTurns
}

// New returns a gate on a node.
func New(n *node.Node) *Gate {
	return &Gate{
		Node: n, Page: page.BuiltIn, engine: n.Engine, challenger: challenge.New(n),
		attempts: newOpenAttempts(), bodies: &bodyTurns{byClient: map[netip.Prefix]*clientTurns{}},
	}
}

// Wrap judges requests before next, and counts its responses.
func (g *Gate) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == page.Path {
			g.ServePagePath(w, r)
			return
		}
		outer := g.visitOf(r)
		if outer != nil && len(g.Attributes) == 0 { // wrapped twice with nothing to add, so counted once
			next.ServeHTTP(w, r)
			return
		}
		v := g.newVisit(r, outer)
		defer v.releasePlaces()
		if refusal := v.takePlaces(); refusal != nil {
			v.refuse(w, refusal)
			return
		}
		d, refusal := g.Admit(&v.req, v.r.Header, v.r.ContentLength != 0)
		if refusal == nil && r.URL.Path == engine.InvitePath {
			g.acceptInvite(w, v.r, v.client.Addr)
			return
		}
		if refusal == nil {
			refusal = v.beginLogins()
		}
		if refusal != nil {
			v.refuse(w, refusal)
			return
		}
		QuotaOf(&d).Set(w.Header())
		release := v.outlastHangUp()
		defer release()
		v.serve(w, next)
	})
}

// Client resolves the request's client, once.
func (g *Gate) Client(r *http.Request) clientip.Client {
	if v := g.visitOf(r); v != nil {
		return v.client
	}
	return g.Node.Resolve(r.RemoteAddr, r.Header)
}

// Request describes an HTTP request to the engine.
func (g *Gate) Request(r *http.Request, client clientip.Client) decision.Request {
	target := r.RequestURI
	if target == "" { // no server has read this request
		target = r.URL.RequestURI()
	}
	body := g.bodyOf(r)
	req := decision.Request{
		Method: r.Method, Host: r.Host, Path: target, Body: body,
		Source: &Traffic{Header: r.Header, Target: target, request: r, body: body, functions: g.Attributes},
	}
	Describe(&req, client, r.Header)
	return req
}

// Describe fills in who makes a request that the gate will answer, and why.
func Describe(req *decision.Request, client clientip.Client, header http.Header) {
	req.IP = client.Addr
	req.FromProxy = client.IsProxy
	req.Claimed = client.Claimed
	req.UserAgent = first(header, "User-Agent")
	req.FromBrowser = len(header["Accept-Language"]) > 0
	NoteCause(req, header)
}

// bodyOf prefers the visit's, since the application may have wrapped or read the request's own.
func (g *Gate) bodyOf(r *http.Request) *payload.Payload {
	if v := g.visitOf(r); v != nil && v.req.Body != nil {
		return v.req.Body
	}
	return payload.Of(r)
}
