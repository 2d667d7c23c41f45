package admission

import (
	"net/http"
	"net/netip"
	"sync"
)

// LimitStreams holds a client's HTTP/2 requests to its limit of connections, since one connection carries hundreds.
func LimitStreams(next http.Handler, limits Limits) http.Handler {
	open := &streams{byClient: map[netip.Prefix]int{}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peer, err := netip.ParseAddrPort(r.RemoteAddr)
		if r.ProtoMajor < 2 || err != nil {
			next.ServeHTTP(w, r)
			return
		}
		client, capped := limits.ClientOf(peer.Addr().Unmap())
		count := open.add(client, +1)
		defer open.add(client, -1)
		if capped && count > limits.PerClient {
			limits.Closed.Add(1)
			w.Header().Set("Retry-After", "1")
			http.Error(w, "Too many requests at once.", http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// streams counts the requests that are being served.
type streams struct {
	mu       sync.Mutex
	byClient map[netip.Prefix]int
}

func (s *streams) add(client netip.Prefix, change int) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	count = s.byClient[client] + change
	s.byClient[client] = count
	if count == 0 {
		delete(s.byClient, client)
	}
	return count
}
