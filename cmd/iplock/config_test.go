package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func appendLines(t testing.TB, path string, times int, line string) {
	t.Helper()
	log, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY|os.O_CREATE, 0o644)
	expect.NoError(t, err)
	defer log.Close()
	for i := range times {
		_, err := fmt.Fprintln(log, strings.ReplaceAll(line, "#", fmt.Sprint(4000+i)))
		expect.NoError(t, err)
	}
}

func (d daemon) doctorSays() string {
	_, stdout, _ := run("doctor", "--admin", d.admin)
	return stdout
}

func TestAMistakeInTheConfigHasItsLineAndFix(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"redis_timout: 1s":                                       ":2: redis_timout: the key is unknown; did you mean redis_timeout?",
		"source: []":                                             ":2: source: the key is unknown; use one of serve's flags, firewall, sources",
		"max_subjects: many":                                     `:2: max_subjects: "many" is not`,
		"listen: nonsense":                                       ":2: listen: it is no address",
		"listen: a\nlisten: b":                                   ":3: ",
		"sources:\n  - pth: a.log":                               ":3: sources[0].pth: the key is unknown; use one of path, journal",
		"sources:\n  - scene: ssh":                               ":3: sources[0]: it needs either a path or a journal",
		"sources:\n  - path: a\n  - path: a":                     ":4: sources[1]: it is listed twice",
		"sources:\n  - path: a\n    format: shd":                 `:4: sources[0].format: "shd" is not one of`,
		"sources:\n  - path: a\n    format_file: app.conf":       "app.conf: no failregex has an address: write <HOST>",
		"policy: p.yaml\nsources:\n  - path: a\n    scene: shh":  `:5: sources[0].scene: the policy has no scene "shh"`,
		"policy: none.yaml":                                      ":2: policy: open",
		"sites:\n  - {hosts: [a.example], upstream: 'http://a'}": ":2: sites: the reverse proxy has no address; add proxy_listen",
		"sites:\n  - {hosts: ['a.example:80'], upstream: a}":     `:3: sites[0].hosts[0]: "a.example:80" is not a host name`,
		"mail: {to: [root]}":                                     ":2: mail: ",
		"command: [./none]":                                      ":2: command: ",
	} {
		path := writeFile(t, "iplock.yaml", "# settings\n"+text+"\n")
		writeFile(t, filepath.Join(filepath.Dir(path), "app.conf"), "[Definition]\nfailregex = bad\n")
		writeFile(t, filepath.Join(filepath.Dir(path), "p.yaml"), "scenes: {ssh: {count: failures, rules: [{name: ip, by: [ip], limit: 5, window: 1m}]}}")
		for _, command := range [][]string{{"config", "check", path}, {"serve", "--config", path}} {
			code, _, stderr := run(command...)
			expect.Equal(t, "the exit code for "+text, code, 1)
			expect.Contains(t, stderr, path+":", want)
		}
	}
}

func TestTheDaemonFollowsItsLogsThroughReloads(t *testing.T) {
	t.Parallel()
	const failed = "Failed password for root from IP port # ssh2"
	config := writeFile(t, "iplock.yaml", "node-name: one\nsources:\n  - path: auth.log\n  - path: later/app.log\n    format_file: app.conf\n    scene: mail\n")
	dir := filepath.Dir(config)
	log := writeFile(t, filepath.Join(dir, "auth.log"), "")
	writeFile(t, filepath.Join(dir, "app.conf"), "[Definition]\nfailregex = ^bad <F-USER>.*</F-USER> from <HOST>$\n")
	d := serve(t, "--config", config)
	fail := func(times int, ip string) { appendLines(t, log, times, strings.ReplaceAll(failed, "IP", ip)) }
	fail(2, home)
	d.awaitOutput("2 of 5", "status", home)
	expect.Contains(t, d.doctorSays(), "one", "app.log (mail) is not followed")

	expect.NoError(t, os.Mkdir(filepath.Join(dir, "later"), 0o700))
	expect.Eventually(t, "the other log is followed", func() bool { return !strings.Contains(d.doctorSays(), "is not followed") })
	appendLines(t, filepath.Join(dir, "later/app.log"), 1, "bad x from localhost")
	appendLines(t, filepath.Join(dir, "later/app.log"), 3, "bad #\r\x00"+strings.Repeat("\xff", 3000)+" from "+elsewhere)
	d.awaitOutput("3 of 10", "status", elsewhere)

	writeFile(t, config, "sources:\n  - path: auth.log\n    format: shd\n")
	d.awaitLog("the old one stays in force")
	expect.Contains(t, d.doctorSays(), "iplock.yaml:3: sources[0].format")
	fail(1, home)
	d.awaitOutput("3 of 5", "status", home)

	writeFile(t, config, "sources:\n  - path: auth.log\n    scene: shh\n")
	d.awaitLog("shh")
	writeFile(t, config, "node-name: two\nsources:\n  - path: auth.log\n")
	d.Signal(syscall.SIGHUP)
	fail(1, home)
	d.awaitLog("config reloaded")
	d.awaitOutput("4 of 5", "status", home)
	said := d.doctorSays()
	expect.Contains(t, said, "takes a restart")
	expect.Equal(t, "the log that was removed is missed", strings.Contains(said, "app.log"), false)

	d.stop()
	fail(1, home)
	d = d.restart()
	d.awaitOutput(home, "bans")
}

