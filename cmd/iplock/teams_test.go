package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/browser"
)

const twoTeams = `
scenes:
  shop: {count: failures, devices: {}, rules: [{name: r, by: [account], limit: 1, window: 1h, ban: [1h]}]}
  bank: {count: failures, devices: {}, rules: [{name: r, by: [account], limit: 1, window: 1h, ban: [1h]}]}
  bank-code: {count: failures, completes: bank, rules: [{name: r, by: [account], limit: 1, window: 1h}]}
  bank-api: {count: requests, match: {paths: ["/**"]}, rules: [{name: r, by: [ip], limit: 1, window: 1h}]}
  bank-scans: {count: responses, match: {status: [404]}, rules: [{name: r, by: [ip], limit: 1, window: 1h, ban: [1h]}]}
`

func TestOneTeamsTokenDoesNothingInAnothersScene(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", twoTeams), "IPLOCK_API_TOKENS=shop:shop-token:shop+bank-code,bank:bank-token")
	const shop, bank = "Authorization: Bearer shop-token", "Authorization: Bearer bank-token"
	about := func(scene string) string {
		return fmt.Sprintf(`{"scene": %q, "account": "ann", "ip": %q}`, scene, home)
	}
	settle := func(attempt, outcome string) string {
		return fmt.Sprintf(`{"attempt": %q, "outcome": %q}`, attempt, outcome)
	}
	own, theirs := d.post("/v1/attempts", about("shop"), shop), d.post("/v1/attempts", about("bank"), bank)
	for _, c := range [][2]string{
		{"attempts", about("bank")}, {"attempts", about("bank-code")}, {"attempts/settle", settle(theirs.Attempt, "success")},
		{"reset", about("bank")}, {"trust", about("bank")}, {"usage", about("bank")}, {"check", about("bank-api")},
		{"check", `{"scene": "new", "limit": 1, "window": 60, "ip": "192.0.2.1"}`}, {"observe", `{"scene": "bank-scans", "ip": "192.0.2.1", "status": 404}`},
		{"auth/dovecot?scene=bank-code&command=allow", `{"login": "ann", "remote": "192.0.2.1"}`},
		{"auth/dovecot?scene=bank&command=allow", `{"login": "ann", "remote": "192.0.2.1"}`},
	} {
		expect.Equal(t, c[0]+" with "+c[1][:25], d.post("/v1/"+c[0], c[1], shop).code, http.StatusForbidden)
	}
	forged, err := engine.ParseTicket(own.Attempt)
	expect.NoError(t, err)
	forged.Scene = "bank"
	expect.Equal(t, "a ticket with another scene written in", d.post("/v1/attempts/settle", settle(forged.Token(), "failure"), shop).code, http.StatusForbidden)

	// These name no scene, and match none of the other team's.
	const request = `"ip": "192.0.2.1", "method": "GET", "path": "/a"`
	for range 2 {
		expect.Equal(t, "a whole request", d.post("/v1/check", "{"+request+"}", shop).Verdict, "allow")
		expect.Equal(t, "forward auth", d.get("/v1/auth/nginx", shop, "X-Real-IP: 192.0.2.1", "X-Original-URI: /a").code, http.StatusOK)
		d.post("/v1/responses", `{"responses": [{`+request+`, "status": 404}, {`+request+`, "status": 404, "scene": "bank-scans"}]}`, shop)
		logged := d.post("/v1/logged", `{"events": [{`+request+`, "status": 404}, {"ip": "192.0.2.1", "account": "bob", "outcome": "failure", "scenes": ["bank"]}]}`, shop)
		expect.Contains(t, logged.body, `"events":1`, "is held to shop+bank-code")
	}
	expect.Equal(t, "the other team's first request", d.post("/v1/check", "{"+request+"}", bank).Verdict, "allow")
	expect.Equal(t, "its second", d.post("/v1/check", "{"+request+"}", bank).Verdict, "deny")
	expect.Equal(t, "a settle in the team's own scene", d.post("/v1/attempts/settle", settle(own.Attempt, "failure"), shop).Reason, "banned")
}

