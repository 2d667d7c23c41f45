package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/cli"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

const oneScene = "\nscenes: {api: {count: requests, rules: [{name: r, by: [ip], limit: 1, window: 1s}]}}"

func (d daemon) watch(args ...string) daemon {
	w := d.start(append([]string{"watch", "--daemon", d.address}, args...)...)
	w.awaitLog("watching")
	return w
}

func failedPassword(at time.Time, ip string) string {
	return fmt.Sprintf("%s host sshd[%d]: Failed password for root from %s port 4000 ssh2\n", at.Format(time.RFC3339), at.Nanosecond(), ip)
}

func appendTo(t *testing.T, path, text string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	expect.NoError(t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	expect.NoError(t, err)
}

func TestALoggedFailureCountsInEveryRule(t *testing.T) {
	t.Parallel()
	d := serve(t)
	log := strings.Repeat(failedPassword(time.Now(), home), 20) + strings.Repeat(failedPassword(time.Now(), elsewhere), 20)
	watch := func(flags ...string) {
		var stderr strings.Builder
		code := cli.Main(append([]string{"watch", "--daemon", d.address, "-"}, flags...), strings.NewReader(log), &stderr, &stderr)
		expect.Equal(t, stderr.String(), code, 0)
	}
	watch()
	expect.Contains(t, d.iplock("bans", "--scene", "ssh"), home, elsewhere)
	expect.Equal(t, "root on the web", d.probe("root", "192.0.2.1").Verdict, "allow")
	watch("--scene", "login")
	expect.Contains(t, d.iplock("bans", "--scene", "login"), home, elsewhere, "account:root")
}

func TestWatchCountsNoOldLineAsNew(t *testing.T) {
	t.Parallel()
	d := serve(t)
	log := writeFile(t, "auth.log", failedPassword(time.Now(), home))
	first := d.watch(log)
	appendTo(t, log, failedPassword(time.Now(), home))
	d.awaitOutput("1 of 5", "status", home)
	first.Kill()
	appendTo(t, log, strings.Repeat(failedPassword(time.Now().Add(-time.Hour), home), 9)+failedPassword(time.Now(), home)+failedPassword(time.Now(), elsewhere))
	d.watch(log)
	d.awaitOutput("1 of 5", "status", elsewhere)
	expect.Contains(t, d.iplock("status", home), "2 of 5")
}

func TestASourceWithoutEventsIsReported(t *testing.T) {
	t.Parallel()
	d := serve(t)
	log := filepath.Join(t.TempDir(), "app.log")
	w := d.watch(filepath.Join(filepath.Dir(log), "*.log"))
	d.awaitOutput("the file does not exist", "doctor")
	writeFile(t, log, "")
	appendTo(t, log, strings.Repeat("someone typed the wrong password\n", 5))
	w.awaitLog("app.log yields lines but no events")
	d.awaitOutput("app.log yields lines but no events", "doctor")
	appendTo(t, log, accessLine(0, home, "GET /", 200))
	d.awaitOutput("reports nothing wrong", "doctor")
}

func TestWatchRefusesALogThatIsNamedTwice(t *testing.T) {
	t.Parallel()
	log := writeFile(t, "app.log", "")
	_, _, stderr := run("watch", log, filepath.Join(filepath.Dir(log), "**", "*.log"))
	expect.Contains(t, stderr, "app.log is named twice")
}

func TestAFileThatComesToMatchTwoGlobsCountsOnce(t *testing.T) {
	t.Parallel()
	d, dir := serve(t), t.TempDir()
	watch := d.watch(filepath.Join(dir, "a*"), filepath.Join(dir, "*.log"))
	watch.awaitLog("*.log")
	writeFile(t, filepath.Join(dir, "auth.log"), failedPassword(time.Now(), home))
	d.awaitOutput("1 of 5", "status", home)
	writeFile(t, filepath.Join(dir, "other.log"), failedPassword(time.Now(), elsewhere))
	d.awaitOutput("1 of 5", "status", elsewhere)
	expect.Contains(t, d.iplock("status", home), "1 of 5")
}

func TestWatchFollowsTheJournal(t *testing.T) {
	t.Parallel()
	testserver.Program(t, "journalctl")
	dir := t.TempDir()
	written := 0
	log := func(unit string, process int, message string) {
		written++
		writer := exec.Command(testserver.Program(t, "/lib/systemd/systemd-journal-remote"), "--output", filepath.Join(dir, "a.journal"), "-")
		writer.Stdin = strings.NewReader(fmt.Sprintf("__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n_BOOT_ID=%032d\n_SYSTEMD_UNIT=%s.service\nSYSLOG_IDENTIFIER=sshd\n_PID=%d\n"+
			"MESSAGE=%s\n\n", time.Now().UnixMicro(), written, 1, unit, process, message))
		expect.NoError(t, writer.Run())
	}
	write := func(unit, ip string) { log(unit, written+1, "Failed password for root from "+ip+" port 4000 ssh2") }
	d := serve(t)
	write("ssh", home)
	first := d.watch("--journal", "ssh", "--journal-dir", dir)
	write("other", home)
	write("ssh", home)
	d.awaitOutput("1 of 5", "status", home)
	first.stop()
	log("ssh", written, "Connection closed by authenticating user root "+home+" port 4000 [preauth]") // which was counted
	write("ssh@7-192.0.2.1:22", home)
	write("ssh@-", elsewhere)
	d.watch("--journal", "ssh", "--journal-dir", dir)
	d.awaitOutput("1 of 5", "status", elsewhere)
	expect.Contains(t, d.iplock("status", home), "2 of 5")
	d.watch("--journal", "sshd", "--journal-dir", dir).awaitLog("check its name")
	d.awaitOutput("sshd: the journal shows nothing of this unit", "doctor")
}

func TestParseShowsHowEachLineIsRead(t *testing.T) {
	t.Parallel()
	_, stdout, _ := run("parse", writeFile(t, "auth.log", failedPassword(logStart, home)+"junk \x1b[2J\n"))
	expect.Contains(t, stdout, "[syslog, sshd] 2030-01-31T12:00:00Z ip="+home+" outcome=failure account=root", `2: junk \x1b[2J`, "skipped: no known format")
	_, own, _ := run("formats", "sshd")
	expect.Equal(t, "a built-in format as a file", replayed(t, failedPassword(logStart, home), "--format-file", writeFile(t, "sshd.yaml", own), "-").Failures, 1)
}

func TestADaemonFollowsAListAtAURL(t *testing.T) {
	t.Parallel()
	list := writeFile(t, "deny.txt", "192.0.2.1")
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(list))))
	defer server.Close()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", "list_refresh: 1s\nlists: {deny_files: ['"+server.URL+"/deny.txt']}"+oneScene))
	d.awaitOutput(`"refused": true`, "status", "--json", "192.0.2.1")
	writeFile(t, list, "192.0.2.2")
	expect.NoError(t, os.Chtimes(list, time.Time{}, time.Now().Add(time.Hour)))
	d.awaitOutput(`"refused": true`, "status", "--json", "192.0.2.2")
	server.Close()
	d.awaitOutput("A list keeps its old entries", "doctor")
	d.stop()
	d.restart().awaitOutput(`"refused": true`, "status", "--json", "192.0.2.2")
}

func TestAConnectionThatSpansARestartOfWatchCountsOnce(t *testing.T) {
	t.Parallel()
	d := serve(t)
	line := func(process int, message string) string {
		return fmt.Sprintf("%s host sshd[%d]: %s\n", time.Now().Format(time.RFC3339), process, message)
	}
	log := writeFile(t, "auth.log", strings.Repeat(line(1, "Server listening on 0.0.0.0 port 22."), 5000))
	watch := d.watch(log)
	appendTo(t, log, line(2, "Failed password for root from "+home+" port 4000 ssh2"))
	d.awaitOutput("1 of 5", "status", home)
	watch.stop()

	appendTo(t, log, line(2, "Connection closed by authenticating user root "+home+" port 4000 [preauth]"))
	appendTo(t, log, line(3, "Failed password for root from "+elsewhere+" port 4000 ssh2"))
	d.watch(log)
	d.awaitOutput("1 of 5", "status", elsewhere)
	expect.Contains(t, d.iplock("status", home), "1 of 5")
}
