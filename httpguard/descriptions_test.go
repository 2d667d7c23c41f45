package httpguard_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
)

// What is counted against ann after one failure and then the request under test.
const succeeded, uncounted, failed = 0, 1, 2

func (s *site) failOnce() {
	attempt, err := s.guard.Begin(s.t.Context(), "login", iplock.Request{IP: netip.MustParseAddr(home), Account: "ann"})
	expect.NoError(s.t, err)
	_, _ = attempt.Fail(s.t.Context())
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestTheAnswersBodySettlesTheLogin(t *testing.T) {
	const byJSON, both = "success: {status: [2xx], json: {ok: true}}", "success: {json: {data: {token: '*'}, errors: null}}, failure: [{status: [401]}, {json: {errors.0.code: 7}}]"
	huge := `{"ok":true,"x":"` + strings.Repeat("x", 2<<20) + `"}`
	for _, c := range []struct {
		description, encoding, body string
		status, want                int
	}{
		{byJSON, "", `{"ok":true}`, 201, succeeded},
		{byJSON, "", `{"ok":false}`, 200, failed},
		{byJSON, "", `{"ok":true}`, 500, uncounted},
		{byJSON, "gzip", gzipped(`{"ok": true}`), 200, succeeded},
		{byJSON, "gzip", gzipped(`{"ok":true}`)[:20], 200, failed},
		{byJSON, "gzip", gzipped(huge), 200, failed},
		{byJSON, "br", `{"ok":true}`, 200, failed},
		{byJSON, "", huge, 200, failed},
		{both, "", `{"data":{"token":"t"}}`, 200, succeeded},
		{both, "", `{"data":{"token":null},"errors":[{"code":7}]}`, 200, failed},
		{both, "", `{"errors":[{"code":8}]}`, 200, uncounted},
		{both, "", `{}`, 401, failed},
		{both, "", `<html>`, 200, failed},
		{both, "", huge, 200, failed},
		{"success: {status: [200]}, failure: {contains: class=error}", "", "<p class=error>", 200, failed},
		{"success: {status: [200]}, failure: {contains: class=error}", "", "<p>", 200, succeeded},
		{"success: {status: [200]}, failure: {contains: class=error}", "", huge, 200, failed},
	} {
		name := fmt.Sprintf("%s on %d %s %.40q", c.description, c.status, c.encoding, c.body)
		s := newSite(t, loginPolicy("account_field: u, "+c.description), func(w http.ResponseWriter, r *http.Request) {
			expect.Equal(t, "what the application is asked for", r.Header.Get("Accept-Encoding")+r.Header.Get("Range"), "gzip")
			w.Header().Set("Content-Encoding", c.encoding)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body[:1])
			_ = http.NewResponseController(w).Flush()
			_, _ = io.WriteString(w, c.body[1:])
		})
		s.failOnce()
		got := s.do(request("POST /login", `{"u":"ann"}`, jsonType, "Accept-Encoding: br, gzip", "Range: bytes=0-1"))
		expect.Equal(t, name, s.failures(), c.want)
		expect.Equal(t, "the client got it whole: "+name, got.Code == c.status && got.Body.String() == c.body, true)
	}
}

