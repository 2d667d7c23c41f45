// Package clientip finds the client behind trusted proxies. Every way in uses it.
package clientip

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/policy"
)

// maxHops trusted proxies may stand in a row.
const maxHops = 64

// Unknown is the address of every client whose own cannot be told. They share
// its counts, which is neither a free pass nor a charge to the proxy.
var Unknown = netip.IPv4Unspecified()

// Client is the outcome of resolving.
type Client struct {
	Addr netip.Addr
	// IsProxy means that a trusted proxy sent the request for itself, as a health check does.
	IsProxy bool
	// PeerTrusted means that the request came through a trusted proxy.
	PeerTrusted bool
	// Claimed is whom a peer that is not trusted says that it speaks for. It is any text.
	Claimed string
}

// Resolver believes one header, and only from trusted proxies.
type Resolver struct {
	trusted   *netlist.List
	trustUnix bool
	header    string
}

// New expects validated settings, and the files that they name.
func New(settings policy.ClientIP, files []*netlist.Table) *Resolver {
	return &Resolver{
		trusted:   netlist.New(slices.DeleteFunc(slices.Clone(settings.TrustedProxies), IsUnix), files...),
		trustUnix: slices.ContainsFunc(settings.TrustedProxies, IsUnix),
		header:    http.CanonicalHeaderKey(cmp.Or(settings.Header, policy.DefaultHeader)),
	}
}

// IsUnix reports whether a peer, as net/http, nginx or a policy names it, is on a unix socket.
func IsUnix(peer string) bool {
	return peer == policy.UnixSocket || peer == "unix:" || strings.HasPrefix(peer, "@") || strings.HasPrefix(peer, "/")
}

// Header is the one that is believed.
func (r *Resolver) Header() string { return r.header }

// Trusted is the list of trusted proxies.
func (r *Resolver) Trusted() *netlist.List { return r.trusted }

// Trusts reports whether the address is a trusted proxy's.
func (r *Resolver) Trusts(addr netip.Addr) bool { return r.trusted.Contains(addr) }

// Resolve walks from the peer through the header, right to left, to the first hop that is not trusted.
func (r *Resolver) Resolve(peer string, header http.Header) Client {
	addr, ok := subject.ParseAddr(peer)
	if !ok {
		addr = Unknown
	}
	isTrustedAddress := ok && r.Trusts(addr)
	isTrustedSocket := r.trustUnix && (peer == "" || IsUnix(peer))
	if !isTrustedAddress && !isTrustedSocket {
		return Client{Addr: addr, Claimed: claimed(header)}
	}
	lines := header[r.header]
	if len(lines) == 0 {
		return Client{Addr: addr, IsProxy: true, PeerTrusted: true}
	}
	if r.header == cloudFrontHeader {
		return Client{Addr: viewerAddress(lines[len(lines)-1]), PeerTrusted: true}
	}
	return Client{Addr: r.walk(strings.Join(lines, ","), r.header == "Forwarded"), PeerTrusted: true}
}

// claimed returns the client that a CDN's header names, or else the last hop of X-Forwarded-For.
func claimed(header http.Header) string {
	for _, name := range cdnHeaders {
		if lines := header[name]; len(lines) > 0 && name != cloudFrontHeader { // which has a port, and comes with X-Forwarded-For
			return lines[0]
		}
	}
	return LastHop(strings.Join(header[policy.DefaultHeader], ","))
}

// LastHop returns what the peer itself has added to X-Forwarded-For.
func LastHop(hops string) string { return hops[strings.LastIndexByte(hops, ',')+1:] }

// ResolveLogged walks the X-Forwarded-For that a log has of a trusted peer, whichever header the policy names.
func (r *Resolver) ResolveLogged(hops string) netip.Addr { return r.walk(hops, false) }

func (r *Resolver) walk(hops string, rfc7239 bool) netip.Addr {
	for range maxHops {
		// Quotes are ignored on purpose: an open one from the client must not swallow the proxy's own hop.
		comma := strings.LastIndexByte(hops, ',')
		hop := hops[comma+1:]
		if rfc7239 {
			hop = forwardedFor(hop)
		}
		addr, ok := subject.ParseAddr(hop)
		if !ok {
			return Unknown
		}
		if comma < 0 || !r.Trusts(addr) {
			return addr
		}
		hops = hops[:comma]
	}
	return Unknown
}

const cloudFrontHeader = "Cloudfront-Viewer-Address"

// viewerAddress reads CloudFront's address and port. It puts no brackets around IPv6, so the last colon is the port's.
func viewerAddress(text string) netip.Addr {
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 {
		if addr, ok := subject.ParseAddr(text[:colon]); ok {
			return addr
		}
	}
	if addr, ok := subject.ParseAddr(text); ok {
		return addr
	}
	return Unknown
}

// forwardedFor returns the "for" parameter of an RFC 7239 element.
func forwardedFor(element string) string {
	for pair := range strings.SplitSeq(element, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}
