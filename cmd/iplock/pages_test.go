package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/front/proxy"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/browser"
)

// pagesPolicy lets one request to each path through.
const pagesPolicy = `
scenes:
  checked: {count: requests, match: {paths: [/checked, /send]}, rules: [{name: r, by: [scene], limit: 1, window: 1h, action: challenge}]}
  brief: {count: requests, match: {paths: [/brief]}, rules: [{name: r, by: [ip], limit: 1, window: 1s, ban: [5s]}]}
  long: {count: requests, match: {paths: [/long]}, rules: [{name: r, by: [scene], limit: 1, window: 1h}]}
`

const (
	strictPolicy = "default-src 'self'"
	fontSize     = "getComputedStyle(document.documentElement).fontSize"
)

// echo has a form at /form, and otherwise shows what it was sent.
func echo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	if r.URL.Path == "/form" {
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "1", SameSite: http.SameSiteLaxMode})
		fmt.Fprintf(w, `<form method=post action=%q><input type=hidden name=assertion value=ann><button>Send</button></form>`, r.FormValue("to"))
		return
	}
	body, _ := io.ReadAll(r.Body)
	_, err := r.Cookie("session")
	fmt.Fprintf(w, "application got %s %s, origin %s, site %s, session %t.", r.Method, body, r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site"), err == nil)
}

// guardedEcho returns the reverse proxy's URL. Its challenges have begun.
func guardedEcho(t *testing.T, args ...string) string {
	app := httptest.NewServer(http.HandlerFunc(echo))
	t.Cleanup(app.Close)
	address := testserver.Address(t)
	serve(t, append(args, "--policy", writeFile(t, "policy.yaml", pagesPolicy), "--upstream", app.URL, "--proxy-listen", address)...)
	call(t, "GET", "http://"+address+"/checked", "")
	return "http://" + address
}

// outerProxy stands in front of a site, and adds a header to each response.
func outerProxy(t *testing.T, site, name, value string) http.Handler {
	target, err := url.Parse(site)
	expect.NoError(t, err)
	outer := proxy.Unguarded(target, proxy.DefaultTimeout, slog.Default())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(name, value)
		outer.ServeHTTP(w, r)
	})
}

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func underStrictPolicy(t *testing.T, site string) string {
	return listen(t, outerProxy(t, site, "Content-Security-Policy", strictPolicy))
}

// excusing lets a strict policy block the handler that would load a page's copies. Any other breach fails the test.
type excusing struct{ *testing.T }

func (e excusing) Error(args ...any) {
	if !strings.Contains(fmt.Sprint(args...), "inline event handler") {
		e.T.Error(args...)
	}
}

