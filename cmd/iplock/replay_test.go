package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/cli"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/logs/replay"
	"github.com/iplock/iplock/internal/testserver"
)

var logStart = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

func accessLine(second int, ip, request string, status int) string {
	return fmt.Sprintf("%s - - [%s] \"%s HTTP/1.1\" %d 5 \"-\" \"agent\"\n", ip, logStart.Add(time.Duration(second)*time.Second).Format("02/Jan/2006:15:04:05 -0700"), request, status)
}

func replayed(t *testing.T, stdin string, args ...string) (report replay.Report) {
	t.Helper()
	var stdout, stderr strings.Builder
	expect.Equal(t, "exit code", cli.Main(append([]string{"replay", "--json"}, args...), strings.NewReader(stdin), &stdout, &stderr), 0)
	expect.Equal(t, "errors", stderr.String(), "")
	expect.NoError(t, json.Unmarshal([]byte(stdout.String()), &report))
	return report
}

func TestReplayingLogins(t *testing.T) {
	t.Parallel()
	log := "time,ip,account,outcome\n" + strings.Repeat("2030-01-31T12:00:00Z,10.0.0.1,<b>ann,failure\n", 7) + "junk\n" +
		"2030-01-31T12:10:00Z,203.0.113.7,<b>ann,success\n2030-01-31T12:30:00Z,203.0.113.7,<b>ann,success"
	page := filepath.Join(t.TempDir(), "report.html")
	other := writeFile(t, "other.yaml", "scenes: {signin: {count: failures, rules: [{name: ip, by: [ip], limit: 2, window: 1h, ban: [1h]}]}}")
	r := replayed(t, log, "-", "--html", page, "--against", other)
	expect.Equal(t, "totals", fmt.Sprint(r.Lines, r.Skipped, r.Failures, r.Successes, r.Refused, r.FalsePositiveCount), "11 1 7 2 3 1")
	expect.Equal(t, "ban", r.Bans[0], replay.Ban{Scene: "login", Rule: "account", Subject: "account:%3Cb%3Eann", At: logStart, Until: logStart.Add(30 * time.Minute)})
	expect.Equal(t, "the other policy", fmt.Sprint(r.Against.Refused, r.Against.OnlyHere, r.Against.OnlyThere), "5 1 3")
	expect.Contains(t, fmt.Sprint(r.Against.Warnings), "private addresses")
	html, _ := os.ReadFile(page)
	expect.Contains(t, string(html), "Timeline", "login/account: 5 in 15m", "&lt;b&gt;ann")
}

func TestReplayingBehindACDN(t *testing.T) {
	t.Parallel()
	log := ""
	for i := range 300 {
		log += strings.Replace(accessLine(i, "192.0.2.1", fmt.Sprint("GET /", i), 404), "\n", fmt.Sprintf(" \"198.51.100.%d\"\n", i%100), 1)
	}
	blind := replayed(t, log, "-")
	expect.Equal(t, "refused", blind.Refused, 270)
	expect.Contains(t, fmt.Sprint(blind.Warnings), "192.0.2.1, carry 100%", "client_ip.trusted_proxies")
	_, builtIn, _ := run("policy", "default")
	trusting := replayed(t, log, "-", "--policy", writeFile(t, "policy.yaml", "client_ip: {trusted_proxies: [192.0.2.1]}\n"+builtIn))
	expect.Equal(t, "refused and warnings", fmt.Sprint(trusting.Refused, trusting.Warnings), "0 []")
}

func TestTune(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	for client := range 60 {
		for range 1 + client%10 {
			log.WriteString(accessLine(60*client, fmt.Sprint("198.51.100.", client), "GET /api/a", 200))
		}
	}
	log.WriteString(strings.Repeat(accessLine(3600, home, "GET /api/a", 200), 500) + strings.Repeat(accessLine(3600, "192.0.2.1", "GET /api/a", 401), 40))
	file, out := writeFile(t, "access.log", log.String()), filepath.Join(t.TempDir(), "tuned.yaml")
	_, stdout, stderr := run("tune", file, "--out", out)
	expect.Contains(t, strings.Join(strings.Fields(stdout+stderr), " "), "Of 62 clients, 2 look hostile", "api/reads, now 100 in 1m: the normal peak is 10, and 30 is recommended",
		"30 0 60 recommended", "100 0 140 now", "login/ip, now 10 in 15m: too little data")
	expect.Equal(t, "refused by the result", replayed(t, "", file, "--policy", out).Refused, 470+10)

	_, stdout, _ = run("tune", writeFile(t, "short.log", accessLine(0, home, "GET /api/a", 200)))
	expect.Contains(t, stdout, "too little data to recommend anything")
}

func TestTuneKnowsThatABannedScannerGetsNoFurther(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	for client := range 30 {
		for path := range 2 {
			log.WriteString(accessLine(60*client, fmt.Sprint("198.51.100.", client), fmt.Sprint("GET /gone", path), 404))
		}
	}
	for path := range 100 {
		log.WriteString(accessLine(3600, home, fmt.Sprint("GET /probe", path), 404))
	}
	_, stdout, _ := run("tune", writeFile(t, "access.log", log.String()))
	expect.Contains(t, strings.Join(strings.Fields(stdout), " "), "ADMITTED 2 30 2 4 0 4 6 0 6 recommended 8 0 8 10 0 10 20 0 20 30 0 30 now")
}

func TestALogIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	text := strings.Repeat(accessLine(0, home, "GET /a", 200), 20_000)
	first, second := writeFile(t, "access.log", text), writeFile(t, "access.log.1", accessLine(0, home, "GET /a", 200))
	for command, flag := range map[string]string{"replay": "--html", "tune": "--out"} {
		for _, log := range []string{first, second} {
			before, _ := os.ReadFile(log)
			_, _, stderr := run(command, flag, log, second)
			after, _ := os.ReadFile(log)
			expect.Contains(t, stderr, "would overwrite a log")
			expect.Equal(t, "the log is whole", string(after) == string(before), true)
		}
		out := filepath.Join(t.TempDir(), "out")
		for range 2 {
			code, _, _ := run(command, flag, out, second)
			expect.Equal(t, "exit code for a file of its own", code, 0)
		}
	}
}

func TestPolicyCheckStatesWhatIsAllowed(t *testing.T) {
	t.Parallel()
	_, stdout, _ := run("policy", "check", writeFile(t, "policy.yaml", "scenes: {pin: {count: failures, rules: [{name: r, by: [account], limit: 10, window: 15m, ban: [30m]}]}}"))
	expect.Contains(t, strings.Join(strings.Fields(stdout), " "), "pin/r account 480 864 0.0864%", "Each login by the owner renews", "kept locked out")
}

func TestWatchFeedsADaemon(t *testing.T) {
	t.Parallel()
	d := serve(t, "IPLOCK_API_TOKEN=s3cret", "--policy", writeFile(t, "policy.yaml", `
networks: {office: [192.0.2.0/24]}
scenes:
  staff: {count: requests, match: {paths: [/staff]}, allow_only: [office]}
  errors: {count: responses, match: {status: [403, 404, 429]}, rules: [{name: r, by: [ip], limit: 3, window: 1h, ban: [1h], ban_scope: all}]}
  login: {count: failures, rules: [{name: r, by: [account], limit: 1, window: 1h, ban: [1h]}]}
`))
	watch := func(text string) {
		cmd := exec.Command(os.Args[0], "watch", "--from-start", "--daemon", d.address, writeFile(t, "live.log", text))
		cmd.Env = append(os.Environ(), "RUN_AS_IPLOCK=1", "IPLOCK_API_TOKEN=s3cret")
		testserver.Start(t, d.address, cmd)
	}
	watch(strings.Repeat(accessLine(0, elsewhere, "GET /staff", 403)+accessLine(0, elsewhere, "GET /a", 429)+accessLine(0, home, "GET /a", 404), 3))
	watch("Jan 31 12:00:00 host sshd[9]: Failed password for ann from 192.0.2.1 port 4000 ssh2\n")
	d.awaitOutput(home, "bans")
	d.awaitOutput("account:ann", "bans")
	expect.Contains(t, d.iplock("status", elsewhere), "0 of 3")
}

func TestWatchWaitsForItsFileAndAWrongHeaderIsWarnedOf(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", `
client_ip: {trusted_proxies: [192.0.2.1], header: CF-Connecting-IP}
scenes:
  errors: {count: responses, match: {status: [404]}, rules: [{name: r, by: [ip], limit: 1, window: 1h, ban: [1h], ban_scope: all}]}
`))
	watch := func(flags ...string) {
		path := filepath.Join(t.TempDir(), "live.log")
		cmd := exec.Command(os.Args[0], append([]string{"watch", "--daemon", d.address, path}, flags...)...)
		cmd.Env = append(os.Environ(), "RUN_AS_IPLOCK=1")
		daemon{Process: testserver.Start(t, d.address, cmd), t: t}.awaitLog("waiting for it")
		writeFile(t, path, strings.Replace(accessLine(0, "192.0.2.1", "GET /a", 404), "\n", ` "`+home+"\"\n", 1))
	}
	watch()
	d.awaitLog("iplock watch --header")
	expect.Contains(t, d.iplock("status", "192.0.2.1"), "exempt")
	watch("--header", "CF-Connecting-IP")
	d.awaitOutput(home, "bans")
}

func TestReplaySparesHonestClientsAndListsThoseThatAPolicyRefuses(t *testing.T) {
	t.Parallel()
	plain := writeFile(t, "policy.yaml", `scenes:
  scanner: {count: responses, match: {status: [404]}, rules: [{name: r, by: [ip], distinct: path, limit: 30, window: 10m, ban: [24h], ban_scope: all}]}
  api: {count: requests, match: {paths: [/api/**]}, rules: [{name: r, by: [ip], limit: 50, window: 1m}]}`)
	for _, name := range []string{"webdav-sync", "missing-images", "crawler", "preflight"} {
		log := filepath.Join("testdata", name+".log")
		_, builtIn, _ := run("replay", log)
		expect.Contains(t, builtIn, " 0 refused", " 0 bans")
		_, strict, _ := run("replay", "--policy", plain, log)
		expect.Contains(t, strict, " 1 likely false positive.", "neither scans nor guesses")
	}
	var scan strings.Builder
	for i := range 40 {
		fmt.Fprintf(&scan, "%s - - [02/Mar/2026:10:00:00 +0000] \"GET /probe%d HTTP/1.1\" 404 12 \"-\" \"x\"\n", home, i)
	}
	_, report, _ := run("replay", writeFile(t, "scan.log", scan.String()))
	expect.Contains(t, report, " 1 ban, 0 likely false positives")
}
