package httpguard_test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/httpguard"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

const apiPolicy = `
client_ip: {trusted_proxies: [10.0.0.1]}
lists: {deny: [198.51.100.66, 10.0.0.0/8]}
scenes:
  api:
    count: requests
    match: {paths: ["/api/**", /login], except: [/api/health]}
    rules: [{name: unsaid, by: [ip], limit: 1, window: 1m}]
`

func TestRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, apiPolicy, welcome)
		expect.Contains(t, headerText(s.answers(200, "GET /api/a")), "Limit: 1", "Remaining: 0", "Reset: 60")
		time.Sleep(20 * time.Second)
		refused := s.answers(429, "GET /api/b", "Origin: https://app.example")
		expect.Contains(t, headerText(refused), "Retry-After: 40", "Limit: 1", "Remaining: 0", "Reset: 40",
			"Allow-Origin: https://app.example", "Expose-Headers: Retry-After", "application/json")
		expect.Contains(t, refused.Body.String(), `"retry_after":40`)
		page := s.answers(429, "GET /api/b", "Accept: text/html,*/*")
		expect.Contains(t, page.Body.String(), "<h1>Too Many Requests", "Try again in 40 seconds")
		expect.Equal(t, "names the rule", strings.Contains(page.Body.String()+refused.Body.String()+headerText(refused), "unsaid"), false)
		time.Sleep(40 * time.Second)
		s.answers(200, "GET /api/b")
	})
}

func TestTheDenyListIsForClientsNotTheProxy(t *testing.T) {
	s := newSite(t, apiPolicy, welcome)
	s.answers(403, "GET /", "From: 198.51.100.66", "X-Forwarded-For: "+home)
	s.answers(403, "GET /", "From: 10.0.0.1", "X-Forwarded-For: 10.2.2.2")
	s.answers(200, "GET /", "From: 10.0.0.1", "X-Forwarded-For: "+home)
	s.answers(200, "GET /", "From: 10.0.0.1")
}

func TestPathSpellingsShareACount(t *testing.T) {
	s := newSite(t, apiPolicy, welcome)
	s.answers(200, "GET /login")
	for _, path := range []string{"/login/", "/LOGIN", "/login?x=1", "//login", "/login;a=1", "/x/../login", "/%6cogin", "/api/health/../orders", "http://a.example/login", "http:/login"} {
		s.answers(429, "GET "+path)
	}
	s.answers(400, "GET /x#/../login")
	s.answers(200, "GET /login-help")
	s.answers(200, "GET /api/health")
}

func TestPreflightsSpendNothing(t *testing.T) {
	s := newSite(t, apiPolicy, welcome)
	preflight := []string{"Origin: https://app.example", "Access-Control-Request-Method: PUT"}
	s.answers(200, "OPTIONS /api/a", preflight...)
	s.answers(200, "PUT /api/a")
	s.answers(200, "OPTIONS /api/a", preflight...)
	s.answers(429, "OPTIONS /api/a", append(preflight, "Authorization: Basic YTpi")...)
	s.answers(403, "OPTIONS /api/a", append(preflight, "From: 198.51.100.66")...)
}

func TestAttributes(t *testing.T) {
	s := newSite(t, `
attributes: {api_key: {header: X-API-Key}, cart: {cookie: cart}, phone: {query: phone, normalize: digits}}
scenes:
  api:
    count: requests
    match: {}
    rules:
      - {name: key, by: [api_key], limit: 1, window: 1h}
      - {name: cart, by: [cart], limit: 1, window: 1h}
      - {name: phone, by: [phone], limit: 1, window: 1h}
      - {name: tenant, by: [tenant], limit: 1, window: 1h}
`, welcome, httpguard.WithAttribute("tenant", func(r *http.Request) string { return r.URL.Query().Get("t") }))
	for _, c := range [][4]string{
		{"/", "X-API-Key: a", "/", "X_API_Key: a"},
		{"/", "Cookie: cart=1", "/", "Cookie: x=y; cart=1"},
		{"/?phone=555-0100", "A: b", "/?x=1;phone=5550100", "A: b"},
		{"/?t=1", "A: b", "/?t=1", "A: b"},
	} {
		s.answers(200, "GET "+c[0], c[1])
		s.answers(429, "GET "+c[2], c[3])
	}
	s.answers(200, "GET /", "X-API-Key: b")
	expect.Contains(t, s.answers(400, "GET /", "X-API-Key: fresh", "X-API-Key: a").Body.String(), "api_key")

	req, err := s.front.Request(request("GET /?t=1&phone=2", "", "X-API-Key: a"))
	expect.NoError(t, err)
	expect.Equal(t, "request", fmt.Sprint(req.IP, req.Attrs), home+" map[api_key:a phone:2 tenant:1]")
}

func TestASecondValueDoesNotHideABannedOne(t *testing.T) {
	s := newSite(t, "attributes: {api_key: {header: X-API-Key}}\n"+apiPolicy, welcome)
	service, err := adminapi.New(s.guard)
	expect.NoError(t, err)
	defer service.Close()
	_, err = service.Add(t.Context(), adminapi.Change{Effect: adminapi.EffectBan, Subject: "api_key:a"})
	expect.NoError(t, err)
	s.answers(200, "GET /", "X-API-Key: b")
	s.answers(403, "GET /", "X-API-Key: a")
	s.answers(400, "GET /", "X-API-Key: a", "X-API-Key: b")
}

