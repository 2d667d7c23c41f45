package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func (d daemon) guess(account, ip, password, outcome string) answer {
	d.t.Helper()
	begun := d.post("/v1/attempts", fmt.Sprintf(`{"scene":"login","ip":%q,"account":%q,"password_fingerprint":%q}`, ip, account, password))
	expect.Equal(d.t, "verdict", begun.Verdict, "allow")
	return d.settle(begun, outcome)
}

func (d daemon) stop() {
	d.t.Helper()
	d.Signal(syscall.SIGTERM)
	expect.Equal(d.t, "exit code", d.ExitCode(), 0)
}

func TestNetworksAndDailyBudgetsOutliveARestart(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	d := serve(t, "--data", data)
	d.guess("ann", home, "right", "success")
	for i := range 5 {
		d.fail(4, "ann", fmt.Sprint("192.0.2.", i))
		if i < 4 {
			d.guess("ann", fmt.Sprint("192.0.2.", 100+i), "right", "success")
		}
	}
	d.stop()

	d = serve(t, "--data", data)
	expect.Equal(t, "the rule that refuses a stranger", d.probe("ann", elsewhere).Rule, "daily")
	expect.Equal(t, "at home", d.probe("ann", home).Verdict, "allow")
	expect.Contains(t, d.iplock("status", "account:ann"), "FAMILIAR NETWORK", home, "192.0.2.100")
	expect.Contains(t, d.iplock("forget", "account:ann", home), "Forgot 1 network of")
	d.stop()

	d = serve(t, "--data", data)
	expect.Equal(t, "at a forgotten network", d.probe("ann", home).Verdict, "deny")
	expect.Equal(t, "at another", d.probe("ann", "192.0.2.100").Verdict, "allow")
	expect.Contains(t, d.post("/v1/trust", `{"scene":"login","ip":"`+home+`","account":"ann"}`).body, "device_token")
	expect.Equal(t, "once trusted", d.probe("ann", home).Verdict, "allow")
	d.fail(5, "ann", home)
	expect.Contains(t, d.iplock("status", "account:ann"), "_network ", "spent")
	d.iplock("unban", "account:ann")
	d.fail(5, "ann", elsewhere)
	expect.Equal(t, "at home after an unban", d.probe("ann", home).Verdict, "allow")
	expect.Contains(t, d.iplock("forget", "account:ann", "192.0.2.0/24"), "Forgot 4 networks of")
	expect.Equal(t, "in a forgotten range", d.probe("ann", "192.0.2.101").Verdict, "deny")
}

func TestOperatorsHearOfAttacksAndSuspects(t *testing.T) {
	t.Parallel()
	for name, store := range map[string][]string{"data folder": nil, "redis": {"--redis", testserver.StartRedis(t).URL()}} {
		t.Run(name, func(t *testing.T) {
			var posted atomic.Value
			posted.Store("")
			receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				posted.Store(fmt.Sprint(posted.Load(), string(body)))
			}))
			defer receiver.Close()
			log := filepath.Join(t.TempDir(), "events.jsonl")
			d := serve(t, append(store, "--webhook", receiver.URL, "IPLOCK_WEBHOOK_SECRET=secret", "--event-log", log)...)
			for i := range 35 {
				d.guess(fmt.Sprint("victim", i), fmt.Sprint("192.0.2.", i/5), fmt.Sprint("wrong", i), "failure")
			}
			expect.Contains(t, d.probe("bob", home).body, `"flags":["surge"]`)
			expect.Contains(t, d.guess("ann", "192.0.2.0", "right", "success").body, `"suspect"]`)

			expect.Eventually(t, "the suspect is listed", func() bool { return strings.Contains(d.iplock("suspects"), "failed on 5 accounts") })
			expect.Eventually(t, "the webhook has it", func() bool { return strings.Contains(fmt.Sprint(posted.Load()), `"suspect"`) })
			expect.Contains(t, fmt.Sprint(posted.Load()), `"attack_start"`)
			expect.Eventually(t, "the audit has it", func() bool { return strings.Contains(d.iplock("audit"), "suspect") })
			expect.Contains(t, d.iplock("audit"), "attack_start")
			expect.Contains(t, call(t, http.MethodGet, "http://"+d.admin+"/metrics", "").body,
				`iplock_attack{rule="surge",scene="login"} 1`, `iplock_suspects_total{scene="login"} 1`)
			d.stop()

			r := replayed(t, "", log)
			expect.Equal(t, "attacks and suspects in the replay", fmt.Sprint(len(r.Attacks), len(r.Suspects)), "1 1")
		})
	}
}

func TestTheEventLogHasFingerprintsOnlyIfAskedAndOnlyOfFailures(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]struct{ fingerprints, refused int }{"--event-log-fingerprints": {8, 0}, "--event-log-fingerprints=false": {0, 4}} {
		log := filepath.Join(t.TempDir(), "events.jsonl")
		d := serve(t, "--event-log", log, flag)
		for range 8 {
			d.guess("ann", home, "hunter2", "failure")
		}
		d.guess("ann", home, "right", "success")
		d.stop()
		text, err := os.ReadFile(log)
		expect.NoError(t, err)
		expect.Equal(t, "fingerprints", strings.Count(string(text), "password_fingerprint"), want.fingerprints)
		expect.Equal(t, "the password in a log", strings.Contains(string(text)+d.String(), "hunter2"), false)
		expect.Equal(t, "refused in a replay", replayed(t, "", log).Refused, want.refused)
	}
}
