package forwardauth

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/front/page"
)

// statusHeader has the status that the visitor is to get, where the proxy cannot be answered with it.
const statusHeader = "X-Iplock-Status"

// errNotRouted is for an nginx that asks about a page's file, which it should fetch from the daemon. The page then uses its copy.
var errNotRouted = httpgate.NewRefusal(httpgate.KindDenied, http.StatusTooManyRequests, "page_denied", "")

// pageURL returns nil unless the request is for [page.Path], where a refusal's page gets its style and scripts.
func (o *original) pageURL() *url.URL {
	if !strings.HasPrefix(o.target, page.Path) { // spares every other request the parsing
		return nil
	}
	target, err := url.ParseRequestURI(o.target)
	if err != nil || target.Path != page.Path {
		return nil
	}
	return target
}

// servePagePath sends a file as a refusal, since a 200 would let the request through to the application.
// The files in deploy/ for Caddy and HAProxy turn the status back. Those for the other proxies have a route.
func (h *Handler) servePagePath(w http.ResponseWriter, r *http.Request, target *url.URL) {
	visitors := r.Clone(r.Context())
	visitors.URL = target
	h.gate.ServePagePath(refusingWriter{w}, visitors)
}

type refusingWriter struct{ http.ResponseWriter }

// WriteHeader always says 429, which iplock does not count when it reads the proxy's log.
func (w refusingWriter) WriteHeader(status int) {
	w.Header().Set(statusHeader, strconv.Itoa(status))
	w.ResponseWriter.WriteHeader(http.StatusTooManyRequests)
}