func TestTheBuiltInAPISceneCountsAnyOtherMethodAsAWrite(t *testing.T) {
	s := newSite(t, "", welcome)
	for range 30 {
		s.answers(200, "PROPFIND /api/a")
	}
	s.answers(429, "POST /api/a")
	s.answers(200, "GET /api/a")
}

func TestScannerBans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s *site
		s = newSite(t, "", func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/login/") {
				attempt, _ := s.guard.Begin(r.Context(), "login", iplock.Request{IP: s.front.Client(r)})
				_, _ = attempt.Cancel(r.Context())
				w.WriteHeader(http.StatusUnauthorized)
			} else if r.URL.Path != "/" {
				http.NotFound(w, r)
			}
		})
		for i := range 60 {
			s.answers(404, "GET /broken?v="+fmt.Sprint(i))
			s.answers(401, "POST /login/"+fmt.Sprint(i))
		}
		for i := range 30 { // the front page makes up for one
			s.answers(200, "GET /")
			s.answers(404, "GET /probe"+fmt.Sprint(i))
		}
		time.Sleep(9 * time.Minute)
		expect.Contains(t, headerText(s.answers(429, "GET /other")), "Retry-After: 60\r")
		s.answers(200, "GET /", "From: 198.51.100.9")
		time.Sleep(time.Minute)
		s.answers(200, "GET /")

		s.answers(429, "GET /.env")
		expect.Contains(t, headerText(s.answers(429, "GET /")), "Retry-After: 600")
		s.answers(404, "GET /.env", "From: 127.0.0.1")
	})
}

func TestOwnRefusalsAreNoProbes(t *testing.T) {
	s := newSite(t, `
networks: {office: [192.0.2.0/24]}
scenes:
  staff: {count: requests, match: {paths: ["/staff/**"]}, allow_only: [office]}
  scanner: {count: responses, match: {status: [403, 404]}, rules: [{name: r, by: [ip], limit: 2, window: 1h, ban: [1h]}]}
`, http.NotFound)
	for range 3 {
		s.answers(403, "GET /staff/a")
	}
	s.answers(404, "GET /a")
	s.answers(404, "GET /b")
	s.answers(429, "GET /c")
}

func TestAReplacedRefusalAndDoubleWrapping(t *testing.T) {
	s := newSite(t, apiPolicy, welcome, httpguard.WithRefusal(func(w http.ResponseWriter, _ *http.Request, r httpguard.Refusal) {
		w.WriteHeader(r.Status)
		fmt.Fprint(w, r.Reason, " by ", r.Rule)
	}))
	s.Handler = s.front.Wrap(s.Handler)
	s.answers(200, "GET /api/a")
	w := s.answers(429, "GET /api/a")
	expect.Equal(t, "body", w.Body.String(), "limit by unsaid")
	expect.Contains(t, headerText(w), "Retry-After: ")
}

func TestListFilesAreFollowed(t *testing.T) {
	deny, proxies := filepath.Join(t.TempDir(), "deny.txt"), filepath.Join(t.TempDir(), "cdn.txt")
	expect.NoError(t, os.WriteFile(deny, []byte("198.51.100.66\n"), 0o600))
	expect.NoError(t, os.WriteFile(proxies, []byte("192.0.2.0/24\n"), 0o600))
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, fmt.Sprintf("lists: {deny_files: [%q]}\nclient_ip: {trusted_proxy_files: [%q]}\n", deny, proxies)+
			"scenes: {a: {count: requests, rules: [{name: r, by: [ip], limit: 1, window: 1m}]}}", welcome)
		s.answers(403, "GET /", "From: 192.0.2.1", "X-Forwarded-For: 198.51.100.66")
		expect.NoError(t, os.WriteFile(deny, []byte(home+"\n"), 0o600))
		time.Sleep(time.Second)
		s.answers(200, "GET /", "From: 198.51.100.66")
		expect.NoError(t, os.Remove(deny))
		time.Sleep(time.Second)
		s.answers(403, "GET /")
	})
}

func TestStreamsAndSocketsKeepWorking(t *testing.T) {
	server := httptest.NewServer(newSite(t, "", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/socket" {
			conn, err := websocket.Accept(w, r, nil)
			expect.NoError(t, err)
			expect.NoError(t, conn.Write(r.Context(), websocket.MessageText, []byte("hello")))
			_ = conn.CloseNow()
			return
		}
		control := http.NewResponseController(w)
		expect.NoError(t, control.SetWriteDeadline(time.Now().Add(time.Minute)))
		fmt.Fprintln(w, "first")
		expect.NoError(t, control.Flush())
		<-r.Context().Done()
	}))
	defer server.Close()

	resp, err := http.Get(server.URL + "/api/stream")
	expect.NoError(t, err)
	defer resp.Body.Close()
	line, _ := bufio.NewReader(resp.Body).ReadString('\n')
	expect.Equal(t, "streamed", line, "first\n")

	conn, _, err := websocket.Dial(t.Context(), server.URL+"/api/socket", nil) //nolint:bodyclose // the connection owns it
	expect.NoError(t, err)
	_, message, _ := conn.Read(t.Context())
	expect.Equal(t, "message", string(message), "hello")
	_ = conn.CloseNow()
}
