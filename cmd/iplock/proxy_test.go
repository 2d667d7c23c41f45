package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

const form = "Content-Type: application/x-www-form-urlencoded"

// wordPress has the shape of WordPress's login, for the tests that need an application that they control. It describes any other request.
func wordPress(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/socket":
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte("hello"))
			_ = conn.CloseNow()
		}
	case r.URL.Path == "/form":
		fmt.Fprint(w, `<html><form method=post action=/wp-login.php><input name=log><input name=pwd><input type=submit name=submit></form>`)
	case r.URL.Path != "/wp-login.php":
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(w, r.Host, r.RequestURI, string(body), r.Header)
	case r.PostFormValue("pwd") == "right":
		http.SetCookie(w, &http.Cookie{Name: "wordpress_logged_in_abc", Value: "v"})
		http.Redirect(w, r, "/wp-admin/", http.StatusFound)
	case r.PostFormValue("pwd") == "slow":
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusEarlyHints)
		<-r.Context().Done()
	}
}

func proxied(t testing.TB, args ...string) (string, daemon, *httptest.Server) {
	t.Helper()
	app := httptest.NewServer(http.HandlerFunc(wordPress))
	t.Cleanup(app.Close)
	address := testserver.Address(t)
	d := serve(t, append([]string{"IPLOCK_POLICY=../../deploy/wordpress.yaml", "--upstream", app.URL, "--proxy-listen", address}, args...)...)
	return "http://" + address, d, app
}

func TestTheProxyCapsParallelGuesses(t *testing.T) {
	t.Parallel()
	url, _, _ := proxied(t)
	login := func(password string) int {
		return call(t, "POST", url+"/wp-login.php", "log=ann&pwd="+password, form).code
	}
	expect.Equal(t, "right passwords at once", expect.Together(20, func(int) bool { return login("right") == http.StatusFound }), 20)
	expect.Equal(t, "guesses checked", expect.Together(50, func(i int) bool { return login(fmt.Sprint("wrong", i)) == http.StatusOK }), 5)
	expect.Equal(t, "the right password, now", login("right"), http.StatusTooManyRequests)
}

func TestTheRequestReachesTheApplicationRight(t *testing.T) {
	t.Parallel()
	url, _, _ := proxied(t)
	got := call(t, "PUT", url+"/a//%2fb?x=1;y", "body", "X-Forwarded-For: 192.0.2.10", "X-Forwarded-Proto: https", "X-Real-IP: 192.0.2.10")
	expect.Contains(t, got.body, strings.TrimPrefix(url, "http://")+" /a//%2fb?x=1;y body", "For:[127.0.0.1]", "Proto:[http]", "Real-Ip:[127.0.0.1]")

	conn, _, err := websocket.Dial(t.Context(), url+"/socket", nil) //nolint:bodyclose // the connection owns it
	expect.NoError(t, err)
	_, message, _ := conn.Read(t.Context())
	expect.Equal(t, "message", string(message), "hello")
	_ = conn.CloseNow()

	url, _, _ = proxied(t, "--policy", writeFile(t, "policy.yaml", "client_ip: {trusted_proxies: [127.0.0.1]}"+frontPolicy))
	got = call(t, "GET", url, "", "X-Forwarded-For: "+home, "X-Forwarded-Proto: https")
	expect.Contains(t, got.body, "For:["+home+", 127.0.0.1]", "Proto:[https]", "Real-Ip:["+home+"]")
}

func TestAnUnansweredHangUpCountsApartAndAnUnreachableUpstreamCancels(t *testing.T) {
	t.Parallel()
	url, d, app := proxied(t)
	left := func() int { return d.settle(d.begin("ann", home), "cancel").Remaining }
	ctx, hangUp := context.WithCancel(t.Context())
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got1xxResponse: func(int, textproto.MIMEHeader) error { hangUp(); return nil }})
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, url+"/wp-login.php", strings.NewReader("log=ann&pwd=slow"))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	_, err := client.Do(req) //nolint:bodyclose // there is no response
	expect.Contains(t, fmt.Sprint(err), "canceled")
	app.Close()
	for range 6 {
		expect.Equal(t, "status", call(t, "POST", url+"/wp-login.php", "log=ann&pwd=x", form).code, http.StatusBadGateway)
	}
	expect.Contains(t, call(t, "GET", url, "", "Accept: text/html").body, "<h1>Not Available Just Now</h1>", "The site did not answer.")
	expect.Equal(t, "tries left", left(), 5)
	expect.Equal(t, "unanswered passwords", regexp.MustCompile(`_unanswered .* 1\b`).MatchString(d.iplock("status", "account:ann")), true)
}

func TestAnUpstreamThatHangsIsA504(t *testing.T) {
	t.Parallel()
	url, _, _ := proxied(t, "--upstream-timeout", "100ms")
	got := call(t, "POST", url+"/wp-login.php", "log=ann&pwd=slow", form)
	expect.Equal(t, "status", got.code, http.StatusGatewayTimeout)
}

func TestTheProxyServesTLS(t *testing.T) {
	t.Parallel()
	cert, key := testserver.Certificate(t)
	url, _, _ := proxied(t, "--tls-cert", cert, "--tls-key", key)
	issuer := httptest.NewTLSServer(nil) // its client trusts that certificate
	defer issuer.Close()
	resp, err := issuer.Client().Get(strings.Replace(url, "http", "https", 1))
	expect.NoError(t, err)
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	expect.Contains(t, string(body), "Proto:[https]")
}
