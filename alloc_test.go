//go:build !race

// The race detector makes sync.Pool drop what it is given.

package iplock_test

import (
	"path/filepath"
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

func TestAQuotaInMemoryAllocatesNothing(t *testing.T) {
	files, _ := geoFiles(t)
	plans := saveFile(t, filepath.Join(t.TempDir(), "plans.csv"), "api_key,plan\nk,pro\n")
	s := newSite(t, files+"lists: {deny: [country:FR]}\nattributes: {plan: {from: api_key, table: "+plans+"}}\n"+charged(`
		{name: owner, by: [asn], window: 1h, limit: 5000}, {name: month, by: [api_key], calendar: month, limit: 1, limit_by: {plan: {pro: 5000}}},
		{name: hour, by: [ip], window: 1h, limit: 500}`))
	req := withKey("k", "")
	expect.Equal(t, "allocations while allowed", testing.AllocsPerRun(499, func() { _, _ = s.Check(t.Context(), "api", req) }), 0)
	expect.Equal(t, "usage", s.usage("api", req), "owner 500/5000 hour 500/500 month 500/5000")
}
