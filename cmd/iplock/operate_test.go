package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func smsPolicy(limit int) string {
	return fmt.Sprintf("scenes: {sms: {count: requests, rules: [{name: ip, by: [ip], limit: %d, window: 1h}]}}\n", limit)
}

func (d daemon) metrics() string { return call(d.t, "GET", "http://"+d.admin+"/metrics", "").body }

func (d daemon) awaitOutput(want string, args ...string) {
	d.t.Helper()
	expect.Eventually(d.t, fmt.Sprint(args, " says ", want), func() bool { return strings.Contains(d.iplock(args...), want) })
}

// It runs under the least ACL, so that the ACL is shown to cover every operator's action.
func TestTwoDaemonsAgreeWithinTwoSeconds(t *testing.T) {
	server, flags := guardedRedis(t)
	a, b := serve(t, flags...), serve(t, flags...)
	agree := func(want string, see func() string, action ...string) {
		t.Helper()
		a.iplock(action...)
		expect.Within(t, 2*time.Second, fmt.Sprint(action, " reaches the other daemon"), func() bool { return see() == want })
	}
	login := func() string { return b.probe("ann", home).Reason }
	limit := func() string { return fmt.Sprint(b.smsLimit(elsewhere)) }

	b.fail(5, "ann", home)
	a.awaitOutput("account:ann", "bans")
	expect.Contains(t, a.iplock("status", b.probe("ann", "192.0.2.1").Reference), "192.0.2.1 is refused", "account:ann")
	agree("", login, "unban", "account:ANN", "--reason", "called in")
	agree("banned", login, "ban", "account:ann", "--for", "1h")
	agree("", login, "unban", "account:ann")
	agree("banned", login, "ban", "203.0.113.0/24")
	agree("", login, "allow", home, "--for", "1d")
	agree("banned", login, "allow", home, "--remove")
	agree("denylist", login, "deny", home)
	agree("900", limit, "override", elsewhere, "--scene", "sms", "--limit", "900", "--for", "1h")
	agree("20", limit, "override", elsewhere, "--scene", "sms", "--remove")
	agree("700", limit, "policy", "apply", writeFile(t, "policy.yaml", smsPolicy(700)))
	agree("20", limit, "policy", "rollback")
	expect.Contains(t, b.iplock("audit"), "login/account", "called in", "ops", "remove_limit", "version 2")
	expect.Contains(t, b.iplock("doctor"), "nothing wrong")
	expect.Equal(t, "commands that were denied", server.Do("acl", "log"), "")
}

func TestAnEmptiedRedisChangesNoPolicyOrList(t *testing.T) {
	t.Parallel()
	server, data := testserver.StartRedis(t), t.TempDir()
	a := serve(t, "--redis", server.URL(), "--data", data)
	a.iplock("policy", "apply", writeFile(t, "policy.yaml", smsPolicy(700)))
	a.iplock("deny", elsewhere)
	server.Do("flushall")
	b := serve(t, "--redis", server.URL())
	expect.Eventually(t, "a new node gets both", func() bool {
		return b.smsLimit(home) == 700 && b.check("sms", elsewhere).Reason == "denylist"
	})
	expect.Equal(t, "limit on the old node", a.smsLimit(home), 700)

	a.Kill()
	b.Kill()
	server.Do("flushall")
	expect.Equal(t, "limit after everything restarted", serve(t, "--redis", server.URL(), "--data", data).smsLimit(home), 700)
}

func TestTwoEditorsCannotOverwriteEachOther(t *testing.T) {
	t.Parallel()
	d := serve(t)
	copied := writeFile(t, "copy.yaml", strings.Replace(d.iplock("policy", "show"), "limit: 20", "limit: 21", 1))
	expect.Contains(t, d.iplock("policy", "diff", copied), "+        limit: 21")
	d.iplock("policy", "apply", writeFile(t, "other.yaml", smsPolicy(7)), "--reason", "first")
	code, _, stderr := run("policy", "apply", copied, "--admin", d.admin)
	expect.Equal(t, "exit code", code, 1)
	expect.Contains(t, stderr, "version 1 by ops", "--base 1")
	expect.Contains(t, d.iplock("policy", "history"), "ops", "first")
}

func TestAPinnedNodeSaysSoAndRecordsReloads(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "policy.yaml", smsPolicy(7))
	d := serve(t, "--policy", file)
	code, _, stderr := run("policy", "apply", file, "--admin", d.admin)
	expect.Equal(t, "exit code", code, 1)
	expect.Contains(t, stderr, "pinned to "+file)
	writeFile(t, file, smsPolicy(88))
	d.awaitOutput("+        limit: 88", "audit", "--format", "jsonl")
}

