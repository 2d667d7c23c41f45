package clientip_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

func TestResolve(t *testing.T) {
	const proxy, xff = "10.0.0.1:4000", "X-Forwarded-For: "
	for _, c := range []struct{ name, setting, peer, headers, want string }{
		{"a port", "", proxy, xff + "203.0.113.7:50001", "203.0.113.7"},
		{"an IPv6 port", "", proxy, xff + "[2001:db8::1]:443", "2001:db8::1"},
		{"several lines", "", proxy, xff + "192.0.2.10\n" + xff + "203.0.113.7", "203.0.113.7"},
		{"trusted hops", "", proxy, xff + "192.0.2.10, 203.0.113.7, 10.0.0.2\n" + xff + "10.0.0.3", "203.0.113.7"},
		{"forged hops", "", proxy, "Forwarded: for=127.0.0.1\n" + xff + "127.0.0.1, 203.0.113.7", "203.0.113.7"},
		{"an untrusted peer", "", "198.51.100.9:1", xff + "203.0.113.7\nX-Real-IP: 203.0.113.7", "198.51.100.9"},
		{"a junk hop", "", proxy, xff + "192.0.2.10, unknown", "0.0.0.0"},
		{"an empty hop", "", proxy, xff, "0.0.0.0"},
		{"junk left of the client", "", proxy, xff + "unknown, 203.0.113.7", "203.0.113.7"},
		{"endless trusted hops", "", proxy, xff + "192.0.2.10" + strings.Repeat(",10.0.0.2", 100), "0.0.0.0"},
		{"the proxy itself", "", proxy, "X-Real-IP: 203.0.113.7", "10.0.0.1"},
		{"IPv4 in IPv6", "", "[::ffff:10.0.0.1]:1", xff + "::ffff:203.0.113.7", "203.0.113.7"},
		{"NAT64", "", proxy, xff + "64:ff9b::c633:6401", "198.51.100.1"},
		{"a unix socket", "", "@", xff + "203.0.113.7", "203.0.113.7"},
		{"Forwarded", "forwarded", proxy, `Forwarded: for="x, for=192.0.2.10, proto=https;For="[2001:db8::1]:4711"`, "2001:db8::1"},
		{"a CDN's header", "CF-Connecting-IP", proxy, xff + "192.0.2.10\nCf-Connecting-Ip: 203.0.113.7", "203.0.113.7"},
	} {
		header := http.Header{}
		for line := range strings.SplitSeq(c.headers, "\n") {
			name, value, _ := strings.Cut(line, ": ")
			header.Add(name, value)
		}
		resolver := clientip.New(policy.ClientIP{TrustedProxies: []string{"10.0.0.0/8", "unix"}, Header: c.setting}, nil)
		expect.Equal(t, c.name, resolver.Resolve(c.peer, header).Addr.String(), c.want)
	}
}

func TestASocketIsNotTrustedUnlessNamed(t *testing.T) {
	client := clientip.New(policy.ClientIP{}, nil).Resolve("@", http.Header{"X-Forwarded-For": {"203.0.113.7"}})
	expect.Equal(t, "client", client, clientip.Client{Addr: clientip.Unknown, Claimed: "203.0.113.7"})
}

func TestCloudFrontsViewerAddressEndsInAPort(t *testing.T) {
	resolver := clientip.New(policy.ClientIP{TrustedProxies: []string{"10.0.0.1"}, Header: "CloudFront-Viewer-Address"}, nil)
	for sent, want := range map[string]string{
		"2001:db8:1:1:a:b:c:d:46532": "2001:db8:1:1:a:b:c:d", "2001:db8::1:4653": "2001:db8::1", "[2001:db8::1]:443": "2001:db8::1",
		"203.0.113.7:46532": "203.0.113.7", "203.0.113.7": "203.0.113.7", "junk:1": "0.0.0.0",
	} {
		expect.Equal(t, sent, resolver.Resolve("10.0.0.1:1", http.Header{"Cloudfront-Viewer-Address": {sent}}).Addr.String(), want)
	}
}
