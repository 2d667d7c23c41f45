package clientip

import (
	"fmt"
	"net/http"
	"net/netip"
	"sync/atomic"

	"github.com/iplock/iplock/internal/base/subject"
)

// A sign of a wrong set-up raises a score by one, and a healthy request lowers it. At warnScore it is warned of.
const (
	warnScore = 50
	maxScore  = 500
	// The score of one address rises only while it has over nine tenths of the traffic.
	otherAddressWeight = 9
)

var cdnHeaders = []string{"Cf-Connecting-Ip", "True-Client-Ip", "Fastly-Client-Ip", "X-Azure-Clientip", cloudFrontHeader}

// Watch notices a proxy set-up under which everyone would share one count.
// In a steady state, healthy or not, it only reads.
type Watch struct {
	lumped  score[netip.Addr]
	ignored score[string]
}

type score[T comparable] struct {
	points  atomic.Int64
	suspect atomic.Pointer[T]
}

func (s *score[T]) raise(suspect T, otherwise int64) {
	switch current, points := s.suspect.Load(), s.points.Load(); {
	case current != nil && *current == suspect:
		if points < maxScore {
			s.points.Add(1)
		}
	case points > 0:
		s.lower(otherwise)
	default:
		s.suspect.Store(new(suspect))
		s.points.Store(1)
	}
}

func (s *score[T]) lower(by int64) {
	if s.points.Load() > 0 {
		s.points.Add(-by)
	}
}

// mayStartInternal has the first octets of the private, loopback and unknown addresses. It settles most clients in one step.
var mayStartInternal = [256]bool{0: true, 10: true, 127: true, 172: true, 192: true}

// Counted notes the address that a request was counted under.
func (w *Watch) Counted(addr netip.Addr) {
	surelyPublic := addr.Is4() && !mayStartInternal[addr.As4()[0]]
	if !surelyPublic && (addr.IsPrivate() || addr.IsLoopback() || addr == Unknown) {
		w.lumped.raise(addr, otherAddressWeight)
	} else {
		w.lumped.lower(otherAddressWeight)
	}
}

// Resolved notes whether a request's headers name another client than the one that was believed.
func (w *Watch) Resolved(client Client, header http.Header) {
	if !client.PeerTrusted && client.Claimed == "" { // which spares most requests a second look at their headers
		w.ignored.lower(1)
		return
	}
	for _, name := range cdnHeaders {
		if lines := header[name]; len(lines) > 0 {
			named, _ := subject.ParseAddr(lines[0])
			if name == cloudFrontHeader {
				named = viewerAddress(lines[0])
			}
			if named != client.Addr {
				w.ignored.raise(name, 1)
				return
			}
		}
	}
	if !client.PeerTrusted && len(header["X-Forwarded-For"]) > 0 {
		w.ignored.raise("X-Forwarded-For", 1)
	} else {
		w.ignored.lower(1)
	}
}

// Warnings returns what is wrong, by kind, with the setting to change.
func (w *Watch) Warnings() map[string]string {
	warnings := map[string]string{}
	if w.lumped.points.Load() >= warnScore {
		warnings["one_address"] = fmt.Sprintf("nearly all traffic is counted under %v, so one ban would refuse everyone: "+
			"if that is a proxy, add it to client_ip.trusted_proxies and check client_ip.header; "+
			"in API calls, send the end user's address, or peer and headers", *w.lumped.suspect.Load())
	}
	if w.ignored.points.Load() >= warnScore {
		warnings["untrusted_header"] = fmt.Sprintf("peers that are not trusted keep sending %s, so a proxy or CDN is being counted as the client: "+
			"add its ranges to client_ip.trusted_proxies or client_ip.trusted_proxy_files, and check client_ip.header", *w.ignored.suspect.Load())
	}
	return warnings
}
