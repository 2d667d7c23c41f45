package httpguard_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

// shop has the front page and items, and asks for credentials under /dav/.
func shop(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasPrefix(r.URL.Path, "/dav/") && r.Header.Get("Authorization") == "":
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path != "/" && !strings.Contains(r.URL.Path, "/item"):
		http.NotFound(w, r)
	}
}

func TestTheScannerRuleTellsAScannerFromABusyHonestClient(t *testing.T) {
	const referer, credentials, never = "Referer: https://example.org/", "Authorization: Bearer x", 0
	for name, c := range map[string]struct {
		// Each round sends these, with # as its number.
		requests    []string
		header      string
		rounds      int
		bannedAfter int
	}{
		"missing pages and nothing else":        {[]string{"GET /probe#"}, "X: y", 40, 30},
		"padded, with a forged Referer":         {[]string{"GET /?x=#", "GET //", "GET /probe#"}, referer, 500, 400},
		"by a method of its own":                {[]string{"FOO /probe#"}, "X: y", 500, 400},
		"a gallery of missing images":           {[]string{"GET /img/#.jpg"}, referer, 300, never},
		"images of a page that hides its place": {[]string{"GET /img/#.jpg"}, "Sec-Fetch-Site: same-origin", 300, never},
		"a page whose login has expired":        {[]string{"GET /dav/#"}, referer, 300, never},
		"a client that is asked on each path":   {[]string{"GET /dav/#"}, "X: y", 300, never},
		"a sync that deletes what is gone":      {[]string{"GET /dav/item", "HEAD /dav/#", "DELETE /dav/#"}, credentials, 300, never},
		"a crawler on an old sitemap":           {[]string{"GET /gone#", "GET /item#a", "GET /item#b"}, "X: y", 2000, never},
	} {
		s := newSite(t, "", shop)
		bannedAfter := never
		for round := 0; round < c.rounds && bannedAfter == never; round++ {
			for _, line := range c.requests {
				if s.do(request(strings.ReplaceAll(line, "#", strconv.Itoa(round)), "", c.header)).Code == http.StatusTooManyRequests {
					bannedAfter = round
				}
			}
		}
		expect.Equal(t, name, bannedAfter, c.bannedAfter)
	}
}

func TestAScannersBanRecordsItsLastPaths(t *testing.T) {
	s := newSite(t, "", shop)
	for i := range 30 {
		s.answers(404, fmt.Sprintf("GET /probe%d%%0A?token=secret", i))
	}
	service, err := adminapi.New(s.guard)
	expect.NoError(t, err)
	defer service.Close()
	page, err := service.Bans(t.Context(), adminapi.BanQuery{})
	expect.NoError(t, err)
	expect.Equal(t, "the reason", page.Bans[0].Reason, "/probe25 /probe26 /probe27 /probe28 /probe29")
}

func TestOnlyATruePreflightIsFreeAndOnlyWithinALimit(t *testing.T) {
	s := newSite(t, "attributes: {tenant: {header: X-Tenant}}\nscenes: {api: {count: requests, match: {}, rules: [{name: r, by: [ip], limit: 1, window: 1h}]}}", welcome)
	preflight := []string{"Origin: https://app.example", "Access-Control-Request-Method: POST"}
	s.answers(200, "GET /")
	s.answers(429, "OPTIONS /", append(preflight, "X-API-Key: k")...)
	s.answers(429, "OPTIONS /", append(preflight, "X-Tenant: t")...)
	chunked := request("OPTIONS /", "data", preflight...)
	chunked.ContentLength = -1
	expect.Equal(t, "with a body", s.do(chunked).Code, 429)
	expect.Equal(t, "true ones", expect.Together(1500, func(int) bool { return s.do(request("OPTIONS /", "", preflight...)).Code == 200 }), 1200)

	s = newSite(t, "", welcome)
	s.answers(429, "GET /.env")
	expect.Equal(t, "a banned client's", expect.Together(50, func(int) bool { return s.do(request("OPTIONS /", "", preflight...)).Code == 200 }), 30)
}