func TestTokensRotateWithoutARestart(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "tokens", "\ufeff# the shop\r\nshop:old\r\n")
	d := serve(t, "--api-tokens-file", file)
	works := func(token string) bool {
		return d.post("/v1/usage", `{"scene": "login", "account": "ann"}`, "Authorization: Bearer "+token).code == http.StatusOK
	}
	expect.Equal(t, "old, new, none", fmt.Sprint(works("old"), works("new"), works("")), "true false false")
	writeFile(t, file, "shop:old\nshop:new\n")
	expect.Eventually(t, "both work", func() bool { return works("new") && works("old") })
	writeFile(t, file, "")
	d.awaitLog("API tokens cannot be used")
	expect.Equal(t, "new, and none, after an empty file", fmt.Sprint(works("new"), works("")), "true false")
	writeFile(t, file, "shop:new\n")
	expect.Eventually(t, "the old one is void", func() bool { return works("new") && !works("old") })
}

func TestABanInOneScene(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", twoTeams))
	verdicts := func() (all string) {
		for _, scene := range []string{"shop", "bank"} {
			begun := d.post("/v1/attempts", fmt.Sprintf(`{"scene": %q, "account": "admin", "ip": %q}`, scene, home))
			d.settle(begun, "cancel")
			all += begun.Verdict + " "
		}
		return all
	}
	expect.Contains(t, d.iplock("ban", "account:admin", "--scene", "shop"), "was banned in shop by ops")
	expect.Equal(t, "status says everywhere", strings.Contains(d.iplock("status", "account:admin"), "everywhere"), false)
	expect.Equal(t, "shop and bank", verdicts(), "deny allow ")
	d.iplock("ban", home, "--scene", "bank")
	expect.Equal(t, "the firewall has the address", strings.Contains(call(t, "GET", "http://"+d.admin+"/v1/blocks.txt", "", "Authorization: Bearer "+opsToken).body, home), false)
	d.iplock("unban", "account:admin", "--scene", "bank")
	expect.Equal(t, "after an unban elsewhere", verdicts(), "deny deny ")
	d.iplock("unban", "account:admin", "--scene", "shop")
	expect.Equal(t, "after its own", verdicts(), "allow deny ")
}

// selfSigned writes a certificate for loopback that is its own authority, as a server's and as a client's.
func selfSigned(t *testing.T, dir string) (pair tls.Certificate, certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	expect.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	expect.NoError(t, err)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	keyFile = writeFile(t, filepath.Join(dir, "key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	certFile = writeFile(t, filepath.Join(dir, "cert.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	pair, err = tls.LoadX509KeyPair(certFile, keyFile)
	expect.NoError(t, err)
	return pair, certFile, keyFile
}

func TestTLSWithClientCertificatesAndMetricsApart(t *testing.T) {
	t.Parallel()
	serverDir, clientDir, metrics := t.TempDir(), t.TempDir(), testserver.Address(t)
	server, cert, key := selfSigned(t, serverDir)
	caller, callerCert, callerKey := selfSigned(t, clientDir)
	args := []string{"--metrics-listen", metrics}
	for _, listener := range []string{"--api-tls-", "--admin-tls-"} {
		args = append(args, listener+"cert", cert, listener+"key", key, listener+"client-ca", callerCert)
	}
	d := serve(t, args...)
	status := func(url string, trusted tls.Certificate, shown ...tls.Certificate) int {
		roots := x509.NewCertPool()
		roots.AddCert(trusted.Leaf)
		secure := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: shown}}}
		resp, err := secure.Get(url)
		if err != nil {
			return 0
		}
		defer resp.Body.Close()
		return resp.StatusCode
	}
	stranger, _, _ := selfSigned(t, t.TempDir())
	for _, url := range []string{"https://" + d.address + "/healthz", "https://" + d.admin + "/"} {
		expect.Equal(t, "with, without, and with another certificate", fmt.Sprint(status(url, server, caller), status(url, server), status(url, server, stranger)), "200 0 0")
	}
	expect.Equal(t, "metrics on the admin listener", status("https://"+d.admin+"/metrics", server, caller), http.StatusNotFound)
	expect.Contains(t, call(t, "GET", "http://"+metrics+"/metrics", "").body, "iplock_degraded 0")
	expect.Equal(t, "the API on the listener of the metrics", call(t, "POST", "http://"+metrics+"/v1/check", "{}").code, http.StatusNotFound)

	command := d.command("bans", "--admin", "https://"+d.admin)
	command.Env = append(command.Env, "SSL_CERT_FILE="+cert, "IPLOCK_CLIENT_CERT="+callerCert, "IPLOCK_CLIENT_KEY="+callerKey)
	if out, err := command.CombinedOutput(); err != nil {
		t.Errorf("iplock bans: %v\n%s", err, out)
	}

	renewed, _, _ := selfSigned(t, serverDir)
	renewedCaller, _, _ := selfSigned(t, clientDir)
	expect.Eventually(t, "both are reloaded", func() bool { return status("https://"+d.address+"/healthz", renewed, renewedCaller) == http.StatusOK })
	expect.Equal(t, "the client's old certificate", status("https://"+d.address+"/healthz", renewed, caller), 0)
}