// namedApp takes the password "right", and says its name.
func namedApp(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.FormValue("password") != "right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, name)
	})
}

func TestSitesAreRoutedByHostAndKeepTheirAccountsApart(t *testing.T) {
	t.Parallel()
	shop := httptest.NewServer(namedApp("shop"))
	defer shop.Close()
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	expect.NoError(t, err)
	wiki := &httptest.Server{Listener: listener, Config: &http.Server{Handler: namedApp("wiki")}}
	wiki.Start()
	defer wiki.Close()
	front := testserver.Address(t)
	sites := fmt.Sprintf("policy: %s\nproxy_listen: %s\nsites:\n  - {hosts: [shop.example, '*.shop.example'], upstream: '%s'}\n", writeFile(t, "policy.yaml", `
scenes:
  login:
    count: failures
    match: {paths: [/login]}
    login: {account_field: name, password_field: password, success: {status: [200]}}
    rules: [{name: account, by: [account], limit: 3, window: 1h}]
`), front, shop.URL)
	config := writeFile(t, "iplock.yaml", sites)
	d := serve(t, "--config", config)
	logIn := func(host, name, password string) string {
		req := httptest.NewRequest(http.MethodPost, "http://"+front+"/login", strings.NewReader("name="+name+"&password="+password))
		req.RequestURI = ""
		req.Host = host
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		resp, err := client.Do(req)
		expect.NoError(t, err)
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return fmt.Sprintf("%d %.4s", resp.StatusCode, body)
	}

	expect.Contains(t, logIn("wiki.example", "alice", "right"), "421")
	writeFile(t, config, sites+"  - {hosts: [wiki.example], upstream: 'unix:"+socket+"'}\n")
	d.awaitLog("config reloaded")
	for i, spelled := range [][2]string{{"shop.example", "alice"}, {"SHOP.example.:8080", "+Alice"}, {"a.b.shop.example", "alice+"}} {
		expect.Equal(t, spelled[0], logIn(spelled[0], spelled[1], fmt.Sprint(i)), "401 shop")
	}
	expect.Contains(t, logIn("shop.example", "alice", "fourth"), "429")
	expect.Equal(t, "the other site's alice", logIn("wiki.example", "alice", "right"), "200 wiki")
	expect.Contains(t, logIn("evilshop.example", "alice", "right"), "421")
	d.iplock("unban", "account:shop.example/alice")
	expect.Equal(t, "after an unban", logIn("shop.example", "alice", "right"), "200 shop")
}

func TestLearningAddsASiteToTheConfig(t *testing.T) {
	t.Parallel()
	config := writeFile(t, "iplock.yaml", "# our sites\n")
	upstream, _ := smallSite(t, "")
	for _, site := range []string{"shop", "wiki"} {
		l := startLearning(t, upstream, "--config", config, "--host", site+".example", "--scene", site).wrongThenRight(plainForm, madeUpName)
		expect.Equal(t, "the exit code", l.process.ExitCode(), 0)
	}
	_, stdout, _ := run("config", "check", config)
	expect.Contains(t, stdout, "2 sites")
	saved, _ := os.ReadFile(config)
	expect.Contains(t, string(saved), "# our sites")

	writeFile(t, config, strings.Replace(string(saved), `"shop.example"`, `"shop.example", www.shop.example`, 1))
	d := serve(t, "--config", config)
	expect.Contains(t, d.doctorSays(), "The scene shop does not guard the login under www.shop.example")
}
