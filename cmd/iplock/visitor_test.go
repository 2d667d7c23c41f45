package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/apps"
)

// guardedApp is a real application behind a policy. The tests stand in for a balancer, so that they can be many clients.
type guardedApp struct {
	t        *testing.T
	url      string
	daemon   daemon
	visitors int
}

func behindPolicy(t *testing.T, policy, upstream string) *guardedApp {
	t.Helper()
	address := testserver.Address(t)
	policy = strings.Replace(policy, "limit: 30, window: 1h, share", "limit: 3000, window: 1h, share", 1) // a test's guesses are a surge
	file := writeFile(t, "policy.yaml", policy+"client_ip: {trusted_proxies: [127.0.0.1]}\n")
	return &guardedApp{t: t, url: "http://" + address, daemon: serve(t, "--policy", file, "--upstream", upstream, "--proxy-listen", address)}
}

func behindPreset(t *testing.T, name, upstream string) *guardedApp {
	t.Helper()
	_, preset, _ := run("policy", "preset", name)
	_, review, _ := run("policy", "check", writeFile(t, "policy.yaml", preset))
	expect.Equal(t, "a warning about the description", regexp.MustCompile(`warning: login/login.*`).FindString(review), "")
	return behindPolicy(t, preset, upstream)
}

// failures returns how many the account rule has counted.
func (a *guardedApp) failures(account string) int {
	a.t.Helper()
	var status adminapi.Status
	expect.NoError(a.t, json.Unmarshal([]byte(a.daemon.iplock("status", "account:"+account, "--json")), &status))
	rule := status.Rules[slices.IndexFunc(status.Rules, func(c adminapi.Count) bool { return c.Rule == "account" })]
	if rule.State == "banned" {
		return rule.Limit
	}
	return rule.Count
}

// way tries a password on an account.
type way func(v *visitor, account, password string) answer

// sixthGuessIsRefused tries each way alone, and then the right password by every way.
func (a *guardedApp) sixthGuessIsRefused(ways map[string]way) {
	a.t.Helper()
	for name, guess := range ways {
		a.daemon.iplock("unban", "account:bob")
		for i := range 6 {
			got := guess(a.visitor(), "bob", fmt.Sprint("wrong", name, i))
			expect.Equal(a.t, fmt.Sprintf("guess %d by %s is refused (status %d)", i+1, name, got.code), got.code == http.StatusTooManyRequests, i == 5)
		}
	}
	for name, guess := range ways {
		expect.Equal(a.t, "the right password by "+name, guess(a.visitor(), "bob", apps.Password("bob")).code, http.StatusTooManyRequests)
	}
	a.daemon.iplock("unban", "account:bob")
}

// visitor is a client with an address and cookies of its own.
type visitor struct {
	t       *testing.T
	url, ip string
	cookies http.CookieJar
	// honest visitors must meet no refusal of iplock's.
	honest bool
}

func (a *guardedApp) visitor() *visitor {
	a.visitors++
	return newVisitor(a.t, a.url, fmt.Sprintf("198.18.%d.%d", a.visitors%250, 1+a.visitors/250))
}

func (a *guardedApp) honestVisitor() *visitor {
	v := a.visitor()
	v.honest = true
	return v
}

func newVisitor(t *testing.T, url, ip string) *visitor {
	jar, _ := cookiejar.New(nil)
	return &visitor{t: t, url: url, ip: ip, cookies: jar}
}

func (v *visitor) do(method, target, body string, headers ...string) answer {
	v.t.Helper()
	address, err := url.Parse(v.url + target)
	expect.NoError(v.t, err)
	var cookies []string
	for _, cookie := range v.cookies.Cookies(address) {
		cookies = append(cookies, cookie.String())
	}
	got := call(v.t, method, v.url+target, body, append(headers, "X-Forwarded-For: "+v.ip, "Cookie: "+strings.Join(cookies, "; "))...)
	for _, cookie := range (&http.Response{Header: got.header}).Cookies() {
		cookie.Path = "/" // a client may send any cookie anywhere
		v.cookies.SetCookies(address, []*http.Cookie{cookie})
	}
	if v.honest && strings.HasPrefix(got.body, `{"error":"`) && got.header.Get("Cache-Control") == "no-store" {
		v.t.Errorf("%s %s was refused: %s", method, target, got.body)
	}
	return got
}

