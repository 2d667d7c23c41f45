package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func TestLockedOutToldToWaitAndLetBackIn(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "p.yaml", "scenes: {login: {count: failures, rules: [{name: r, by: [account], limit: 2, window: 1h, ban: [1s]}]}}"))
	d.fail(1, "ann", home)
	last := d.settle(d.begin("ann", home), "failure")
	expect.Equal(t, "reason", last.Reason, "banned")
	expect.Equal(t, "retry_after", last.RetryAfter, 1)
	expect.Eventually(t, "ann is let back in", func() bool { return d.probe("ann", home).Verdict == "allow" })
	d.awaitLog("subject=account:ann")
}

func TestTwoDaemonsEnforceOneCount(t *testing.T) {
	url := testserver.StartRedis(t).URL()
	file := writeFile(t, "p.yaml", `
scenes:
  login: {count: failures, busy_wait: 20s, rules: [{name: ip, by: [ip], limit: 10, window: 1h}, {name: account, by: [account], limit: 5, window: 1h, ban: [1h]}]}
  fixed: {count: requests, rules: [{name: r, by: [ip], limit: 100, window: 1d}]}
  sliding: {count: requests, rules: [{name: r, by: [ip], limit: 100, window: 1d, algorithm: sliding}]}
  bucket: {count: requests, rules: [{name: r, by: [ip], limit: 100, window: 1d, algorithm: bucket}]}
`)
	nodes := []daemon{serve(t, "--policy", file, "--redis", url), serve(t, "--policy", file, "IPLOCK_REDIS="+url)}
	attempt := func(i int, account, outcome string) bool {
		begun := nodes[i%2].begin(account, fmt.Sprintf("198.18.%d.%d", i/256, i%256))
		if begun.Verdict == "allow" {
			time.Sleep(100 * time.Millisecond)
			nodes[(i+1)%2].settle(begun, outcome)
		}
		return begun.Verdict == "allow"
	}
	expect.Equal(t, "wrong guesses let through", expect.Together(500, func(i int) bool { return attempt(i, "ann", "failure") }), 5)
	expect.Equal(t, "right passwords let through", expect.Together(20, func(i int) bool { return attempt(i, "bob", "success") }), 20)

	for _, scene := range []string{"fixed", "sliding", "bucket"} {
		allowed := 0
		for range 3 {
			allowed += expect.Together(64, func(i int) bool { return nodes[i%2].check(scene, home).Verdict == "allow" })
		}
		expect.Equal(t, scene, allowed, 100)
	}

	other := serve(t, "--policy", file, "--redis", url, "--namespace", "other")
	expect.Equal(t, "verdict in another namespace", other.probe("ann", home).Verdict, "allow")
	expect.Equal(t, "reset", nodes[0].post("/v1/reset", `{"scene":"login","account":"ANN"}`).code, http.StatusOK)
	expect.Eventually(t, "the other node lets ann in", func() bool { return nodes[1].probe("ann", home).Verdict == "allow" })
}

func TestBadInputNamesTheCauseAndCountsNothing(t *testing.T) {
	t.Parallel()
	d := serve(t)
	token := d.begin("bob", elsewhere).Attempt
	const ip = `"ip":"` + home + `"`
	for _, tc := range []struct {
		path, body string
		code       int
		cause      string
	}{
		{"/v1/check", `{"scene":"api",` + ip, 400, "not one JSON object"},
		{"/v1/check", `{"scene":"api",` + ip + `}{}`, 400, "more after"},
		{"/v1/check", ``, 400, "empty"},
		{"/v1/check", `{"scene":"api",` + ip + `,"attrs":` + strings.Repeat("[", 50_000), 400, "not one JSON object"},
		{"/v1/check", `{"scene":"api",` + ip + `,"account":"` + strings.Repeat("a", 10<<20) + `"}`, 413, "too large"},
		{"/v1/check", `{"scene":"nope",` + ip + `}`, 422, "scene: the policy has no scene"},
		{"/v1/check", `{"scene":"login",` + ip + `}`, 422, "counts failures"},
		{"/v1/check", `{"scene":"api"}`, 422, "ip: it is missing"},
		{"/v1/check", `{"scene":"api","ip":"203.0.113"}`, 422, "ip: "},
		{"/v1/check", `{"scene":"api","ip":7}`, 422, "ip: "},
		{"/v1/check", `{"scene":"api","peer":"somewhere"}`, 422, "peer: "},
		{"/v1/check", `{"scene":"api",` + ip + `,"cost":0}`, 422, "cost: "},
		{"/v1/check", `{"scene":"api",` + ip + `,"cost":101}`, 422, "cost: "},
		{"/v1/attempts", `{"scene":"login",` + ip + `,"acount":"ann"}`, 422, "acount: "},
		{"/v1/attempts", `{"scene":"api",` + ip + `}`, 422, "counts requests"},
		{"/v1/attempts/settle", `{"attempt":"` + token[:len(token)-4] + `","outcome":"failure"}`, 422, "attempt: "},
		{"/v1/attempts/settle", `{"attempt":"` + token + `","outcome":"fail"}`, 422, "outcome: "},
		{"/v1/observe", `{` + ip + `,"path":"/a","status":4040}`, 422, "status: "},
		{"/v1/reset", `{"scene":"login"}`, 422, "account: "},
		{"/v1/nope", `{}`, 404, "no such route"},
		{"/healthz", `{}`, 405, "use GET"},
	} {
		got := d.post(tc.path, tc.body)
		if got.code != tc.code || !strings.Contains(got.Detail, tc.cause) || got.header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s %.60s: got %d %s", tc.path, tc.body, got.code, got.body)
		}
	}
	expect.Equal(t, "a call from another site", d.post("/v1/check", `{"scene":"api",`+ip+`}`, "Sec-Fetch-Site: cross-site").code, 403)
	expect.Equal(t, "remaining requests", d.check("api", home).Remaining, 99)
	expect.Equal(t, "remaining attempts", d.probe("", home).Remaining, 9)
}

