// Package forwardauth answers the proxies that ask before they pass a request on.
//
// Each proxy lets a client forge the headers of the others, so each has a route
// of its own, and nothing falls back from one to another.
package forwardauth

import (
	"net/http"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/callers"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/front/rest"
)

// Prefix is where the routes start.
const Prefix = "/v1/auth/"

// TokenHeader carries the API token where Authorization belongs to the end user.
const TokenHeader = "X-Iplock-Token" //nolint:gosec // a header's name

const (
	forwardedFor = "X-Forwarded-For"
	// bodyHeader has the original request's Content-Length or Transfer-Encoding, since the proxy sends no body.
	bodyHeader = "X-Original-Body"
)

// Handler must get its requests as they were sent: Envoy's hold the client's own path.
type Handler struct{ gate *httpgate.Gate }

// New returns the routes under [Prefix].
func New(gate *httpgate.Gate) *Handler { return &Handler{gate: gate} }

// original is the request that a proxy asks about.
type original struct{ peer, method, host, target string }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := strings.TrimPrefix(r.RequestURI, Prefix)
	if target, ok := strings.CutPrefix(route, "envoy"); ok {
		h.serve(w, r, original{lastHop(r.Header), r.Method, r.Host, "/" + strings.TrimPrefix(target, "/")}, forEnvoy)
		return
	}
	switch name, _, _ := strings.Cut(route, "?"); name {
	case "nginx":
		h.serveNginx(w, r)
	case "caddy", "traefik", "haproxy":
		header := r.Header
		h.serve(w, r, original{lastHop(header), header.Get("X-Forwarded-Method"), header.Get("X-Forwarded-Host"), header.Get("X-Forwarded-Uri")}, nil)
	default:
		rest.WriteProblem(w, &rest.Problem{Status: http.StatusNotFound, Detail: "forward auth is for nginx, caddy, traefik, haproxy and envoy"})
	}
}

// forEnvoy keeps a refusal from being a 5xx, which Envoy takes for a daemon that is down, and lets through.
func forEnvoy(refusal httpgate.Refusal) *httpgate.Refusal {
	if refusal.Status >= http.StatusInternalServerError {
		refusal.Status = http.StatusTooManyRequests
	}
	return &refusal
}

// serve is for the proxies that hand a refusal to the client as it is. Adapt may be nil.
func (h *Handler) serve(w http.ResponseWriter, r *http.Request, o original, adapt func(httpgate.Refusal) *httpgate.Refusal) {
	if o.peer == "" || o.target == "" {
		misconfigured(w, forwardedFor+" or X-Forwarded-Uri")
		return
	}
	if target := o.pageURL(); target != nil {
		h.servePagePath(w, r, target)
		return
	}
	quota, refusal := h.admit(r, o)
	if refusal == nil {
		quota.Set(w.Header())
		return
	}
	if adapt != nil {
		refusal = adapt(*refusal)
	}
	h.gate.Refuse(w, r, refusal)
}

func (h *Handler) admit(r *http.Request, o original) (httpgate.Quota, *httpgate.Refusal) {
	delete(r.Header, TokenHeader) // it is the proxy's credential, and not the client's
	client := h.gate.Node.Resolve(o.peer, r.Header)
	req := decision.Request{Method: o.method, Host: o.host, Path: o.target, AwaitsLog: true, Source: &httpgate.Traffic{Header: r.Header, Target: o.target}}
	req.OnlyScenes = callers.Of(r.Context()).Scenes
	httpgate.Describe(&req, client, r.Header)
	hasBody := r.ContentLength > 0 || slices.ContainsFunc(r.Header[bodyHeader], func(size string) bool { return size != "" && size != "0" })
	d, refusal := h.gate.Admit(&req, r.Header, hasBody)
	return httpgate.QuotaOf(&d), refusal
}

// lastHop takes the proxy's own peer off X-Forwarded-For, which leaves the header as that peer sent it.
func lastHop(header http.Header) string {
	hops := strings.Join(header[forwardedFor], ",")
	comma := strings.LastIndexByte(hops, ',')
	delete(header, forwardedFor)
	if comma >= 0 {
		header.Set(forwardedFor, hops[:comma])
	}
	return strings.TrimSpace(hops[comma+1:])
}

func misconfigured(w http.ResponseWriter, headers string) {
	rest.WriteProblem(w, &rest.Problem{
		Status: http.StatusBadRequest, Detail: "the proxy did not send " + headers + ": use the configuration in deploy/",
	})
}