func TestTheDataFolderSurvivesAKill(t *testing.T) {
	data := t.TempDir()
	d := serve(t, "--data", data, "IPLOCK_ADMIN_TOKENS=")
	token := regexp.MustCompile(`(?m)^ +(\w{26})$`).FindStringSubmatch(d.String())[1]
	t.Setenv("IPLOCK_TOKEN", "")
	t.Setenv("IPLOCK_DATA", data)
	d.fail(5, "ann", home)
	time.Sleep(2 * time.Second) // what may be lost
	d.iplock("deny", elsewhere)
	d.Kill()

	d = serve(t, "--data", data, "IPLOCK_ADMIN_TOKENS=")
	expect.Equal(t, "the token is shown again", strings.Contains(d.String(), token), false)
	expect.Equal(t, "the account", d.probe("ann", home).Reason, "banned")
	expect.Equal(t, "the entry", d.probe("bob", elsewhere).Reason, "denylist")
	expect.Contains(t, d.iplock("audit"), "login/account", "deny")
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	d := serve(t)
	d.fail(5, `\u001b[2J\nlevel=ERROR`, home)
	d.iplock("ban", elsewhere, "--reason", "=cmd|\x1b[2J\u202e")
	d.awaitOutput("login/account", "audit")
	csv := d.iplock("audit", "--format", "csv")
	expect.Contains(t, csv, "id,time,action", ",'=cmd|")
	all := csv + d.iplock("bans") + d.iplock("audit") + d.iplock("status", elsewhere) + d.String()
	expect.Equal(t, "control characters or a forged line", strings.ContainsAny(all, "\x1b\u202e") || strings.Contains(all, "\nlevel="), false)
}

func TestArchivingGoesOnFromTheCursor(t *testing.T) {
	t.Parallel()
	d, cursor := serve(t), filepath.Join(t.TempDir(), "cursor")
	for _, addr := range []string{home, elsewhere} {
		d.iplock("deny", addr)
		got := d.iplock("audit", "--format", "jsonl", "--since", "1h", "--cursor-file", cursor)
		expect.Contains(t, got, addr)
		expect.Equal(t, "lines", strings.Count(got, "\n"), 1)
	}
	code, stdout, _ := run("audit", "--admin", d.admin, "--cursor-file", filepath.Join(cursor+"-missing", "cursor"))
	expect.Equal(t, "exit code and output if the cursor cannot be kept", fmt.Sprint(code, stdout), "1")
}

func TestCommandsSayWhyNothingHappens(t *testing.T) {
	d := serve(t)
	d.iplock("allow", home)
	d.iplock("override", elsewhere, "--scene", "api", "--limit", "500", "--for", "1h")
	expect.Contains(t, d.iplock("audit"), "count 500 in api")
	for line, want := range map[string]string{
		"bans --scene logn":                                     `"logn"`,
		"unban SC07-21RE":                                       "looks like a reference",
		"override " + elsewhere + " --remove":                   "name both as the entry has them",
		"override account:ann --scene api --limit 500 --for 1h": `no rule of scene "api" counts account:ann`,
	} {
		_, _, stderr := run(append(strings.Fields(line), "--admin", d.admin)...)
		expect.Contains(t, stderr, want)
	}
	expect.Contains(t, d.iplock("ban", home), "not in force: an allow list or shadow mode lets")
	expect.Contains(t, d.iplock("ban", elsewhere), elsewhere+" is refused")
	t.Setenv("IPLOCK_TOKEN", "")
	_, _, stderr := run("bans", "--admin", d.admin)
	expect.Contains(t, stderr, "IPLOCK_TOKEN", "IPLOCK_DATA")
}

func TestTheEventLogAndTheWebhook(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	delivered := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte("s3cret"))
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
		expect.Equal(t, "signature", r.Header.Get("Webhook-Signature"), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		delivered <- string(body)
	}))
	defer receiver.Close()
	log := filepath.Join(t.TempDir(), "events.jsonl")
	d := serve(t, "--event-log", log, "--webhook", receiver.URL, "IPLOCK_WEBHOOK_SECRET=s3cret")
	d.fail(5, "Ann", home)
	expect.Contains(t, <-delivered, `"action":"ban"`, `"subject":"account:ann"`, `"count":5`, `"level":1`)
	expect.Eventually(t, "five lines are logged", func() bool {
		text, _ := os.ReadFile(log)
		return strings.Count(string(text), `"ip":"203.0.113.7","account":"Ann","outcome":"failure"`) == 5
	})
	d.post("/v1/reset", `{"scene":"login","account":"Ann"}`)
	expect.Contains(t, <-delivered, `"action":"reset"`, `"subject":"account:ann"`)
	d.awaitOutput("reset", "status", "account:ann")
}

func TestAWrongProxySetUpIsWarnedOf(t *testing.T) {
	t.Parallel()
	d := serve(t)
	for range 60 {
		d.post("/v1/check", `{"scene":"sms","peer":"10.0.0.1","headers":{"CF-Connecting-IP":"203.0.113.7"}}`)
	}
	d.awaitLog("client_ip.trusted_proxies")
	expect.Contains(t, d.metrics(), `iplock_proxy_warning{kind="one_address"} 1`, `iplock_proxy_warning{kind="untrusted_header"} 1`)
	expect.Contains(t, d.iplock("doctor"), "counted under 10.0.0.1", "Cf-Connecting-Ip")
	for range 60 {
		d.post("/v1/check", `{"scene":"sms","peer":"203.0.113.7"}`)
	}
	expect.Contains(t, d.iplock("doctor"), "nothing wrong")
}
