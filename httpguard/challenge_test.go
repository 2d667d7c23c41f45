package httpguard_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/altcha-org/altcha-lib-go/v2"

	"github.com/iplock/iplock/internal/expect"
)

func TestASolutionIsGoodOnceForOneClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, "scenes: {search: {count: requests, match: {}, rules: [{name: r, by: [scene], limit: 1, window: 1h, action: challenge}]}}", welcome)
		s.answers(200, "GET /")
		solve := func(off int) string {
			var payload altcha.Payload
			expect.NoError(t, json.Unmarshal(s.answers(429, "GET /").Body.Bytes(), &payload))
			solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{Challenge: payload.Challenge, DeriveKey: altcha.DeriveKeyPBKDF2()})
			expect.NoError(t, err)
			payload.Solution = altcha.Solution{Counter: solution.Counter + off, DerivedKey: solution.DerivedKey}
			text, _ := json.Marshal(payload)
			return "X-Iplock-Challenge: " + base64.StdEncoding.EncodeToString(text)
		}
		solved, late := solve(0), solve(0)
		s.answers(429, "GET /", solved, "From: 198.51.100.9")
		s.answers(429, "GET /", solve(1))
		s.answers(429, "GET /", "X-Iplock-Challenge: e30=")
		s.answers(200, "GET /", solved)
		s.answers(429, "GET /", solved)
		time.Sleep(6 * time.Minute)
		s.answers(429, "GET /", late)
	})
}

func TestTheDeviceCookieServesSeveralAccounts(t *testing.T) {
	text := strings.Replace(loginPolicy("account_field: u, success: {status: [302]}"), "rules:", "devices: {}, rules:", 1)
	s := newSite(t, text, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("right") != "" {
			w.WriteHeader(http.StatusFound)
		}
	})
	cookie := ""
	for _, account := range []string{"ann", "bob", "bob"} {
		set := s.do(request("POST /login", "right=1&u="+account, formType, "Cookie: "+cookie)).Header().Get("Set-Cookie")
		expect.Contains(t, set, "HttpOnly", "SameSite=Lax")
		cookie, _, _ = strings.Cut(set, ";")
	}
	expect.Equal(t, "tokens", len(strings.Split(cookie, ".")), 2)
	expect.Together(10, func(int) bool { return s.do(request("POST /login", "u=ann", formType)).Code == 200 })
	expect.Equal(t, "without the cookie", s.do(request("POST /login", "right=1&u=ann", formType)).Code, 429)
	expect.Equal(t, "with it", s.do(request("POST /login", "right=1&u=ann", formType, "Cookie: "+cookie)).Code, 302)
}

func TestABannedVisitorGetsThePagesFilesAndNothingElse(t *testing.T) {
	s := newSite(t, apiPolicy, func(http.ResponseWriter, *http.Request) { t.Error("the application was reached") })
	const denied = "From: 198.51.100.66"
	s.answers(403, "GET /", denied)
	expect.Contains(t, headerText(s.answers(200, "GET /.iplock/page?file=page.css", denied)), "text/css")
	s.answers(404, "GET /.iplock/page?file=../page.html", denied)
}
