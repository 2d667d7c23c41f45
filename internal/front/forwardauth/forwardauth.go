// Package forwardauth answers the proxies that ask before they pass a request on.
//
// Each proxy lets a client forge the headers of the others, so each has a route
// of its own, and nothing falls back from one to another.
package forwardauth

import (
	"hash/maphash"
	"net/http"
	"strings"

	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/node"
)

// Prefix is where the routes start.
const Prefix = "/v1/auth/"

const forwardedFor = "X-Forwarded-For"

// Handler must get its requests as they were sent: Envoy's hold the client's own path.
type Handler struct {
	node   *node.Node
	seed   maphash.Seed
	passed *recent.Map[uint64, pass]
}

// New returns the routes under [Prefix].
func New(n *node.Node) *Handler {
	return &Handler{node: n, seed: maphash.MakeSeed(), passed: recent.New[uint64, pass](maxPasses)}
}

// original is the request that a proxy asks about.
type original struct{ peer, method, host, target string }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := strings.TrimPrefix(r.RequestURI, Prefix)
	if target, ok := strings.CutPrefix(route, "envoy"); ok {
		h.serve(w, r, original{lastHop(r.Header), r.Method, r.Host, "/" + strings.TrimPrefix(target, "/")})
		return
	}
	switch name, _, _ := strings.Cut(route, "?"); name {
	case "nginx":
		h.serveNginx(w, r)
	case "caddy", "traefik":
		header := r.Header
		h.serve(w, r, original{lastHop(header), header.Get("X-Forwarded-Method"), header.Get("X-Forwarded-Host"), header.Get("X-Forwarded-Uri")})
	default:
		rest.WriteProblem(w, &rest.Problem{Status: http.StatusNotFound, Detail: "forward auth is for nginx, caddy, traefik and envoy"})
	}
}

// serve is for the proxies that hand a refusal to the client as it is.
func (h *Handler) serve(w http.ResponseWriter, r *http.Request, o original) {
	if o.peer == "" || o.target == "" {
		misconfigured(w, forwardedFor+" or X-Forwarded-Uri")
	} else if quota, refusal := h.admit(r, o); refusal != nil {
		refusal.Write(w, r.Header)
	} else {
		quota.Set(w.Header())
	}
}

func (h *Handler) admit(r *http.Request, o original) (httpgate.Quota, *httpgate.Refusal) {
	client := h.node.Resolve(o.peer, r.Header)
	d, refusal := httpgate.Admit(h.node, &decision.Request{
		IP: client.Addr, FromProxy: client.IsProxy, Method: o.method, Host: o.host, Path: o.target, UserAgent: r.UserAgent(),
		Source: &httpgate.Traffic{Header: r.Header, Target: o.target},
	}, r.Header)
	return httpgate.QuotaOf(&d), refusal
}

// lastHop takes the proxy's own peer off X-Forwarded-For, which leaves the header as that peer sent it.
func lastHop(header http.Header) string {
	hops := strings.Join(header[forwardedFor], ",")
	comma := strings.LastIndexByte(hops, ',')
	if delete(header, forwardedFor); comma >= 0 {
		header.Set(forwardedFor, hops[:comma])
	}
	return strings.TrimSpace(hops[comma+1:])
}

func misconfigured(w http.ResponseWriter, headers string) {
	rest.WriteProblem(w, &rest.Problem{
		Status: http.StatusBadRequest, Detail: "the proxy did not send " + headers + ": use the configuration in deploy/",
	})
}
