package httpguard_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/altcha-org/altcha-lib-go/v2"

	"github.com/iplock/iplock/internal/expect"
)

const wantsPage = "Accept: text/html"

// embeddings are the headers of what a page makes a browser fetch.
var embeddings = map[string][]string{
	"another site's picture":      {"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: image", "Referer: https://other.example/"},
	"a picture in a forum's post": {"Sec-Fetch-Site: same-origin", "Sec-Fetch-Dest: image"},
	"a picture over plain HTTP":   {"Accept: image/avif,image/webp,*/*"},
	"another site's frame":        {"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: iframe", wantsPage},
	"its script over plain HTTP":  {"Accept: */*", "Referer: http://other.example/"},
}

func TestWhatAPageCausesBansNobodysOwnBrowsing(t *testing.T) {
	for name, headers := range embeddings {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "", shop)
			s.answers(429, "GET /.env", headers...)
			for i := range 110 {
				s.do(request(fmt.Sprint("GET /api/item", i, "x"), "", headers...))
			}
			expect.Equal(t, "reads left", s.answers(200, "GET /api/item").Header().Get("X-RateLimit-Remaining"), "99")
			for i := range 1000 {
				s.do(request(fmt.Sprint("GET /missing", i), "", headers...))
			}
			s.answers(429, "GET /one-more", headers...)
			s.answers(200, "GET /", wantsPage)
			s.answers(200, "GET /item.png", "Accept: image/png")
		})
	}
}

func TestALinkToATrapBansNobody(t *testing.T) {
	s := newSite(t, "", shop)
	refused := s.answers(429, "GET /.env", wantsPage, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document")
	expect.Equal(t, "a wait", refused.Header().Get("Retry-After"), "")
	s.answers(200, "GET /")
}

// probesThrough scans with some headers, in which # is each probe's number.
func (s *site) probesThrough(probes int, headers ...string) (through int) {
	for i := range probes {
		numbered := strings.Split(strings.ReplaceAll(strings.Join(headers, "\n"), "#", fmt.Sprint(i/250, ".", i%250)), "\n")
		if s.do(request(fmt.Sprint("GET /probe", i), "", numbered...)).Code == http.StatusNotFound {
			through++
		}
	}
	return through
}

func TestAForgedExcuseIsBounded(t *testing.T) {
	for name, headers := range embeddings {
		expect.Equal(t, name, newSite(t, "", shop).probesThrough(2000, headers...), 400)
	}
	expect.Equal(t, "a new forwarded address for each", newSite(t, "", shop).probesThrough(2000, "X-Forwarded-For: 10.1.#"), 30)
	expect.Equal(t, "a new agent for each, from a private address", newSite(t, "", shop).probesThrough(2000, "User-Agent: #", "From: 10.0.0.1"), 30)

	for _, c := range []struct{ peer, scanner, claim string }{
		{home, home, "X-Forwarded-For: 10.1.0.1"},
		{home, home, "X: none"},
		{"[2001:db8::1]", "[2001:db8::1:10.1.#]", "X-Forwarded-For: 10.1.0.1"},
	} {
		s := newSite(t, "", shop)
		for i := range 10 {
			s.answers(200, "GET /", "From: "+c.peer, fmt.Sprint("X-Forwarded-For: 10.2.0.", i))
		}
		expect.Equal(t, "after inventing ten visitors", s.probesThrough(2000, "From: "+c.scanner, c.claim), 529)
	}
}

func TestAPeerThatCarriesManyVisitorsIsNotBanned(t *testing.T) {
	for _, header := range []string{"CF-Connecting-IP: 192.0.2.", "X-Forwarded-For: 192.0.2.", "User-Agent: browser "} {
		s := newSite(t, "", shop)
		peer := "From: " + home
		if strings.HasPrefix(header, "User-Agent") {
			peer = "From: 172.18.0.1"
		}
		for i := range 60 {
			s.answers(200, "GET /", peer, fmt.Sprint(header, i))
		}
		s.answers(429, "GET /.env", peer, header+"200")
		s.probesThrough(1000, peer, header+"200")
		s.answers(200, "GET /", peer, header+"1")
	}
}

var challengeInPage = regexp.MustCompile(`id="iplock-challenge" data-reload>(.*)</script>`)

// solutionTo returns the cookie that the page's script would set, or "" if the page has no challenge.
func solutionTo(t *testing.T, page string) string {
	found := challengeInPage.FindStringSubmatch(page)
	if found == nil {
		return ""
	}
	var payload altcha.Payload
	expect.NoError(t, json.Unmarshal([]byte(found[1]), &payload.Challenge))
	solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{Challenge: payload.Challenge, DeriveKey: altcha.DeriveKeyPBKDF2()})
	expect.NoError(t, err)
	payload.Solution = *solution
	text, _ := json.Marshal(payload)
	return "Cookie: iplock_challenge=" + base64.StdEncoding.EncodeToString(text)
}

func TestAChallengeClearsTwoWebBansInARow(t *testing.T) {
	s := newSite(t, "", shop)
	cookie := "Cookie: none"
	for range 2 {
		expect.Equal(t, "a challenge at the trap", solutionTo(t, s.answers(429, "GET /.env", wantsPage).Body.String()), "")
		expect.Equal(t, "and on reloading it", solutionTo(t, s.answers(429, "GET /.env", wantsPage).Body.String()), "")
		cookie = solutionTo(t, s.answers(429, "GET /", wantsPage, cookie).Body.String()) // the last solution is used up
		s.answers(200, "GET /", wantsPage, cookie)
		s.answers(200, "GET /item")
	}
	s.answers(429, "GET /.env")
	third := s.answers(429, "GET /", wantsPage, cookie)
	expect.Equal(t, "a third challenge", solutionTo(t, third.Body.String()), "")
	expect.Equal(t, "the wait", third.Header().Get("Retry-After"), "86400")
}