func TestWhichRequestsAreLoginsAndWhichEarnASuccess(t *testing.T) {
	const oauth = "account_field: u, password_field: p, match: {fields: {grant_type: [password]}}"
	const action = "account_field: u, match: {query: {do: [log*]}, except_fields: {step: [code]}}"
	const graphQL = "account_field: variables.email, password_field: variables.password"
	call := func(query, variables string) string {
		return fmt.Sprintf(`{"query":%q,"variables":%s}`, query, variables)
	}
	const renamed = graphQL + ", account_argument: user, password_argument: secret"
	const usual, given = "mutation($email:String,$password:String){login(email:$email,password:$password){token}}", `{"email":"ann","password":"x"}`
	large := strings.Repeat("x", 300_000)
	const noLogin, doubtful, exact, refused = "no login", "doubtful", "exact", "refused"
	for _, c := range []struct{ description, query, header, body, want string }{
		{oauth, "", formType, "grant_type=password&u=ann&p=x", exact},
		{oauth, "", formType, "grant_type=refresh_token&u=ann&p=x", noLogin},
		{oauth, "", formType, "grant_type=password&u=ann&p=", noLogin},
		{oauth, "?GRANT_TYPE=Password", formType, "grant_type=device_code&u=ann&p=x", exact},
		{oauth, "", formType, "grant_type=password&u=ann&p=x&p=y", doubtful},
		{oauth, "", formType, "grant_type=password&u=ann&P[]=x", doubtful},
		{oauth, "?p=x", formType, "grant_type=password&u=ann", doubtful},
		{oauth, "", formType, "grant_type=password&u=ann&u[x]=&p=x", refused},
		{oauth, "", formType, "grant_type=password&u=ann;x=1&p=x", refused},
		{oauth, "", formType, "u=ann&x=" + large, noLogin},
		{oauth, "", formType, "u=ann&x=" + large + ";%70=x&y=" + large, refused},
		{action, "?do=login", formType, "u=ann", exact},
		{action, "?do=search", formType, "u=ann", noLogin},
		{action, "?do=login", formType, "u=ann&step=code", noLogin},
		{action, "?do=login", formType, "u=ann&step=code&step=password", exact},
		{action, "?do=login&step=code", formType, "u=ann", exact},
		{graphQL, "", jsonType, call(usual, given), exact},
		{graphQL, "", jsonType, call("query($email:String){user(email:$email){id}}", `{"email":"ann"}`), noLogin},
		{graphQL, "", jsonType, "[" + call("{a}", "{}") + "," + call("{b}", "{}") + "]", noLogin},
		{graphQL, "", jsonType, call("{a}", `{"file":"`+large+`"}`), noLogin},
		{graphQL, "", jsonType, call(`mutation{login(email:"ann",password #x`+"\n"+`:"x"){token}}`, "{}"), doubtful},
		{graphQL, "", jsonType, call("mutation($a:String,$b:String){login(email:$a,password:$b){token}}", `{"a":"ann","b":"x"}`), doubtful},
		{graphQL, "", jsonType, call("mutation($a:String,$b:String){login(email:$a,password:$b){token}}", `{"a":"ann","b":"x"},"extensions":{"persistedQuery":{"version":1}}`), refused},
		{graphQL, "", jsonType, call("mutation($a:String,$b:String){login(email:$a,password:$b){token}}", `{"a":"bob","b":"x","email":"ann"}`), refused},
		{graphQL, "", jsonType, call(`mutation{...F} fragment F on Mutation{login(input:{email:"""ann""",password:"x"})}`, "{}"), doubtful},
		{graphQL, "", jsonType, call(`mutation{login(email:"ann" password:'x')}`, "{}"), refused},
		{renamed, "", jsonType, call("mutation($email:String,$password:String){login(user:$email,secret:$password){token}}", given), exact},
		{renamed, "", jsonType, call(`mutation{login(user:"ann",secret:"x"){token}}`, "{}"), doubtful},
		{renamed, "", jsonType, `{"x":"` + large + `","query":"mutation{login(secret:1)}"}`, refused},
		{graphQL, "", jsonType, call("mutation($in:In){login(input:$in){token}}", `{"in":`+given+`}`), doubtful},
		{graphQL, "", jsonType, call(usual, strconv.Quote(given)), doubtful},
		{graphQL, "", jsonType, call(strings.Replace(usual, "{login", "{login:other", 1), given), doubtful},
		{graphQL, "", jsonType, call(`mutation{a:login(email:"ann",password:"x") b:login(email:"ann",password:"y")}`, "{}"), refused},
		{graphQL, "", jsonType, call(`mutation($a:String="ann"){login(email:$a,password:"x")}`, "{}"), doubtful},
		{graphQL + ", match: {fields: {query: ['*login*']}}", "", jsonType, `{"extensions":{"persistedQuery":{}},"variables":` + given + "}", exact},
		{graphQL + ", match: {fields: {query: ['*login*']}}", "", jsonType, call(strings.Replace(usual, "login", "register", 1), given), noLogin},
		{graphQL, "", jsonType, call(strings.Replace(usual, "$password:String", `$password:String="x"`, 1), `{"email":"ann"}`), doubtful},
		{oauth, ";x", formType, "grant_type=password&u=ann&p=x", doubtful},
		{graphQL, "", jsonType, "[" + call(usual, given) + "]", refused},
		{graphQL, "", jsonType, `{"x":"` + large + `","variables":{"p\u0061ssword":"x"}}`, refused},
	} {
		var counts [2]int
		wasRefused := false
		for i, status := range []int{http.StatusUnauthorized, http.StatusOK} {
			s := newSite(t, loginPolicy("success: {status: [200]}, "+c.description), func(w http.ResponseWriter, r *http.Request) {
				body, err := io.ReadAll(r.Body)
				expect.Equal(t, "the body is whole unless it was cut off", string(body) == c.body, err == nil)
				w.WriteHeader(status)
			})
			s.failOnce()
			wasRefused = s.do(request("POST /login"+c.query, c.body, c.header)).Code != status
			counts[i] = s.failures()
		}
		got := map[[2]int]string{{uncounted, uncounted}: noLogin, {failed, uncounted}: doubtful, {failed, succeeded}: exact}[counts]
		if wasRefused && got == noLogin {
			got = refused
		}
		expect.Equal(t, fmt.Sprintf("%s %.150s", c.query, c.body), got, c.want)
	}
}