func TestTheAPIToken(t *testing.T) {
	t.Parallel()
	d := serve(t, "IPLOCK_API_TOKEN=hunter2")
	const body = `{"scene":"api","ip":"` + home + `"}`
	expect.Equal(t, "without", d.post("/v1/check", body).code, 401)
	expect.Equal(t, "wrong", d.post("/v1/check", body, "Authorization: Bearer hunter").code, 401)
	expect.Equal(t, "right", d.post("/v1/check", body, "Authorization: Bearer hunter2").Remaining, 99)
	expect.Equal(t, "health", d.get("/healthz").code, 200)
	expect.Contains(t, d.get("/openapi.json").body, `"/v1/attempts/settle"`, `"retry_after"`)
	expect.Equal(t, "token in the log", strings.Contains(d.String(), "hunter2"), false)

	code, _, stderr := run("serve", "--listen", ":0")
	expect.Equal(t, "exit code on a public address", code, 1)
	expect.Contains(t, stderr, "IPLOCK_API_TOKEN")
}

func limitOf(n int) string {
	return fmt.Sprintf("scenes:\n  api:\n    count: requests\n    rules:\n      - {name: r, by: [ip], limit: %d, window: 1h}\n", n)
}

func TestThePolicyFileIsFollowed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path, staged := writeFile(t, filepath.Join(dir, "p.yaml"), limitOf(1000)), filepath.Join(dir, "staged")
	d := serve(t, "--policy", path)
	await := func(limit int) {
		t.Helper()
		expect.Eventually(t, fmt.Sprint("the limit is ", limit), func() bool { return d.check("api", home).Limit == limit })
	}

	writeFile(t, path, limitOf(2000))
	await(2000)

	writeFile(t, path, limitOf(9)[:70])
	d.awaitLog("old policy stays in force")
	await(2000)

	expect.NoError(t, os.Rename(writeFile(t, staged, limitOf(3000)), path))
	await(3000)

	target := writeFile(t, filepath.Join(dir, "v2.yaml"), limitOf(4000))
	expect.NoError(t, os.Symlink(target, staged))
	expect.NoError(t, os.Rename(staged, path))
	await(4000)

	// Same file, size and time: only the signal can tell.
	info, err := os.Stat(target)
	expect.NoError(t, err)
	expect.NoError(t, os.Chtimes(writeFile(t, target, limitOf(5000)), info.ModTime(), info.ModTime()))
	d.Signal(syscall.SIGHUP)
	await(5000)
}

func TestShutdownFinishesRequestsInFlight(t *testing.T) {
	t.Parallel()
	d := serve(t)
	for range 5 {
		d.begin("ann", home)
	}
	time.AfterFunc(time.Second, func() { d.Signal(syscall.SIGTERM) })
	expect.Equal(t, "reason", d.begin("ann", home).Reason, "busy")
	expect.Equal(t, "exit code", d.ExitCode(), 0)
}

func TestPolicyCommands(t *testing.T) {
	t.Parallel()
	_, builtIn, _ := run("policy", "default")
	code, stdout, _ := run("policy", "check", writeFile(t, "default.yaml", builtIn))
	expect.Equal(t, "exit code for the built-in policy", code, 0)
	expect.Contains(t, stdout, "is valid")

	bad := writeFile(t, "bad.yaml", limitOf(0))
	for _, command := range [][]string{{"policy", "check", bad}, {"serve", "--policy", bad}} {
		code, _, stderr := run(command...)
		expect.Equal(t, "exit code for a bad policy", code, 1)
		expect.Contains(t, stderr, bad+":5: scenes.api.rules[0].limit:")
	}
	code, _, _ = run("policy", "chek", bad)
	expect.Equal(t, "exit code for a mistyped command", code, 2)
	_, stdout, _ = run("version")
	expect.Contains(t, stdout, "iplock ")
}

func TestWrongUsageStartsNothing(t *testing.T) {
	t.Setenv("IPLOCK_POLICY", "missing.yaml") // so that no daemon listens even if a check is lost
	for line, want := range map[string]string{
		"serve --upstream http://127.0.0.1:1": "go together",
		"serve --proxy-listen 127.0.0.1:1":    "--upstream and --proxy-listen",
		"serve --tls-key key.pem":             "missing [tls-cert]",
		"serve --log-format xml":              "neither text nor json",
		"audit --format json":                 "not table, jsonl or csv",
		"replay --format ngnix a.log":         "is not one of",
		"watch --format ngnix a.log":          "is not one of",
		"deny --export list.txt":              "prints to standard output",
	} {
		code, _, stderr := run(strings.Fields(line)...)
		expect.Equal(t, line, code, 2)
		expect.Contains(t, stderr, want)
	}
}

func TestAFailedStartShowsNoToken(t *testing.T) {
	t.Parallel()
	code, stdout, stderr := run("serve", "--data", t.TempDir(), "--listen", "127.0.0.1:no-port", "--admin-listen", "")
	expect.Equal(t, "exit code and output", fmt.Sprint(code, stdout), "1")
	expect.Contains(t, stderr, "--admin-listen is empty")
}
