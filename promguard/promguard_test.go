package promguard_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/promguard"
)

func TestDecisionsReachTheCallersRegistry(t *testing.T) {
	guard, err := iplock.New(policy.Default())
	expect.NoError(t, err)
	defer guard.Close()
	registry := prometheus.NewRegistry()
	registry.MustRegister(promguard.NewCollector(guard))
	for range 2 {
		_, err := guard.Check(t.Context(), "sms", iplock.Request{IP: netip.MustParseAddr("203.0.113.7"), Attrs: map[string]string{"phone": "555-0100"}})
		expect.NoError(t, err)
	}
	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	expect.Contains(t, page.Body.String(), `rule="pause",scene="sms",verdict="deny"} 1`)
}
