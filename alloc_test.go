//go:build !race

// The race detector makes sync.Pool drop what it is given.

package iplock_test

import (
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

func TestACheckInMemoryAllocatesNothing(t *testing.T) {
	s := newSite(t, "")
	req := at("/api/orders/7?page=2", "2001:db8::1")
	req.Method, req.Host, req.Attrs = "GET", "example.org", map[string]string{"phone": "+1 555 0100"}
	for _, scene := range []string{"api", "sms"} {
		expect.Equal(t, "allocations in "+scene, testing.AllocsPerRun(1000, func() { _, _ = s.Check(t.Context(), scene, req) }), 0)
	}
}
