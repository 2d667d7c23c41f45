package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/cli"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

// pipe runs watch on some lines, to their end.
func (d daemon) pipe(lines string, flags ...string) (code int, output string) {
	var out strings.Builder
	code = cli.Main(append([]string{"watch", "--daemon", d.address, "-"}, flags...), strings.NewReader(lines), &out, &out)
	return code, out.String()
}

func (d daemon) bans() (found []string) {
	var page adminapi.BanPage
	expect.NoError(d.t, json.Unmarshal([]byte(d.iplock("bans", "--json")), &page))
	for _, ban := range page.Bans {
		found = append(found, ban.Scene+"/"+ban.Rule+" "+ban.Subject)
	}
	return slices.Sorted(slices.Values(found))
}

func (d daemon) blocked() (found []string) {
	var blocks adminapi.Blocks
	expect.NoError(d.t, json.Unmarshal([]byte(d.iplock("firewall", "--dry-run", "--json")), &blocks))
	for _, list := range blocks.Lists {
		for _, block := range list.Ranges {
			found = append(found, list.Name+" "+block.Range.Addr().String())
		}
	}
	return found
}

func TestReplayPredictsWatchAndTheFirewall(t *testing.T) {
	t.Parallel()
	want := map[string]string{
		"dotenv.log":          "[traps/secrets 203.0.113.7] [web_bans 203.0.113.7] 3 refused",
		"scanner-444.log":     "[scanner/probes 203.0.113.7] [web_bans 203.0.113.7] 470 refused",
		"app-missing-art.log": "[] [] 0 refused",
		"missing-images.log":  "[] [] 0 refused",
		"ssh-usedns.log":      "[ssh/ip 203.0.113.98] [scene_ssh 203.0.113.98] 1 refused",
		"dovecot-proxy.log":   "[mail/ip 203.0.113.7] [scene_mail 203.0.113.7] 0 refused",
		"docker-gateway.log":  "[mail/ip 172.18.0.1] [] 0 refused",
	}
	own, _ := filepath.Glob("testdata/*.log")
	formats, _ := filepath.Glob("../../internal/logs/testdata/*")
	for _, path := range append(own, formats...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			lines, err := os.ReadFile(path)
			expect.NoError(t, err)
			d := serve(t)
			code, output := d.pipe(string(lines), "--from-start")
			expect.Equal(t, output, code, 0)
			if failed, _, _ := run("replay", path); failed != 0 || filepath.Ext(path) == ".json" { // it needs a flag, or is one document and no log
				expect.Contains(t, output, "yields lines but no events")
				return
			}
			var predicted []string
			report := replayed(t, "", path)
			for _, ban := range report.Bans {
				predicted = append(predicted, ban.Scene+"/"+ban.Rule+" "+ban.Subject)
			}
			slices.Sort(predicted)
			expect.Equal(t, "bans", fmt.Sprint(d.bans()), fmt.Sprint(predicted))
			if want, known := want[filepath.Base(path)]; known {
				expect.Equal(t, "what happens", fmt.Sprint(predicted, d.blocked(), report.Refused, " refused"), want)
			}
		})
	}
}

func TestReplayCountsTheLoginsThatTheFirewallWouldHaveBlocked(t *testing.T) {
	t.Parallel()
	const line = "2030-01-31T12:00:00Z host dovecot: imap-login: %s: user=<%s>, method=PLAIN, rip=" + home + ", lip=192.0.2.1\n"
	login := fmt.Sprintf(line, "Login", "ann") // which makes the network familiar, but a firewall knows no accounts
	report := replayed(t, login+fmt.Sprintf(line, "Disconnected (auth failed, 11 attempts in 6 secs)", "bob")+login, "-")
	expect.Equal(t, "refused, and wrongly", fmt.Sprint(report.Refused, report.FalsePositiveCount), "1 1")
}

func TestALogOfGuardedRequestsCountsNoneTwice(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", "scenes: {web: {count: requests, match: {}, rules: [{name: r, by: [ip], limit: 3, window: 1h, ban: [1h]}]}}"))
	d.pipe(strings.Repeat(accessLine(0, home, "GET /", 200), 4))
	d.get("/v1/auth/nginx", "X-Real-IP: "+elsewhere, "X-Original-URI: /")
	d.pipe(strings.Repeat(accessLine(0, elsewhere, "GET /", 200), 4))
	expect.Equal(t, "bans", fmt.Sprint(d.bans()), "[web/r "+home+"]")
}

func TestALoggedRequestKeepsWhatForwardAuthSawOfIt(t *testing.T) {
	t.Parallel()
	d := serve(t)
	visit := func(ip, accept string) {
		var log strings.Builder
		for i := range 40 {
			path := fmt.Sprint("/gone", i)
			d.get("/v1/auth/nginx", "X-Real-IP: "+ip, "X-Original-URI: "+path, "Accept: "+accept, "Accept-Language: en")
			log.WriteString(accessLine(0, ip, "GET "+path, 404))
		}
		d.pipe(log.String())
	}
	visit(home, "image/avif")
	visit(elsewhere, "*/*")
	expect.Equal(t, "bans, and those in the firewall", fmt.Sprint(d.bans(), d.blocked()), "[scanner/probes "+elsewhere+"] []")
	expect.Contains(t, d.get("/v1/auth/caddy", "X-Forwarded-For: "+elsewhere, "X-Forwarded-Uri: /", "Accept: text/html").body, "short check")
}

