package httpguard_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
)

const formType, jsonType = "Content-Type: application/x-www-form-urlencoded", "Content-Type: application/json"

func loginPolicy(login string) string {
	return `scenes: {login: {count: failures, match: {paths: [/login]}, login: {` + login + `},
  rules: [{name: account, by: [account], limit: 5, window: 1h, ban: [1h]}]}}`
}

// failures returns how many are counted against ann.
func (s *site) failures() int {
	attempt, err := s.guard.Begin(s.t.Context(), "login", iplock.Request{IP: netip.MustParseAddr(home), Account: "ann"})
	expect.NoError(s.t, err)
	next, _ := attempt.Cancel(s.t.Context())
	return 5 - next.Remaining
}

func TestEveryWayToNameTheAccountIsCountedOrRefused(t *testing.T) {
	part := func(name string, headers ...string) string {
		return "--b\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n" + strings.Join(headers, "") + "\r\nann\r\n"
	}
	const multipartType, counted = "Content-Type: multipart/form-data; boundary=b", http.StatusUnauthorized
	for _, c := range []struct {
		query, header, body string
		status              int
	}{
		{"", formType, "user.name=ann&password=a;b", counted},
		{"", formType, "user%5Bname%5D=+ANN", counted},
		{"", formType, "USER_NAME[]=ann", counted},
		{"", formType, "x=1;user.name=ann", counted},
		{"?user.name=ann", formType, "password=x", counted},
		{"", multipartType, part("user.name") + "--b--", counted},
		{"", multipartType, part("user.name", "Content-Type: text/plain; charset=UTF-8\r\n", "Content-Transfer-Encoding: 8bit\r\n") + "--b--", counted},
		{"", jsonType, `{"password":"100%&user.name=x","User":{"Name":"\u0061nn"}}`, counted},
		{"", "Content-Type: text/plain", "\ufeff" + `{"user":{"name":"ann"}}`, counted},
		{"", formType, "user.name=bob&user.name=ann", 400},
		{"?user.name=ann", formType, "user.name=bob", 400},
		{"", formType, "user.name=bob&+user_name=ann", 400},
		{"", formType, "user.name=bob&user.name=ann%zz", 400},
		{"", multipartType, part("user.name") + part("user[name]") + "--b--", 400},
		{"", multipartType, `{"user":{"name":"ann"}}` + "\r\n" + part("z") + "--b--", 400},
		{"", multipartType, part("user.name", "Content-Transfer-Encoding: base64\r\n") + "--b--", 400},
		{"", multipartType, part("user.name", "Content-Type: text/plain; charset=utf-16\r\n") + "--b--", 400},
		{"", jsonType, `{"user":{"name":"bob","NAME":"ann"}}`, 400},
		{"", jsonType, `{"user":{"name":"bob"},"user":{"name":"ann"}}`, 400},
		{"", jsonType, `{"user":{"name":["ann"]}}`, 400},
		{"", jsonType, `{"user":{"name":"bob"}}{"user":{"name":"ann"}}`, 400},
		{"", jsonType, `[{"user":{"name":"ann"}}]`, 400},
		{"", formType, strings.Repeat("x", 200_000) + "&user.name=ann", 413},
		{"", "Content-Type: text/xml", "<user><name>ann</name></user>", 415},
		{"", jsonType + "; charset=utf-16", "{\x00}\x00", 415},
		{"", "Content-Encoding: gzip", "\x1f\x8b", 415},
	} {
		name, received := fmt.Sprintf("%s %.60q", c.query, c.body), "nothing"
		s := newSite(t, loginPolicy("account_field: user.name, success: {status: [200]}"), func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			received = string(body)
			w.WriteHeader(counted)
		})
		r := request("POST /login"+c.query, c.body, c.header)
		r.ContentLength = -1
		expect.Equal(t, "status for "+name, s.do(r).Code, c.status)
		expect.Equal(t, "counted "+name, s.failures() == 1, c.status == counted)
		expect.Equal(t, "reached the application whole: "+name, received == c.body, c.status == counted)
	}
}

func TestTheResponseSettlesTheLogin(t *testing.T) {
	const login = "account_field: u, success: {status: [302], location: [/home/**], cookie: sid_*}, cancel: {status: [503]}"
	redirect := func(location, cookie string) func(http.ResponseWriter, func()) {
		return func(w http.ResponseWriter, _ func()) {
			w.Header().Set("Location", location)
			w.Header().Set("Set-Cookie", cookie)
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(http.StatusFound)
		}
	}
	const success, cancel, failure = 0, 1, 2 // what is counted after one failure and this
	for name, c := range map[string]struct {
		respond func(w http.ResponseWriter, hangUp func())
		want    int
	}{
		"all that is asked":  {redirect("https://example.org/home?x", "sid_1=v"), success},
		"a relative address": {redirect("home/ann", "sid_1=v"), success},
		"another address":    {redirect("/login?next=/home", "sid_1=v"), failure},
		"a deleted cookie":   {redirect("/home", "sid_1=deleted; Expires=Thu, 01 Jan 1970 00:00:01 GMT"), failure},
		"no answer":          {func(http.ResponseWriter, func()) {}, failure},
		"a listed cancel":    {func(w http.ResponseWriter, _ func()) { w.WriteHeader(http.StatusServiceUnavailable) }, cancel},
		"a hang-up":          {func(w http.ResponseWriter, hangUp func()) { hangUp(); w.WriteHeader(http.StatusServiceUnavailable) }, cancel},
		"a panic":            {func(http.ResponseWriter, func()) { panic(http.ErrAbortHandler) }, cancel},
	} {
		ctx, hangUp := context.WithCancel(t.Context())
		s := newSite(t, loginPolicy(login), func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("second") != "" {
				c.respond(w, hangUp)
			}
		})
		s.do(request("POST /login", "u=ann", formType))
		func() {
			defer func() { _ = recover() }()
			s.do(request("POST /login", "u=ann&second=1", formType).WithContext(ctx))
		}()
		expect.Equal(t, "failures after "+name, s.failures(), c.want)
		hangUp()
	}
}