// startVisitor resolves names under .test to loopback. A browser takes them for different sites.
func startVisitor(t *testing.T) *browser.Browser {
	return browser.Start(excusing{t}, chromedp.IgnoreCertErrors, chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
}

func named(name, site string) string { return strings.Replace(site, "127.0.0.1", name, 1) }

// expectWorkingPages needs the challenges to have begun.
func expectWorkingPages(t *testing.T, b *browser.Browser, site string) {
	t.Helper()
	b.Open(site + "/checked")
	b.Await("application")
	expect.Contains(t, b.Text("document.cookie"), "iplock_challenge=")

	b.Open(site + "/long")
	b.Open(site + "/long")
	b.Await("Try again in 60 minutes.")
	expect.Eventually(t, "the page has its style", func() bool { return b.Text(fontSize) == "17px" })
	b.Text(clockRunsOut)
	b.Await("The wait is over.")
}

func TestPagesWorkUnderAStrictContentSecurityPolicy(t *testing.T) {
	t.Parallel()
	t.Run("reverse proxy", func(t *testing.T) {
		expectWorkingPages(t, startVisitor(t), underStrictPolicy(t, guardedEcho(t)))
	})
	for _, name := range []string{"nginx", "caddy", "traefik", "haproxy", "envoy"} {
		t.Run(name, func(t *testing.T) {
			site, _, _ := front(t, name, pagesPolicy)
			call(t, "GET", site+"/checked", "")
			expectWorkingPages(t, startVisitor(t), underStrictPolicy(t, site))
			header := call(t, "GET", site+"/long", "", "Accept: text/html", "Accept-Language: ja").header
			expect.Contains(t, fmt.Sprint(header), "Content-Language:[ja]", "Accept-Language")
		})
	}
	t.Run("a client of the API", func(t *testing.T) {
		site := listen(t, apiClient(t, serve(t, "--policy", writeFile(t, "policy.yaml", pagesPolicy))))
		call(t, "GET", site+"/checked", "")
		expectWorkingPages(t, startVisitor(t), underStrictPolicy(t, site))
	})
}

// apiClient does what the clients in sdk/ do.
func apiClient(t *testing.T, d daemon) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		question, _ := json.Marshal(map[string]any{"peer": home, "method": r.Method, "path": r.RequestURI, "headers": r.Header})
		var checked struct {
			Response *struct {
				Status  int
				Headers map[string]string
				Body    string
			}
		}
		if err := json.Unmarshal([]byte(d.post("/v1/check", string(question)).body), &checked); err != nil {
			t.Error(err)
		}
		if checked.Response == nil {
			echo(w, r)
			return
		}
		for name, value := range checked.Response.Headers {
			w.Header().Set(name, value)
		}
		w.WriteHeader(checked.Response.Status)
		fmt.Fprint(w, checked.Response.Body)
	}
}

func TestPagesUseTheirCopiesWhereNoRouteLeadsToTheirFiles(t *testing.T) {
	t.Parallel()
	site, _, _ := front(t, "nginx", pagesPolicy, "location = /.iplock/page", "location = /elsewhere")
	call(t, "GET", site+"/checked", "")
	expectWorkingPages(t, startVisitor(t), named("site.test", site)) // without TLS, so the script hashes by itself
}

func TestTheWaitCountsDownInTheBrowsersLanguage(t *testing.T) {
	t.Parallel()
	site := guardedEcho(t)
	b := browser.Start(t, chromedp.Flag("accept-lang", "ru-RU,ru"))
	b.Open(site + "/form")
	expect.Together(3, func(int) bool { return call(t, "GET", site+"/brief", "").code == http.StatusOK })
	b.Open(site + "/brief")
	expect.Equal(t, "lang", b.Text("document.documentElement.lang"), "ru")
	b.Await("через 2 секунды.", "через 1 секунду.", "Время ожидания истекло.")
	b.TabAndEnter()
	b.Await("application got GET")
}

// clockRunsOut ends a page's wait, whether or not its countdown has read the clock yet.
const clockRunsOut = "(now => { Date.now = () => (now += 2 * 3600e3); return '' })(Date.now())"

func TestAfterTheWaitARefusedFormLeadsBack(t *testing.T) {
	t.Parallel()
	site := guardedEcho(t)
	b := browser.Start(t)
	call(t, "GET", site+"/long", "")
	b.Open(site + "/form?to=/long")
	b.Click("Send")
	b.Await("Try again in 60 minutes.")
	b.Text(clockRunsOut)
	b.Click("Go back")
	b.Await("Send")
}

func TestAFormFromAnotherSiteArrivesAsOneFromAnotherSite(t *testing.T) {
	t.Parallel()
	other := named("sso.test", listen(t, http.HandlerFunc(echo)))
	for _, c := range []struct {
		name, fetchSite string
		serve           func(http.Handler) *httptest.Server
	}{{"with TLS", "cross-site", httptest.NewTLSServer}, {"without", "", httptest.NewServer}} {
		t.Run(c.name, func(t *testing.T) {
			server := c.serve(outerProxy(t, guardedEcho(t), "Referrer-Policy", "no-referrer"))
			t.Cleanup(server.Close)
			site := named("site.test", server.URL)
			b := startVisitor(t)
			b.Open(site + "/form") // for the session's cookie
			b.Open(other + "/form?to=" + site + "/send")
			b.Click("Send")
			b.Await("A form from sso.test")
			b.TabAndEnter()
			b.Await(fmt.Sprintf("application got POST assertion=ann, origin %s, site %s, session false.", other, c.fetchSite))
		})
	}
}

