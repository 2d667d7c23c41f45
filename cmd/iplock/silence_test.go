package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/browser"
)

func (d daemon) doctor() (code int, findings string) {
	code, findings, _ = run("doctor", "--admin", d.admin)
	return code, findings
}

func TestDoctorFollowsTheChain(t *testing.T) {
	t.Parallel()
	d := serve(t, "IPLOCK_REDIS_URL=redis://:hunter2@a", "IPLOCK_PORT=tcp://10.0.0.1:1", "IPLOCK_SERVICE_HOST=10.0.0.1", "IPLOCK_PORT_8470_TCP=x")
	_, findings := d.doctor()
	expect.Contains(t, findings, "no log is followed, and nothing else has fed these scenes: mail, ssh", "no iplock firewall is running",
		"guarded nothing: api, code, login, scanner, signup, sms, traps", "IPLOCK_REDIS_URL is ignored: did you mean IPLOCK_REDIS?")
	expect.Equal(t, "ignored variables", strings.Count(findings, "is ignored"), 1)
	expect.Equal(t, "the value is logged", strings.Contains(d.String(), "hunter2"), false)

	log := writeFile(t, "all.log", "")
	watch := d.watch(log)
	appendTo(t, log, failedPassword(time.Now(), home))
	d.fail(3, "", home)
	d.awaitOutput("guarded nothing: api, code, mail, scanner, signup, sms, traps", "doctor")
	code, findings := d.doctor()
	expect.Equal(t, "exit code", code, 0)
	expect.Contains(t, findings, "is running: "+log, "login/account is always skipped: none of its 3 events had account")
	d.fail(1, "ann", home)
	gateway, _ := os.ReadFile("testdata/docker-gateway.log")
	d.pipe(string(gateway), "--from-start")

	watch.stop()
	code, findings = d.doctor()
	expect.Equal(t, "exit code", code, 1)
	expect.Contains(t, findings, "has stopped, so nobody reads "+log, "172.18.0.1 seems to be a proxy or gateway")
	expect.Equal(t, "a rule that has counted is named", strings.Contains(findings, "always skipped"), false)

	b := browser.StartShell(t)
	b.Open("http://" + d.admin)
	b.Type("#token", opsToken+"\n")
	b.Await("about the set-up")
	b.Script(`document.querySelector('main details').open = true`)
	b.Await("has stopped, so nobody reads "+log, "172.18.0.1 seems to be", "no iplock firewall is running")
}

func TestDoctorNamesALoginThatOnlyCancelsAndADaemonThatIsDown(t *testing.T) {
	d := serve(t)
	for range 20 {
		d.probe("ann", home)
	}
	_, findings := d.doctor()
	expect.Contains(t, findings, "login has cancelled many attempts")
	d.fail(1, "ann", home)
	d.awaitOutput("reports nothing wrong", "doctor")
	d.stop()
	t.Setenv("IPLOCK_ADMIN", d.admin)
	code, _, _ := run("doctor")
	expect.Equal(t, "exit code", code, 1)
}

func TestAFlagThatTakesOneValueRefusesTwo(t *testing.T) {
	t.Parallel()
	code, _, stderr := run("serve", "--upstream", "http://127.0.0.1:1", "--upstream", "http://127.0.0.1:2", "--proxy-listen", "x")
	expect.Equal(t, "exit code", code, 2)
	expect.Contains(t, stderr, "--upstream", "given twice")
}

const awsRanges = `{"prefixes": [{"ip_prefix": "198.51.100.0/24", "service": "EC2"}, {"ip_prefix": "192.0.2.0/24", "service": "CLOUDFRONT"}]}`

