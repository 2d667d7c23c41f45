// Package conformance_test holds every client to one scenario. README.md has what it expects.
package conformance_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/cli"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

const (
	apiToken = "conformance-token"
	password = "correct horse"
	// patience is for a JVM's start, and a client's retries.
	patience = 2 * time.Minute
)

// TestMain lets the test binary stand in for iplock.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_IPLOCK") != "" {
		os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

// startDaemon returns its URL. The empty policy is the built-in one.
func startDaemon(t testing.TB, policy string, args ...string) string {
	t.Helper()
	address := testserver.Address(t)
	args = append([]string{"serve", "--listen", address, "--admin-listen", testserver.Address(t), "--data", t.TempDir()}, args...)
	if policy != "" {
		path := filepath.Join(t.TempDir(), "policy.yaml")
		expect.NoError(t, os.WriteFile(path, []byte(policy), 0o600))
		args = append(args, "--policy", path)
	}
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), "RUN_AS_IPLOCK=1", "IPLOCK_API_TOKEN="+apiToken, "IPLOCK_ADMIN_TOKENS=ops:conformance-admin-token")
	testserver.Start(t, address, cmd)
	return "http://" + address
}

// app is a running application.
type app struct {
	*testserver.Process
	url string
}

var built sync.Map

// startApp runs a command of a client's dev script.
func startApp(t testing.TB, client string, command []string, env ...string) app {
	t.Helper()
	testserver.Program(t, map[string]string{"java": "mvn", "python": "python3", "node": "npm"}[client])
	script := filepath.Join("..", client, "dev")
	if _, isBuilt := built.LoadOrStore(client, true); !isBuilt {
		if out, err := exec.Command(script, "build").CombinedOutput(); err != nil {
			t.Fatalf("%s build: %v\n%s", script, err, out)
		}
	}
	address := testserver.Address(t)
	cmd := exec.Command(script, command...)
	cmd.Env = append(append(os.Environ(), "PORT="+testserver.Port(address), "IPLOCK_API_TOKEN="+apiToken, "TMPDIR="+t.TempDir()), env...)
	process := testserver.Launch(t, cmd)
	expect.Within(t, 5*patience, "the application listens", func() bool {
		if process.HasExited() {
			t.Fatalf("%s exited:\n%s", script, process.String())
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return app{process, "http://" + address}
}

type fault int32

const (
	healthy fault = iota
	down
	silent
	// late passes a begin on, and holds back the answer until the caller has given up. A repeat of it is answered.
	late
)

// wire stands between an application and the daemon.
type wire struct {
	url    string
	daemon atomic.Pointer[url.URL]
	fault  atomic.Int32
	calls  atomic.Int64
	// settles counts those that have been answered.
	settles atomic.Int64
	// leaks counts the calls that had the password in them.
	leaks   atomic.Int64
	delayed sync.Map
}

func startWire(t testing.TB) *wire {
	w := &wire{}
	proxy := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(w.daemon.Load()) },
		Transport:    &http.Transport{MaxIdleConnsPerHost: 256},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { w.pass(proxy, out, r) }))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	w.url = server.URL
	return w
}

func (w *wire) pass(daemon http.Handler, out http.ResponseWriter, r *http.Request) {
	w.calls.Add(1)
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if bytes.Contains(body, []byte(password)) {
		w.leaks.Add(1)
	}
	switch state := fault(w.fault.Load()); {
	case state == down || w.daemon.Load() == nil:
		panic(http.ErrAbortHandler)
	case state == silent:
		<-r.Context().Done()
	case state == late && r.URL.Path == "/v1/attempts" && w.isFirstOfItsID(body):
		daemon.ServeHTTP(httptest.NewRecorder(), r)
		<-r.Context().Done()
	default:
		daemon.ServeHTTP(out, r)
		if r.URL.Path == "/v1/attempts/settle" {
			w.settles.Add(1)
		}
	}
}

func (w *wire) isFirstOfItsID(body []byte) bool {
	var call struct{ ID string }
	_ = json.Unmarshal(body, &call)
	_, isRepeat := w.delayed.LoadOrStore(call.ID, true)
	return !isRepeat
}

// site is an application with a daemon of its own, for one part of the scenario.
type site struct {
	*testing.T
	app    app
	wire   *wire
	daemon string
}

// connect gives the application a fresh daemon, and waits until it asks that.
func connect(t *testing.T, a app, w *wire, policy string) site {
	s := site{T: t, app: a, wire: w, daemon: startDaemon(t, policy)}
	target, _ := url.Parse(s.daemon)
	w.daemon.Store(target)
	w.fault.Store(int32(healthy))
	expect.Within(t, patience, "the application asks the daemon", func() bool {
		settled := w.settles.Load()
		visitor := s.newVisitor()
		return visitor.logIn("user20", password).status == http.StatusOK && w.settles.Load() > settled && visitor.hasDeviceCookie()
	})
	return s
}

// used returns what a login's rule has counted, for an "account" or an "ip".
func (s site) used(by, value string) int {
	s.Helper()
	req, _ := http.NewRequest(http.MethodPost, s.daemon+"/v1/usage", strings.NewReader(fmt.Sprintf(`{"scene": "login", %q: %q}`, by, value)))
	req.Header.Set("Authorization", "Bearer "+apiToken)
	resp, err := http.DefaultClient.Do(req)
	expect.NoError(s, err)
	defer resp.Body.Close()
	var usage struct{ Rules []struct{ Used int } }
	expect.NoError(s, json.NewDecoder(resp.Body).Decode(&usage))
	return usage.Rules[0].Used
}

// visitor is a browser with an address of its own.
type visitor struct {
	t       testing.TB
	site    string
	address string
	jar     http.CookieJar
	header  http.Header
}

var addresses atomic.Int64

// newAddress is on loopback, in a /24 of its own.
func newAddress() string {
	n := addresses.Add(1)
	return fmt.Sprintf("127.%d.%d.1", 1+n/256%250, n%256)
}

func (s site) newVisitor() visitor {
	jar, _ := cookiejar.New(nil)
	return visitor{t: s.T, site: s.app.url, address: newAddress(), jar: jar, header: http.Header{}}
}

func (v visitor) hasDeviceCookie() bool {
	site, _ := url.Parse(v.site)
	return strings.Contains(fmt.Sprint(v.jar.Cookies(site)), "iplock_device=")
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (v visitor) send(method, path string, form url.Values) answer {
	req, _ := http.NewRequest(method, v.site+path, strings.NewReader(form.Encode()))
	req.Header = v.header.Clone()
	if form != nil {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(v.address)}}
	client := &http.Client{
		Jar: v.jar, Timeout: patience, Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		v.t.Errorf("%s %s: %v", method, path, err)
		return answer{}
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(body)}
}

func (v visitor) get(path string) answer { return v.send(http.MethodGet, path, nil) }

func (v visitor) logIn(account, password string) answer {
	return v.send(http.MethodPost, "/login", url.Values{"username": {account}, "password": {password}})
}

var guesses atomic.Int64

func (v visitor) guess(account string) answer {
	return v.logIn(account, fmt.Sprint("guess", guesses.Add(1)))
}

func (s site) expect(what string, got answer, status int) {
	s.Helper()
	if got.status != status {
		s.Fatalf("%s: got %d, want %d\n%.300s", what, got.status, status, got.body)
	}
}