func TestTheAnswerToAHEADHasNoBodyToGoBy(t *testing.T) {
	s := newSite(t, loginPolicy("account_field: u, password_field: p, failure: {contains: error}"), welcome)
	s.answers(200, "HEAD /login?u=ann&p=x")
	expect.Equal(t, "failures", s.failures(), 1)
}

func slowly(wait time.Duration, status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "quick" {
			time.Sleep(wait)
		}
		w.WriteHeader(status)
	}
}

func TestParallelUploadsWithCredentialsThatJustWorkedAllPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, loginPolicy("basic_auth: true, failure: {status: [401]}"), slowly(3*time.Second, http.StatusCreated))
		const credentials = "Authorization: Basic YW5uOng="
		s.answers(201, "GET /login?quick", credentials)
		expect.Equal(t, "uploads", expect.Together(8, func(int) bool { return s.do(request("PUT /login", "data", credentials)).Code == 201 }), 8)
		time.Sleep(time.Minute)
		expect.Equal(t, "failures", s.failures(), 0)
	})
}

func TestAPageThatChecksNoPasswordBuysNoGuess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, loginPolicy("basic_auth: true, failure: {status: [401]}"), func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery != "health" {
				slowly(time.Second, http.StatusUnauthorized)(w, r)
			}
		})
		guess := func(i int) string {
			return "Authorization: Basic " + base64.StdEncoding.EncodeToString(fmt.Append(nil, "ann:", i))
		}
		for i := range 50 {
			s.answers(200, "GET /login?health", guess(i))
		}
		expect.Equal(t, "guesses checked", expect.Together(50, func(i int) bool { return s.do(request("GET /login", "", guess(i))).Code == 401 }), 5)
	})
}

func TestImpatientTapsOnLogInLockNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, loginPolicy("account_field: u, password_field: p, success: {status: [302]}"), slowly(2500*time.Millisecond, http.StatusFound))
		var taps sync.WaitGroup
		for range 9 {
			ctx, hangUp := context.WithCancel(t.Context())
			taps.Go(func() { s.do(request("POST /login", "u=ann&p=right", formType).WithContext(ctx)) })
			time.Sleep(10 * time.Millisecond)
			hangUp()
		}
		expect.Equal(t, "the last tap", s.do(request("POST /login", "u=ann&p=right", formType)).Code, http.StatusFound)
		taps.Wait()
		time.Sleep(time.Minute)
		expect.Equal(t, "failures", s.failures(), 0)
	})
}

func TestAnAttributeComesFromTheBody(t *testing.T) {
	s := newSite(t, `
attributes: {phone: {field: to.phone, normalize: digits}}
scenes: {sms: {count: requests, match: {paths: [/sms]}, rules: [{name: r, by: [phone], limit: 1, window: 1h}]}}`,
		func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	send := func(target, body, header string) int { return s.do(request("POST "+target, body, header)).Code }
	expect.Equal(t, "the first", s.do(request("POST /sms", "to[phone]=555-0100", formType)).Body.String(), "to[phone]=555-0100")
	expect.Equal(t, "as JSON", send("/sms", `{"to":{"phone":5550100}}`, jsonType), 429)
	expect.Equal(t, "in the query", send("/sms?to.phone=5550100", "", formType), 429)
	expect.Equal(t, "another", send("/sms", `{"to":{"phone":"555-0101"}}`, jsonType), 200)
	expect.Equal(t, "as a fraction", send("/sms", `{"to":{"phone":5550100.0}}`, jsonType), 400)
	expect.Equal(t, "two", send("/sms", "to.phone=1&to.phone=5550100", formType), 400)
	expect.Equal(t, "unreadable", send("/sms", "<phone/>", "Content-Type: text/xml"), 400)
	expect.Equal(t, "elsewhere", send("/other", "<phone/>", "Content-Type: text/xml"), 200)
}

func TestARefusedLoginSaysSoInWords(t *testing.T) {
	s := newSite(t, strings.Replace(loginPolicy("account_field: u, success: {status: [302]}"), "ban: [1h]", "ban: [30d]", 1), welcome)
	for range 5 {
		s.failOnce()
	}
	expect.Contains(t, s.do(request("POST /login", "u=ann", formType, "Accept: text/html")).Body.String(), "<h1>Too Many Failed Logins", ">Try again in 30 days.")
}