func TestMistakesAreRefusedInANewPolicyAndNamedInAStoredOne(t *testing.T) {
	t.Parallel()
	ranges := writeFile(t, "ip-ranges.json", awsRanges)
	for mistake, text := range map[string]string{
		"looks like a slip for account":  "lists: {deny: [" + home + "]}\nscenes: {api: {count: requests, rules: [{name: r, by: [acount], limit: 1, window: 1h}]}}",
		"addresses that anyone can rent": "lists: {deny: [" + home + "]}\nclient_ip: {trusted_proxy_files: [" + ranges + "]}" + oneScene,
	} {
		path := writeFile(t, "policy.yaml", text)
		redis := testserver.StartRedis(t)
		d := serve(t, "--redis", redis.URL())
		for _, args := range [][]string{{"policy", "check", path}, {"policy", "apply", path, "--admin", d.admin}} {
			code, _, stderr := run(args...)
			expect.Equal(t, "exit code", code, 1)
			expect.Contains(t, stderr, mistake)
		}

		redis.Do("hset", "iplock:1:_policy", "epoch", "e", "revision", "1", "r:1", fmt.Sprintf(`1 0 {"version":1,"text":%q}`, text))
		stored := serve(t, "--redis", redis.URL())
		expect.Equal(t, "under the stored policy", stored.check("api", home).Reason, "denylist")
		stored.awaitOutput(mistake, "doctor")
		claim := func(peer string) string {
			return stored.post("/v1/check", `{"scene":"api","peer":"`+peer+`","headers":{"X-Forwarded-For":"`+home+`"}}`).Reason
		}
		expect.Equal(t, "a tenant is believed", claim(elsewhere) == "denylist", false)
		expect.Equal(t, "CloudFront is believed", claim("192.0.2.1") == "denylist", strings.Contains(text, ranges))
	}
}

func TestOnlyAnAdminSeesWhatMayBeASecret(t *testing.T) {
	t.Parallel()
	list := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "192.0.2.1") }))
	defer list.Close()
	d := serve(t)
	url := strings.Replace(list.URL, "//", "//ann:hunter2@", 1) + "/?token=hunter2"
	d.iplock("policy", "apply", writeFile(t, "policy.yaml", "lists: {deny_files: ['"+url+"']}\n"+
		"scenes: {login: {count: failures, rules: [{name: r, by: [account], limit: 5, window: 1h, ban: [1h], review: 1h}, {name: pair, by: [ip, account], limit: 5, window: 1h, ban: [1h]}]}}"))
	d.fail(5, "hunter2", home)
	d.awaitOutput("account:hunter2", "audit")
	for _, page := range []string{
		"policy", "policy/history", "policy/version?version=1", "audit", "bans", "bans?search=hunt", "review", "status?subject=" + home, "search?subject=hunter3",
	} {
		read := func(token string) string {
			return call(t, "GET", "http://"+d.admin+"/v1/"+page, "", "Authorization: Bearer "+token).body
		}
		expect.Equal(t, page+" for an admin", strings.Contains(read(opsToken), "hunter2"), true)
		expect.Equal(t, page+" for support", strings.Contains(read("help-token"), "hunter2"), false)
	}
	asSupport := func(method, page, body string) string {
		return call(t, method, "http://"+d.admin+"/v1/"+page, body, "Authorization: Bearer help-token").body
	}
	for _, search := range []string{"bans?limit=1&search=", "audit?limit=1&search=", "audit?subject=0.0.0.0/0&search="} {
		expect.Equal(t, search+" tells a right start from a wrong one", asSupport("GET", search+"hunt", ""), asSupport("GET", search+"hunx", ""))
	}
	expect.Contains(t, asSupport("POST", "unban/preview", `{"subject":"`+home+`"}`), home+",(a name that never logged in)")
	expect.Contains(t, asSupport("GET", "bans?search=account:hunter2", ""), "account:hunter2")
}

func TestStatusShowsAChallenge(t *testing.T) {
	t.Parallel()
	for _, by := range []string{"ip", "scene"} {
		d := serve(t, "--policy", writeFile(t, "policy.yaml", "scenes: {api: {count: requests, rules: [{name: r, by: ["+by+"], limit: 1, window: 1h, action: challenge}]}}"))
		expect.Contains(t, d.iplock("status", home), "not refused")
		d.check("api", home)
		expect.Contains(t, d.iplock("status", "--json", home), `"state": "depends"`, "a challenge")
	}
}

func TestDoctorSaysThatTheMemoryStoreIsFull(t *testing.T) {
	t.Parallel()
	d := serve(t, "--max-subjects", "1000")
	_, findings := d.doctor()
	expect.Equal(t, "a warning before", strings.Contains(findings, "is full"), false)
	for i := range 300 {
		d.fail(1, fmt.Sprint("junk", i), fmt.Sprintf("2001:db8:%x::1", i))
	}
	d.awaitOutput("The memory store has been full", "doctor")
}

func TestADaemonWarnsOfARedisThatEvicts(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	server.Do("config", "set", "maxmemory", "64mb")
	server.Do("config", "set", "maxmemory-policy", "allkeys-lru")
	serve(t, "--redis", server.URL()).awaitLog("has the eviction policy allkeys-lru")
}