func TestParallelGuessesAreCapped(t *testing.T) {
	s := newSite(t, loginPolicy("account_field: u, success: {status: [302]}"), welcome)
	expect.Equal(t, "guesses checked", expect.Together(100, func(int) bool { return s.do(request("POST /login", "u=ann", formType)).Code == 200 }), 5)
	refused := s.do(request("POST /login", "u=ann", formType))
	expect.Equal(t, "the limit, which would tell the rule", refused.Header().Get("X-RateLimit-Limit"), "")
	s.answers(200, "GET /login")
}

func TestBasicAuth(t *testing.T) {
	s := newSite(t, loginPolicy("basic_auth: true, success: {status: [200]}"), func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	s.answers(401, "GET /login")
	s.answers(401, "GET /login", "Authorization: basic YW5uOng=")
	s.answers(400, "GET /login", "Authorization: Basic YW5uOng")
	s.answers(400, "GET /login", "Authorization: Bearer x", "Authorization: Basic YW5uOng=")
	expect.Equal(t, "failures", s.failures(), 1)
}

func TestOnePathThatRefusesBasicCredentialsClosesNoOther(t *testing.T) {
	s := newSite(t, `scenes: {login: {count: failures, login: {match: {}, basic_auth: true, failure: {status: [401]}},
  rules: [{name: account, by: [account], limit: 5, window: 1h}]}}`, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/private") {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	const ann = "Authorization: Basic YW5uOng="
	for range 101 {
		s.answers(200, "GET /", ann)
		s.answers(401, "GET /private", ann)
	}
	s.answers(429, "GET /private", ann)
	s.answers(200, "GET /another", ann)

	checked := 0
	for i := range 100 {
		if s.do(request(fmt.Sprint("GET /private", i), "", ann)).Code == http.StatusUnauthorized {
			checked++
		}
	}
	expect.Equal(t, "tries that new paths have bought", checked, 15)
}

func TestAnAnswerThatSaysNothingIsNotFree(t *testing.T) {
	s := newSite(t, loginPolicy("account_field: u, password_field: p, success: {status: [302]}"), func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
	})
	checked := 0
	for i := range 50 {
		if s.do(request("POST /login", fmt.Sprint("u=ann&p=", i), formType)).Code == http.StatusBadGateway {
			checked++
		}
	}
	expect.Equal(t, "passwords checked", checked, 20)
}

func TestAnApplicationThatHangsBansNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, loginPolicy("account_field: u, password_field: p, success: {status: [302]}"), func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Minute)
			w.WriteHeader(http.StatusGatewayTimeout)
		})
		for range 6 {
			expect.Equal(t, "status", s.do(request("POST /login", "u=ann&p=right", formType)).Code, http.StatusGatewayTimeout)
		}
		expect.Equal(t, "failures", s.failures(), 0)
	})
}

func TestDroppedRequestsWithRightBasicCredentialsLockNobody(t *testing.T) {
	for _, answerAfter := range []time.Duration{time.Second, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, loginPolicy("basic_auth: true, success: {status: [200]}"), func(_ http.ResponseWriter, r *http.Request) {
				select {
				case <-time.After(answerAfter):
				case <-r.Context().Done():
				}
			})
			ctx, hangUp := context.WithCancel(t.Context())
			time.AfterFunc(time.Millisecond, hangUp)
			s.do(request("GET /login", "", "Authorization: Basic YW5uOng=").WithContext(ctx))
			expect.Equal(t, fmt.Sprint("failures if the answer takes ", answerAfter), s.failures(), 0)
		})
	}
}

func TestALoginDressedAsAPreflightCounts(t *testing.T) {
	s := newSite(t, loginPolicy("account_field: u, success: {status: [302]}"), welcome)
	preflight := []string{"Origin: https://app.example", "Access-Control-Request-Method: POST"}
	s.answers(200, "OPTIONS /login", preflight...)
	s.answers(200, "OPTIONS /login?u=ann", preflight...)
	chunked := request("OPTIONS /login", `{"u":"ann"}`, preflight...)
	chunked.ContentLength = -1
	s.do(chunked)
	expect.Equal(t, "failures", s.failures(), 2)
}

func TestShadowModePassesAnUnreadableLogin(t *testing.T) {
	s := newSite(t, "shadow: true\n"+loginPolicy("account_field: u, success: {status: [302]}"), func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	r := request("POST /login", strings.Repeat("x", 200_000), formType)
	r.ContentLength = -1
	expect.Equal(t, "bytes passed on", s.do(r).Body.Len(), 200_000)
}