func TestBehindForwardAuthAFormFromAnotherSiteArrivesTheSecondTime(t *testing.T) {
	t.Parallel()
	site, _, _ := front(t, "nginx", pagesPolicy)
	call(t, "GET", site+"/checked", "")
	server := httptest.NewTLSServer(outerProxy(t, site, "Content-Security-Policy", strictPolicy))
	t.Cleanup(server.Close)
	b := startVisitor(t)
	b.Open(named("sso.test", listen(t, http.HandlerFunc(echo))) + "/form?to=" + server.URL + "/send")
	b.Click("Send")
	b.Await("Go back and send the form again")
	b.Script("history.back()")
	b.Await("Send")
	b.Script("document.forms[0].submit()")
	b.Await("application")
}

// Without TLS iplock could not tell its own page's POST, and would hand the application a packed form.
func TestWhereAProxyRenamesTheHostTheVisitorSendsTheFormAgain(t *testing.T) {
	t.Parallel()
	outer := outerProxy(t, guardedEcho(t), "Content-Security-Policy", strictPolicy)
	site := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Host = "inner.test"
		outer.ServeHTTP(w, r)
	}))
	b := startVisitor(t)
	b.Open(named("site.test", site) + "/form?to=/send")
	b.Click("Send")
	b.Await("Go back and send the form again")
}

func TestAReloadDuringAChallengeSaysThatTheFormWasDropped(t *testing.T) {
	t.Parallel()
	outer := outerProxy(t, guardedEcho(t), "Content-Security-Policy", strictPolicy)
	site := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("file") != "challenge.js" {
			outer.ServeHTTP(w, r)
			return
		}
		script := httptest.NewRecorder()
		outer.ServeHTTP(script, r)
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, "crypto.subtle.deriveBits = () => new Promise(() => location.reload());", script.Body) // in the middle of the work
	}))
	b := startVisitor(t)
	b.Open(site + "/form?to=/send")
	b.Click("Send")
	b.Await("Your form was not sent")
	b.Script("history.back()")
	b.Await("Send")
}

func TestWithoutJavaScriptAPageHasAWaitAndALink(t *testing.T) {
	t.Parallel()
	site := guardedEcho(t)
	b := browser.Start(t)
	b.TurnOffScripts()
	b.Open(site + "/checked")
	b.Await("turn on JavaScript", "Or try again in 60 minutes. Try again")
	b.Open(site + "/form?to=/send")
	b.Click("Send")
	b.Await("Go to the start page")
	b.TabAndEnter()
	b.Await("application got GET")
}

func TestASitesOwnPageGetsTheWordsTheCountdownAndTheCheck(t *testing.T) {
	t.Parallel()
	const page = `<!doctype html><style>:root{font-size:17px}</style><h1>Acme: {{.Title}}</h1>{{template "countdown" .}}{{template "check" .}}`
	site := guardedEcho(t, "--refusal-page", writeFile(t, "page.html", page))
	expectWorkingPages(t, browser.Start(t), site)
	expect.Contains(t, call(t, "GET", site+"/long", "", "Accept: text/html", "Accept-Language: zh-CN").body, "Acme: 请求过多", "请在 60 分钟后重试。")
	expect.Contains(t, call(t, "GET", site+"/long", "", "Accept-Language: zh-CN").body, "Too many requests. Try again in 60 minutes.")
}

func TestEveryLanguagesChallengeFitsNginxsSmallestBuffer(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", pagesPolicy))
	d.check("checked", home)
	for _, language := range strings.Fields("en zh de es fr ja pt ru") {
		asked := d.get("/v1/auth/nginx", "X-Real-IP: "+home, "X-Original-URI: /checked", "Accept: text/html", "Accept-Language: "+language)
		expect.Contains(t, asked.header.Get("X-Iplock-Body"), `<html lang="`+language, "file=challenge.js")
	}
}