func TestSingleSignOnInChromium(t *testing.T) {
	t.Parallel()
	issuer := "http://" + testserver.Address(t)
	d := newDaemon(t, os.Args[0], "--oidc-issuer", issuer, "--oidc-client-id", "console", "IPLOCK_OIDC_CLIENT_SECRET=console-secret",
		"--oidc-roles", "operators=admin,helpdesk=support,auditors=viewer,shop=support:sms")
	console := "http://" + d.admin
	d.args = append(d.args, "--console-url", console)
	d = d.restart() // before the provider is up
	expect.Equal(t, "without the provider", call(t, "GET", console+"/sso/start", "").code, http.StatusBadGateway)
	script, err := os.Open("testdata/provider.mjs")
	expect.NoError(t, err)
	defer script.Close()
	provider := exec.Command(testserver.Program(t, "oidc-provider"))
	provider.Stdin = script
	provider.Env = append(os.Environ(), "ISSUER="+issuer, "CALLBACK="+console+"/sso/callback")
	testserver.Start(t, strings.TrimPrefix(issuer, "http://"), provider)

	for _, c := range []struct{ group, shown, mayUnbanAndDeny string }{
		{"operators", "admin", "200 200"}, {"helpdesk", "support", "200 403"}, {"auditors", "viewer", "403 403"}, {"shop", "support in sms", "403 403"}, {"nothing", "", "401 401"},
	} {
		t.Run(c.group, func(t *testing.T) {
			b := browser.Start(t)
			statuses := func() string {
				b.Script(`window.statuses = ''; Promise.all([['unban', {}], ['entries', {effect: 'deny'}]].map(([path, more]) =>
					fetch('/v1/' + path, {method: 'POST', body: JSON.stringify({subject: '192.0.2.9', ...more})}).then(r => r.status))).then(all => window.statuses = all.join(' '))`)
				expect.Eventually(t, "both are answered", func() bool { return b.Text("window.statuses") != "" })
				return b.Text("window.statuses")
			}
			b.Open(console)
			b.Click("Use single sign-on")
			b.Type("[name=login]", c.group)
			b.Type("[name=password]", "any\n")
			b.Click("Continue")
			if c.shown == "" {
				b.Await("none of your groups has a role")
				b.Click("Back to the console")
				b.Await("Operator token")
				expect.Equal(t, "an unban and a deny", statuses(), c.mayUnbanAndDeny)
				return
			}
			b.Await(fmt.Sprintf("Member of %s (%[1]s@example.org) %s", c.group, c.shown))
			expect.Equal(t, "an unban and a deny", statuses(), c.mayUnbanAndDeny)
			b.Click("Sign out")
			b.Await("Operator token")
			expect.Equal(t, "after signing out", statuses(), "401 401")
		})
	}
	expect.Contains(t, d.iplock("audit", "--action", "unban"), "Member of helpdesk (helpdesk@example.org)")
}
