package clientip_test

import (
	"net/netip"
	"testing"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/expect"
)

func TestOnlyAnInternalAddressWithAllTheTrafficIsWarnedOf(t *testing.T) {
	for text, want := range map[string]bool{
		"10.1.2.3": true, "172.16.0.1": true, "192.168.0.1": true, "127.0.0.1": true, "0.0.0.0": true, "fd00::1": true, "::1": true,
		"203.0.113.7": false, "172.32.0.1": false, "192.0.2.1": false, "2001:db8::1": false,
	} {
		var watch clientip.Watch
		for range 100 {
			watch.Counted(netip.MustParseAddr(text))
		}
		_, warned := watch.Warnings()["one_address"]
		expect.Equal(t, text, warned, want)
	}
}
