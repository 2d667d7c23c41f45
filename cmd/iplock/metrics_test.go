package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.Command(testserver.Program(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, out)
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool(t, "", "test", "rules", "../../deploy/prometheus/alerts_test.yaml")
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	d := serve(t, "--redis", testserver.StartRedis(t).URL(), "--policy", writeFile(t, "policy.yaml", `
scenes:
  login:
    count: failures
    rules:
      - {name: trial, by: [ip], limit: 1, window: 1h, shadow: true}
      - {name: brief, by: [account], limit: 2, window: 1h, ban: [1ms]}
      - {name: long, by: [ip], limit: 3, window: 1h, ban: [1h]}
      - {name: surge, by: [scene], limit: 30, window: 1h, share: 0.5, action: flag}
`))
	d.fail(2, "ann", home)
	expect.Eventually(t, "ann is let in", func() bool { return d.settle(d.begin("ann", elsewhere), "success").code == 200 })
	d.fail(1, "bob", home)
	d.probe("bob", home)
	expect.Eventually(t, "the ban is indexed", func() bool { return strings.Contains(d.metrics(), "iplock_active_bans 1") })

	metrics := d.metrics()
	expect.Contains(t, metrics, `iplock_failures_total{scene="login"} 3`, `iplock_bans_total{rule="long",scene="login"} 1`, "iplock_banned_addresses 1",
		`iplock_decisions_total{reason="banned",rule="long",scene="login",verdict="deny"} 1`, "iplock_degraded 0",
		`iplock_bans_followed_by_login_total{rule="brief",scene="login"} 1`, `iplock_would_refuse_total{reason="limit",rule="trial",scene="login"} 2`)
	expect.Equal(t, "a subject is in a label", strings.Contains(metrics, home) || strings.Contains(metrics, `ann"`), false)
	promtool(t, metrics, "check", "metrics")
	for _, file := range []string{"prometheus/alerts.yaml", "grafana/iplock.json"} {
		text, err := os.ReadFile("../../deploy/" + file)
		expect.NoError(t, err)
		expect.Contains(t, metrics, regexp.MustCompile(`iplock_\w+`).FindAllString(string(text), -1)...)
	}
}
