package httpguard_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/httpguard"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policyfile"
)

const exportsPolicy = `
attributes: {api_key: {header: X-API-Key}}
scenes:
  export:
    count: concurrent
    match: {paths: [/export]}
    rules: [{name: jobs, by: [api_key], limit: 1, limit_by: {plan: {pro: 2}}}]
  api:
    count: requests
    match: {}
    charge: allowed
    rules: [{name: month, by: [api_key], calendar: month, limit: 4}]
`

func TestAPlaceLastsAsLongAsItsResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, err := policyfile.Parse([]byte(exportsPolicy))
		expect.NoError(t, err)
		guard, err := iplock.New(p)
		expect.NoError(t, err)
		defer guard.Close()
		plan := httpguard.WithAttribute("plan", func(r *http.Request) string { return r.Header.Get("X-API-Key") })
		handler := httpguard.New(guard, plan).Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusOK)
			length, err := time.ParseDuration(r.URL.RawQuery)
			if err != nil {
				panic(http.ErrAbortHandler)
			}
			time.Sleep(length)
		}))
		get := func(key, target string) (answer *httptest.ResponseRecorder) {
			defer func() { _ = recover() }()
			answer = httptest.NewRecorder()
			req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
			req.Header.Set("X-API-Key", key)
			handler.ServeHTTP(answer, req)
			return answer
		}

		go get("free", "/export?10m")
		go get("pro", "/export?10m")
		time.Sleep(9 * time.Minute)
		expect.Equal(t, "beside a long one", get("free", "/export?0s").Code, http.StatusTooManyRequests)
		expect.Equal(t, "under a higher limit", get("pro", "/export?0s").Code, http.StatusOK)
		expect.Equal(t, "the quota that is left", get("free", "/other?0s").Header().Get("X-RateLimit-Remaining"), "2")
		time.Sleep(time.Minute)
		get("free", "/export?panic")
		expect.Equal(t, "after an end and a panic", get("free", "/export?0s").Code, http.StatusOK)
		expect.Contains(t, get("free", "/export?0s").Body.String(), "31 days")
		usage, err := guard.Usage(t.Context(), "export", iplock.Request{IP: netip.MustParseAddr("192.0.2.1"), Attrs: map[string]string{"api_key": "free"}})
		expect.NoError(t, err)
		expect.Equal(t, "places after the quota has refused", usage[0].Used, 0)
	})
}

// keysSite has the key "good", and lets an address send three requests.
func keysSite(t *testing.T) *site {
	table := filepath.Join(t.TempDir(), "plans.csv")
	expect.NoError(t, os.WriteFile(table, []byte("api_key,plan\ngood,pro\n"), 0o600))
	return newSite(t, `
attributes: {api_key: {header: X-API-Key, required: true}, plan: {from: api_key, table: `+table+`, required: true}}
scenes:
  export: {count: concurrent, match: {paths: [/export]}, rules: [{name: jobs, by: [api_key], limit: 1, limit_by: {plan: {pro: 2}}}]}
  api:
    count: requests
    match: {}
    charge: allowed
    rules: [{name: key, by: [api_key], window: 1h, limit: 9, limit_by: {plan: {pro: 99}}}, {name: ip, by: [ip], window: 1h, limit: 3}]
`, welcome)
}

func TestAPreflightNeedsNoPlace(t *testing.T) {
	keysSite(t).answers(http.StatusOK, "OPTIONS /export", "Origin: https://app.example", "Access-Control-Request-Method: POST")
}

func TestMadeUpKeysCountAgainstTheirAddress(t *testing.T) {
	for _, line := range []string{"GET /export", "GET /other"} {
		s := keysSite(t)
		for range 3 {
			expect.Contains(t, s.answers(http.StatusBadRequest, line, "X-API-Key: guess").Body.String(), "api_key: it is not known")
		}
		wrong := s.answers(http.StatusTooManyRequests, line, "X-API-Key: guess")
		right := s.answers(http.StatusTooManyRequests, line, "X-API-Key: good")
		expect.Equal(t, "the answer tells the keys apart", wrong.Body.String(), right.Body.String())
		s.answers(http.StatusOK, line, "X-API-Key: good", "From: 198.51.100.1")
	}
}
