package proxy

import (
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/front/httpgate"
)

// Site is one application behind the proxy.
type Site struct {
	// Hosts are names such as example.org and *.example.org. The first stands before the site's accounts.
	Hosts    []string
	Upstream *url.URL
}

// Sites picks the application by a request's host. It is safe for concurrent use.
type Sites struct {
	Gate    *httpgate.Gate
	Timeout time.Duration
	byHost  atomic.Pointer[map[string]http.Handler]
}

// Set replaces the sites. Requests that are under way go on.
func (s *Sites) Set(sites []Site) {
	byHost := map[string]http.Handler{}
	for _, site := range sites {
		handler := httpgate.ForSite(strings.TrimPrefix(match.HostOf(site.Hosts[0]), "*."), New(s.Gate, site.Upstream, s.Timeout))
		for _, host := range site.Hosts {
			byHost[match.HostOf(host)] = handler
		}
	}
	s.byHost.Store(&byHost)
}

func (s *Sites) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	byHost := *s.byHost.Load()
	host := match.HostOf(r.Host)
	handler := byHost[host]
	for handler == nil && host != "" { // the nearest wildcard wins
		_, host, _ = strings.Cut(host, ".")
		handler = byHost["*."+host]
	}
	if handler == nil {
		http.Error(w, "This server has no site of that name.", http.StatusMisdirectedRequest)
		return
	}
	handler.ServeHTTP(w, r)
}
