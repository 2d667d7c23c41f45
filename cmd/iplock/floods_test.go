package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func TestASuccessorTakesOverWhileAStreamDrains(t *testing.T) {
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