func TestForwardAuthLeavesTheLoginsToTheLog(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", `scenes: {login: {count: failures, match: {paths: [/login]},
  login: {account_field: u, success: {status: [302]}}, rules: [{name: r, by: [ip], limit: 3, window: 1h, ban: [1h]}]}}`))
	d.get("/v1/auth/nginx", "X-Real-IP: "+home, "X-Original-URI: /")
	d.pipe(strings.Repeat(accessLine(0, home, "POST /login", 200), 3))
	expect.Equal(t, "bans", fmt.Sprint(d.bans()), "[login/r "+home+"]")
}

func TestWebHeadersExcuseNoGuessAtSSH(t *testing.T) {
	t.Parallel()
	for scope, list := range map[string]string{"scene": "scene_ssh", "all": "bans"} {
		d := serve(t, "--policy", writeFile(t, "policy.yaml",
			"scenes: {ssh: {count: failures, firewall: {ports: [22]}, rules: [{name: r, by: [ip], limit: 1, window: 1h, ban: [1h], ban_scope: "+scope+"}]}}"))
		for i := range 10 {
			d.get("/v1/auth/nginx", "X-Real-IP: "+home, "X-Original-URI: /", fmt.Sprint("X-Forwarded-For: 192.0.2.", i))
		}
		expect.Contains(t, d.iplock("status", home), "Class: gateway")
		d.pipe(failedPassword(time.Now(), home))
		expect.Equal(t, "blocked", fmt.Sprint(d.blocked()), "["+list+" "+home+"]")
	}
}

func TestOldLinesNeverCountAsNew(t *testing.T) {
	t.Parallel()
	d := serve(t)
	typos := func(age time.Duration, ip string) (lines string) {
		for i := range 5 {
			lines += failedPassword(time.Now().Add(-age+time.Duration(i)), ip)
		}
		return lines
	}
	const weeks = 21 * 24 * time.Hour
	d.pipe(typos(time.Hour, home) + typos(weeks, home))

	kept := typos(weeks, home)
	log := writeFile(t, "auth.log", "a first line\n"+kept)
	d.watch(log)
	kept += failedPassword(time.Now(), home)
	appendTo(t, log, kept)
	d.awaitOutput("1 of 5", "status", home)
	d.awaitOutput("older than --max-age", "doctor")
	expect.NoError(t, exec.Command("sed", "-i", "1d", log).Run())
	appendTo(t, log, failedPassword(time.Now(), elsewhere))
	d.awaitOutput("1 of 5", "status", elsewhere)
	expect.Contains(t, d.iplock("status", home), "1 of 5")

	appendTo(t, log, strings.Repeat(time.Now().Format(time.RFC3339)+" host CRON[1]: a job has run\n", 20)+typos(time.Hour, home))
	inAnotherZone := time.Now().Add(-8 * time.Hour).Format(time.Stamp)
	appendTo(t, log, inAnotherZone+" host sshd[1]: Failed password for root from 192.0.2.9 port 4000 ssh2\n")
	d.awaitOutput("1 of 5", "status", "192.0.2.9")
	expect.NoError(t, exec.Command("sed", "-i", "/CRON/,$d", log).Run()) // which leaves none of the last lines
	appendTo(t, log, failedPassword(time.Now(), "192.0.2.10"))
	d.awaitOutput("1 of 5", "status", "192.0.2.10")
	expect.Contains(t, d.iplock("status", home), "1 of 5")
}

func TestOwnFormatsAreReadBesideTheBuiltInOnes(t *testing.T) {
	t.Parallel()
	format := func(pattern, more string) string {
		return writeFile(t, "format.yaml", "pattern: '"+pattern+" denied (?P<account>\\w+) at (?P<ip>\\S+)$'\noutcome: failure\n"+more)
	}
	inSyslog, wholeLine := format("^mysql", ""), format(`^(?P<time>\S+) host shop:`, "")
	const stamp = "2030-01-31T12:00:00Z host "
	lines := []string{stamp + "mysqld: mysql denied root at " + home + "\n", stamp + "shop: denied ann at " + home + "\n", failedPassword(logStart, home)}
	for range lines {
		lines = append(lines[1:], lines[0])
		report := replayed(t, strings.Repeat(strings.Join(lines, ""), 2), "--format-file", inSyslog, "--format-file", wholeLine, "-")
		expect.Equal(t, "failures", report.Failures, 6)
	}

	d := serve(t)
	unknown := format("^mysql", "scene: mysql")
	code, output := d.pipe(strings.Repeat(stamp+"mysqld: mysql denied root at "+home+"\n", 5), "--format-file", unknown)
	expect.Equal(t, "exit code", code, 1)
	expect.Contains(t, output, `no scene "mysql"`)
	expect.Equal(t, "root on the web", d.probe("root", elsewhere).Verdict, "allow")
	_, _, stderr := run("replay", "--format-file", unknown, writeFile(t, "a.log", lines[0]))
	expect.Contains(t, stderr, `no scene "mysql"`)
}

func TestGuessesAtSSHLockNobodyOutOfAWebLogin(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", "../../deploy/wordpress.yaml")
	_, output := d.pipe(strings.Repeat(failedPassword(time.Now(), home), 5))
	expect.Contains(t, output, `no scene \"ssh\"`)
	expect.Equal(t, "root on the web", d.probe("root", elsewhere).Verdict, "allow")
}
