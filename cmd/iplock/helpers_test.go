package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/iplock/iplock/internal/cli"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// TestMain lets the test binary stand in for iplock, so that daemons run under the race detector too.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_IPLOCK") != "" {
		main()
	}
	state, _ := os.MkdirTemp("", "iplock") // so that no test touches the user's own
	_ = os.Setenv("XDG_STATE_HOME", state)
	_ = os.Setenv("IPLOCK_TOKEN", opsToken)
	code := m.Run()
	_ = os.RemoveAll(state)
	os.Exit(code)
}

const opsToken = "ops-token"

// run runs a command that ends by itself.
func run(args ...string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	code = cli.Main(args, strings.NewReader(""), &out, &errs)
	return code, out.String(), errs.String()
}

type daemon struct {
	*testserver.Process
	t              testing.TB
	address, admin string
	program        string
	args, env      []string
}

// serve starts a daemon. Arguments of the form NAME=value go into its environment.
func serve(t testing.TB, args ...string) daemon {
	t.Helper()
	return serveProgram(t, os.Args[0], args...)
}

func serveProgram(t testing.TB, program string, args ...string) daemon {
	t.Helper()
	return newDaemon(t, program, args...).restart()
}

// newDaemon returns one that has not been started.
func newDaemon(t testing.TB, program string, args ...string) daemon {
	t.Helper()
	d := daemon{t: t, address: testserver.Address(t), admin: testserver.Address(t), program: program}
	d.args = []string{"serve", "--listen", d.address, "--admin-listen", d.admin}
	d.env = append(os.Environ(), "RUN_AS_IPLOCK=1", "IPLOCK_REDIS_TIMEOUT=10s", "GORACE=halt_on_error=1",
		"IPLOCK_DATA="+t.TempDir(), "IPLOCK_ADMIN_TOKENS=ops:"+opsToken+",help:help-token:support,guest:guest-token:viewer")
	for _, arg := range args {
		if strings.HasPrefix(arg, "IPLOCK_") {
			d.env = append(d.env, arg)
		} else {
			d.args = append(d.args, arg)
		}
	}
	return d
}

// restart starts a daemon that has stopped, as it was started before.
func (d daemon) restart() daemon {
	d.t.Helper()
	d.Process = testserver.Start(d.t, d.address, d.command(d.args...))
	d.awaitLog("iplock is ready")
	return d
}

// command is another of the program's commands, in the daemon's environment.
func (d daemon) command(args ...string) *exec.Cmd {
	cmd := exec.Command(d.program, args...)
	cmd.Env = d.env
	return cmd
}

// start runs a command that does not end by itself.
func (d daemon) start(args ...string) daemon {
	return daemon{Process: testserver.Launch(d.t, d.command(args...)), t: d.t}
}

func (d daemon) awaitLog(text string) {
	d.t.Helper()
	expect.Eventually(d.t, "the log says "+text, func() bool { return strings.Contains(d.String(), text) })
}

type answer struct {
	Verdict, Reason, Rule, Attempt string
	Reference                      string
	RetryAfter                     int `json:"retry_after"`
	Limit, Remaining               int
	Degraded                       bool
	Detail, Field                  string

	code   int
	header http.Header
	body   string
}

var client = &http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: 500},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// call sends a request with headers written as "Name: value".
func call(t testing.TB, method, url, body string, headers ...string) answer {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Add(name, value)
	}
	resp, err := client.Do(req)
	if err != nil {
		t.Error(err)
		return answer{}
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	a := answer{code: resp.StatusCode, header: resp.Header, body: string(text)}
	_ = json.Unmarshal(text, &a) // not every answer is JSON
	return a
}

func (d daemon) post(path, body string, headers ...string) answer {
	d.t.Helper()
	return call(d.t, http.MethodPost, "http://"+d.address+path, body, headers...)
}

func (d daemon) get(path string, headers ...string) answer {
	d.t.Helper()
	return call(d.t, http.MethodGet, "http://"+d.address+path, "", headers...)
}

var phones atomic.Int64

// check has a new phone each time, so that only the address counts.
func (d daemon) check(scene, ip string) answer {
	d.t.Helper()
	return d.post("/v1/check", fmt.Sprintf(`{"scene":%q,"ip":%q,"attrs":{"phone":"%d"}}`, scene, ip, phones.Add(1)))
}

// smsLimit is that of the scene's first rule.
func (d daemon) smsLimit(ip string) int {
	d.t.Helper()
	var usage struct{ Rules []struct{ Limit int } }
	expect.NoError(d.t, json.Unmarshal([]byte(d.post("/v1/usage", `{"scene":"sms","ip":"`+ip+`","attrs":{"phone":"1"}}`).body), &usage))
	return usage.Rules[0].Limit
}

func (d daemon) begin(account, ip string) answer {
	d.t.Helper()
	return d.post("/v1/attempts", `{"scene":"login","ip":"`+ip+`","account":"`+account+`"}`)
}

func (d daemon) settle(begun answer, outcome string) answer {
	d.t.Helper()
	return d.post("/v1/attempts/settle", `{"attempt":"`+begun.Attempt+`","outcome":"`+outcome+`"}`)
}

func (d daemon) fail(times int, account, ip string) {
	d.t.Helper()
	for range times {
		expect.Equal(d.t, "settling a failure", d.settle(d.begin(account, ip), "failure").code, http.StatusOK)
	}
}

// probe says how an attempt would be answered, and leaves no trace.
func (d daemon) probe(account, ip string) answer {
	d.t.Helper()
	begun := d.begin(account, ip)
	if begun.Attempt != "" {
		d.settle(begun, "cancel")
	}
	return begun
}

const home, elsewhere = "203.0.113.7", "198.51.100.9"

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.TempDir(), path)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// iplock runs a client command against the daemon, and expects it to succeed.
func (d daemon) iplock(args ...string) string {
	d.t.Helper()
	code, stdout, stderr := run(append(args, "--admin", d.admin)...)
	if code != 0 {
		d.t.Fatalf("iplock %v: exit code %d\n%s%s", args, code, stdout, stderr)
	}
	return stdout
}
