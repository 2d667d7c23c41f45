package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"golang.org/x/crypto/ssh"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/browser"
)

// noIcon starts a page. A missing /favicon.ico, which a browser asks for when it likes, would use up what a served page makes up for.
const noIcon = `<!doctype html><link rel=icon href="data:,">`

// forum serves a secret by mistake. Its page /post has the tags that its query asks for, and hides its address if asked to.
func forum(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	switch r.URL.Path {
	case "/post":
		if r.FormValue("hide") != "" {
			w.Header().Set("Referrer-Policy", "no-referrer")
		}
		fmt.Fprint(w, noIcon+`<body onload="document.body.append('The post has loaded')">`)
		var count int
		_, _ = fmt.Sscan(r.FormValue("count"), &count)
		for i := range count {
			fmt.Fprint(w, strings.ReplaceAll(r.FormValue("tag"), "#", fmt.Sprint(i)))
		}
	case "/.env":
		fmt.Fprint(w, "the secret")
	case "/logo":
		w.Header().Set("Content-Type", "image/svg+xml")
		fmt.Fprint(w, `<svg xmlns="http://www.w3.org/2000/svg"/>`)
	case "/api/news":
		fmt.Fprint(w, "news")
	case "/":
		fmt.Fprint(w, noIcon+`<body><img src=/logo onload="document.body.append(' logo ')">`+
			`<script>fetch('/api/news').then(r => r.text()).then(text => document.body.append(' ' + text + ' '))</script>`)
	default:
		http.NotFound(w, r)
	}
}

// guardedForum is on the machine's own address, over plain HTTP, so that Chromium's requests come from no loopback address.
func guardedForum(t *testing.T, port string, args ...string) (site, otherSite string, d daemon) {
	app := httptest.NewServer(http.HandlerFunc(forum))
	t.Cleanup(app.Close)
	address := net.JoinHostPort(testserver.Server4, port)
	return "http://" + address, app.URL, serve(t, append(args, "--upstream", app.URL, "--proxy-listen", address)...)
}

func startOffLoopback(t *testing.T) *browser.Browser {
	return browser.Start(t, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE "+testserver.Server4))
}

func TestImageTagsLeaveAVisitorAbleToUseTheSite(t *testing.T) {
	t.Parallel()
	testserver.Program(t, "chromium")
	if testserver.InNetwork(t) == nil {
		return
	}
	b := startOffLoopback(t)
	for i, c := range []struct {
		onOtherSite bool
		hide        string
	}{{true, ""}, {true, "1"}, {false, ""}, {false, "1"}} {
		site, poster, d := guardedForum(t, fmt.Sprint(8000+i))
		if !c.onOtherSite {
			poster = site
		}
		for path, count := range map[string]int{"/.env": 1, "/gone#x": 450, "/api/#x": 110} {
			b.Open(poster + "/post?" + url.Values{"tag": {`<img src="` + site + path + `">`}, "count": {fmt.Sprint(count)}, "hide": {c.hide}}.Encode())
			b.Await("The post has loaded")
			b.Open(site)
			b.Await("logo", "news")
			d.iplock("unban", testserver.Server4, "--scene", "scanner") // so that each case starts alike
		}
		expect.Equal(t, "challenges", challenges(d), "")
		expect.Contains(t, d.metrics(), `rule="secrets"`, `rule="embedded"`)
	}
}

func TestABrowserClearsAWebBanOverPlainHTTPBehindTheFirewall(t *testing.T) {
	t.Parallel()
	testserver.Program(t, "chromium")
	if testserver.InNetwork(t) == nil {
		return
	}
	redis := testserver.StartRedis(t)
	site, otherSite, d := guardedForum(t, "80", "--redis", redis.URL())
	other := serve(t, "--redis", redis.URL())
	b := startOffLoopback(t)
	// Over plain HTTP, nothing tells this request from a scanner's.
	b.Open(otherSite + "/post?" + url.Values{"tag": {`<script src="` + site + `/.env"></script>`}, "count": {"1"}, "hide": {"1"}}.Encode())
	other.awaitOutput("is banned from the web", "status", testserver.Server4)
	expect.Equal(t, "the firewall keeps it from the challenge", strings.Contains(d.iplock("firewall", "--dry-run"), testserver.Server4), false)

	b.Open(site)
	b.Await("logo", "news")
	expect.Equal(t, "the page could use crypto.subtle", b.Text("isSecureContext"), "false")
	other.awaitOutput("is not refused", "status", testserver.Server4)
	other.awaitOutput("No bans", "bans")
}

func TestAWebBanClosesTheWebAloneAndAnOperatorGetsBackInWithoutRedis(t *testing.T) {
	t.Parallel()
	testserver.Program(t, "sshd")
	network := testserver.InNetwork(t)
	if network == nil {
		return
	}
	sshd := startSSHD(t, network, sshPort)
	redis := testserver.StartRedis(t)
	d := serve(t, "--redis", redis.URL(), "--redis-timeout", "1s")
	guardedForum(t, "80", "--redis", redis.URL())
	d.watch(sshd.log)
	d.firewall()
	logsIn := func() bool {
		session, err := sshd.logIn(home, ssh.PublicKeys(sshd.key))
		return err == nil && session.Close() == nil
	}

	session, err := sshd.logIn(home, ssh.PublicKeys(sshd.key))
	expect.NoError(t, err)
	defer session.Close()
	kept, err := network.Dial(home, 80, time.Minute)
	expect.NoError(t, err)
	defer kept.Close()
	answers := bufio.NewReader(kept)
	isAnswered := func(path string) bool {
		_ = kept.SetDeadline(time.Now().Add(2 * time.Second))
		fmt.Fprintf(kept, "GET %s HTTP/1.1\r\nHost: a\r\n\r\n", path)
		answer, err := http.ReadResponse(answers, nil)
		return err == nil && answer.Body.Close() == nil
	}
	expect.Equal(t, "before the ban", isAnswered("/"), true)
	isAnswered("/.git/config")
	expect.Eventually(t, "the web is closed", func() bool { return !network.Reaches(home, 80) && !network.Reaches(home, 443) })
	expect.Equal(t, "on the connection that it kept", isAnswered("/"), false)
	expect.Equal(t, "ssh and mail", logsIn() && network.Reaches(home, 993), true)
	_, _, err = session.SendRequest("keepalive@openssh.com", true, nil)
	expect.NoError(t, err)
	expect.Equal(t, "a CDN's list", call(t, "GET", "http://guest:guest-token@"+d.admin+"/v1/blocks.txt?scene=traps", "").body, home+"\n")
	d.awaitOutput("is in step", "doctor")

	sshd.guess(6, home) // its login pays for one
	expect.Eventually(t, "ssh is closed", func() bool { return !network.Reaches(home, sshPort) })
	redis.Kill()
	code, stdout, stderr := run("firewall", "--let-in", home)
	expect.Equal(t, stdout+stderr, code, 0)
	expect.Equal(t, "while Redis is down", logsIn(), true)
	nft(t, "flush", "chain", "inet", "iplock", "opening")
	expect.Eventually(t, "the table is built anew", func() bool { return strings.Contains(nft(t, "list", "ruleset"), "drop") })
	expect.Equal(t, "afterwards", logsIn(), true)
}