func (v *visitor) get(target string, headers ...string) answer {
	v.t.Helper()
	return v.do("GET", target, "", headers...)
}

func (v *visitor) post(target, fields string) answer {
	v.t.Helper()
	return v.do("POST", target, fields, form)
}

// hidden returns a page's hidden field of that name, as name=value.
func (v *visitor) hidden(page answer, name string) string {
	v.t.Helper()
	found := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(page.body)
	if found == nil {
		v.t.Fatalf("the page (status %d) has no field %s:\n%.2000s", page.code, name, page.body)
	}
	return name + "=" + url.QueryEscape(found[1])
}

// missFiles asks for what a page with many broken images does.
func (v *visitor) missFiles(folder string) {
	v.t.Helper()
	for i := range 50 {
		v.get(fmt.Sprintf("%s/gone-%d.png", folder, i), "Referer: "+v.url+"/")
	}
}

func basicAuth(account, password string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(account+":"+password))
}

const multipartForm = "Content-Type: multipart/form-data; boundary=frontier"

// asMultipart writes URL-encoded fields as a multipart form. A name that ends in .sql is a file's.
func asMultipart(fields string) string {
	var body strings.Builder
	for pair := range strings.SplitSeq(fields, "&") {
		name, value, _ := strings.Cut(pair, "=")
		value, _ = url.QueryUnescape(value)
		if field, isFile := strings.CutSuffix(name, ".sql"); isFile {
			name = field + `"; filename="` + name
		}
		fmt.Fprintf(&body, "--frontier\r\nContent-Disposition: form-data; name=\"%s\"\r\n\r\n%s\r\n", name, value)
	}
	return body.String() + "--frontier--\r\n"
}

// learnFrom runs iplock learn while a visitor logs in wrongly and then rightly, and returns what it printed.
func learnFrom(t *testing.T, upstream string, logIn way, second string) (code int, output string) {
	t.Helper()
	address := testserver.Address(t)
	cmd := exec.Command(os.Args[0], "learn", "--upstream", upstream, "--proxy-listen", address)
	cmd.Env = append(os.Environ(), "RUN_AS_IPLOCK=1")
	process := testserver.Start(t, address, cmd)
	operator := newVisitor(t, "http://"+address, home)
	logIn(operator, "bob", "a-wrong-one")
	expect.Eventually(t, "it asks for the right password", func() bool { return strings.Contains(process.String(), "RIGHT") })
	logIn(operator, "bob", second)
	code, output = process.ExitCode(), process.String()
	expect.Equal(t, "it shows a password", strings.Contains(output, "a-wrong-one") || strings.Contains(output, second), false)
	return code, output
}

// learnsLogin checks that the policy which learn prints guards the same login.
func learnsLogin(t *testing.T, upstream string, logIn way) {
	t.Helper()
	code, output := learnFrom(t, upstream, logIn, apps.Password("bob"))
	policy := regexp.MustCompile(`(?ms)^version: .*^Done`).FindString(output)
	if code != 0 || policy == "" {
		t.Fatalf("learn ended with %d:\n%s", code, output)
	}
	app := behindPolicy(t, strings.TrimSuffix(policy, "Done"), upstream)
	logIn(app.visitor(), "bob", "a typo")
	expect.Equal(t, "failures after a typo", app.failures("bob"), 1)
	logIn(app.visitor(), "bob", apps.Password("bob"))
	expect.Equal(t, "failures after the right password", app.failures("bob"), 0)
	app.sixthGuessIsRefused(map[string]way{"the form": logIn})
}
