package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func TestASuccessorTakesOverWhileAStreamDrains(t *testing.T) {
	t.Parallel()
	more := make(chan string)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		_, _ = fmt.Fprint(w, <-more)
	}))
	defer app.Close()
	proxy := testserver.Address(t)
	old := serve(t, "--upstream", app.URL, "--proxy-listen", proxy)
	old.fail(5, "ann", home)
	stream, err := client.Get("http://" + proxy + "/events")
	expect.NoError(t, err)
	defer stream.Body.Close()

	old.Signal(syscall.SIGTERM)
	successor := old.restart()
	expect.Equal(t, "the lock, on the successor", successor.probe("ann", "203.0.113.99").Reason, "banned")
	more <- "data: still here\n\n"
	events, err := io.ReadAll(stream.Body)
	expect.NoError(t, err)
	expect.Contains(t, string(events), "still here")
	expect.Equal(t, "exit code", old.ExitCode(), 0)
}

// BenchmarkAFloodOfJunk leaves ten times as many subjects as the default store holds: four for each failure.
func BenchmarkAFloodOfJunk(b *testing.B) {
	const failures, callers = 1_000_000, 32
	d := serve(b)
	expect.Together(callers, func(caller int) bool {
		for i := caller; i < failures; i += callers {
			body := fmt.Sprintf(`{"scene": "login", "account": "junk%d", "ip": "3fff:%x:%x::1", "password_fingerprint": "%[1]d"}`, i, i>>16, i&0xffff)
			if begun := d.post("/v1/attempts", body); begun.Attempt != "" {
				d.settle(begun, "failure")
			}
		}
		return true
	})
	b.ReportMetric(float64(d.PeakMemory(b))/1e6, "peak-MB")
}

func TestAFloodOfBansAfterARestartUnlocksNoAccount(t *testing.T) {
	t.Parallel()
	const accounts = 50
	d := serve(t, "--max-subjects", "3200")
	for i := range accounts {
		d.fail(5, fmt.Sprint("locked", i), fmt.Sprintf("198.18.%d.1", i))
	}
	d.Signal(syscall.SIGTERM)
	d.ExitCode()
	d = d.restart()
	for i := range 5000 {
		d.check("traps", fmt.Sprintf("3fff:%x::1", i))
	}
	for i := range accounts {
		expect.Equal(t, "a locked account", d.probe(fmt.Sprint("locked", i), home).Verdict, "deny")
	}
}

// BenchmarkInputPastItsLimit reports the slowest refusal, and the daemon's memory after all of them.
func BenchmarkInputPastItsLimit(b *testing.B) {
	var bomb bytes.Buffer
	zip := gzip.NewWriter(&bomb)
	for range 2 << 10 {
		_, _ = zip.Write(make([]byte, 1<<20))
	}
	expect.NoError(b, zip.Close())
	var keys strings.Builder
	for i := range 80_000 {
		fmt.Fprintf(&keys, "k%d: 1\n", i)
	}
	jsonOf := func(field string, value any) string {
		text, _ := json.Marshal(map[string]any{field: value})
		return string(text)
	}
	d := serve(b)
	var slowest time.Duration
	for name, input := range map[string]struct{ url, body string }{
		"a backup that unpacks to 2 GiB": {d.admin + "/v1/restore", jsonOf("file", bomb.Bytes())},
		"a policy with 80,000 keys":      {d.admin + "/v1/policy", jsonOf("text", keys.String())},
		"a policy nested 100,000 deep":   {d.admin + "/v1/policy", jsonOf("text", "scenes: "+strings.Repeat("[", 100_000))},
		"a body of 1 MiB":                {d.address + "/v1/check", jsonOf("account", strings.Repeat("a", 1<<20))},
		"a body nested 100,000 deep":     {d.address + "/v1/check", `{"headers": {"a": ` + strings.Repeat("[", 100_000)},
	} {
		start := time.Now()
		refusal := call(b, http.MethodPost, "http://"+input.url, input.body, "Authorization: Bearer "+opsToken)
		took := time.Since(start)
		b.Logf("%s: %v: %.100s", name, took, refusal.Detail)
		expect.Equal(b, "the class of its status", refusal.code/100, 4)
		slowest = max(slowest, took)
	}
	b.ReportMetric(slowest.Seconds(), "s-slowest")
	b.ReportMetric(float64(d.PeakMemory(b))/1e6, "peak-MB")
}
