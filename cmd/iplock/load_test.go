package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// stall opens connections from a loopback address, and sends each the start of a login.
func stall(t testing.TB, source, address string, count int) (conns []net.Conn) {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
	for range count {
		conn, err := dialer.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = io.WriteString(conn, "POST /wp-login.php HTTP/1.1\r\nHost: a\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 100000\r\n\r\nlog=") // it may be closed already
		conns = append(conns, conn)
	}
	return conns
}

func TestStalledConnectionsLeaveRoomForOthers(t *testing.T) {
	t.Parallel()
	site, _, _ := proxied(t, "--max-connections", "100", "--max-client-connections", "60")
	address := strings.TrimPrefix(site, "http://")
	for _, source := range []string{"127.0.0.2", "127.0.0.3", "127.0.0.4"} {
		stall(t, source, address, 150)
	}
	honest := &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	served := expect.Together(8, func(int) bool {
		resp, err := honest.Get(site)
		return err == nil && resp.Body.Close() == nil
	})
	expect.Equal(t, "honest requests served", served, 8)
}

func TestStalledLoginsHoldUpNoLoginFromAnAllowedAddress(t *testing.T) {
	t.Parallel()
	site, d, _ := proxied(t, "--max-client-connections", "10")
	d.iplock("allow", "127.0.0.1")
	stall(t, "127.0.0.1", strings.TrimPrefix(site, "http://"), 100)
	honest := &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := honest.Post(site+"/wp-login.php", "application/x-www-form-urlencoded", strings.NewReader("log=ann&pwd=wrong"))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	expect.Equal(t, "status", resp.StatusCode, http.StatusOK)
}

func TestASilentBodyEndsAndASlowOneDoesNot(t *testing.T) {
	t.Parallel()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		time.Sleep(1500 * time.Millisecond) // once the body is in, the application may take its time
		fmt.Fprint(w, size)
	}))
	defer upstream.Close()
	address := testserver.Address(t)
	serve(t, "--upstream", upstream.URL, "--proxy-listen", address, "--body-timeout", "1s", "--policy", "../../deploy/wordpress.yaml")

	silent := stall(t, "127.0.0.2", address, 1)[0]
	body, upload := io.Pipe()
	go func() {
		for range 20 {
			_, _ = upload.Write([]byte("x"))
			time.Sleep(100 * time.Millisecond)
		}
		_ = upload.Close()
	}()
	resp, err := client.Post("http://"+address, "application/octet-stream", body)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	size, _ := io.ReadAll(resp.Body)
	expect.Equal(t, "the slow upload's size", string(size), "20")

	expect.NoError(t, silent.SetReadDeadline(time.Now().Add(20*time.Second)))
	answer, err := io.ReadAll(silent)
	expect.NoError(t, err)
	expect.Contains(t, string(answer), "408 Request Timeout")
}

func TestAClientThatTakesNoAnswerIsCutOffAndAPausedStreamIsNot(t *testing.T) {
	t.Parallel()
	cutOff := make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/endless" {
			_, _ = io.Copy(w, rand.Reader)
			close(cutOff)
			return
		}
		fmt.Fprint(w, "first ")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(1500 * time.Millisecond)
		fmt.Fprint(w, "second")
	}))
	defer upstream.Close()
	address := testserver.Address(t)
	serve(t, "--upstream", upstream.URL, "--proxy-listen", address, "--body-timeout", "1s")

	unread, err := client.Get("http://" + address + "/endless")
	expect.NoError(t, err)
	defer unread.Body.Close()
	expect.Equal(t, "the stream", call(t, "GET", "http://"+address+"/stream", "").body, "first second")
	select {
	case <-cutOff:
	case <-time.After(30 * time.Second):
		t.Error("the proxy still holds the answer that nobody reads")
	}
}

func TestStreamsCountAsConnections(t *testing.T) {
	t.Parallel()
	var arrived atomic.Int64
	release := make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived.Add(1)
		<-release
	}))
	defer upstream.Close()
	address := testserver.Address(t)
	cert, key := testserver.Certificate(t)
	d := serve(t, "--upstream", upstream.URL, "--proxy-listen", address, "--tls-cert", cert, "--tls-key", key, "--max-client-connections", "5")
	issuer := httptest.NewUnstartedServer(nil) // its client trusts that certificate
	issuer.EnableHTTP2 = true
	issuer.StartTLS()
	defer issuer.Close()
	status := func() int {
		resp, err := issuer.Client().Get("https://" + address)
		if err != nil {
			t.Error(err)
			return 0
		}
		defer resp.Body.Close()
		return resp.StatusCode
	}
	var held sync.WaitGroup
	for i := range int64(5) {
		held.Go(func() { expect.Equal(t, "a request within the limit", status(), http.StatusOK) })
		expect.Eventually(t, "the request arrives", func() bool { return arrived.Load() > i })
	}
	expect.Equal(t, "the sixth", status(), http.StatusTooManyRequests)
	close(release)
	held.Wait()
	expect.Contains(t, d.metrics(), `iplock_dropped_total{kind="connection"} 1`)
}

// BenchmarkASiege has one address stall all the logins that it can, while a banned one posts the costliest names.
func BenchmarkASiege(b *testing.B) {
	site, d, _ := proxied(b, "--redis", testserver.StartRedis(b).URL(), "--redis-timeout", "100ms")
	postFrom := func(source, body string) int {
		dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
		sender := *client
		sender.Timeout = 5 * time.Second
		sender.Transport = &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}
		resp, err := sender.Post(site+"/wp-login.php", "application/x-www-form-urlencoded", strings.NewReader(body))
		if err != nil {
			return 0
		}
		defer resp.Body.Close()
		return resp.StatusCode
	}
	for i := range 12 {
		postFrom("127.0.0.3", fmt.Sprintf("log=user%d&pwd=wrong%d", i, i))
	}
	for _, conn := range stall(b, "127.0.0.2", strings.TrimPrefix(site, "http://"), 16_500)[:1000] {
		_ = conn.SetWriteDeadline(time.Now().Add(5 * time.Millisecond)) // most wait their turn, unread
		_, _ = conn.Write(bytes.Repeat([]byte("a"), 90_000))
	}
	const seconds = 8
	end := time.Now().Add(seconds * time.Second)
	var costly atomic.Int64
	var attackers sync.WaitGroup
	for range 16 {
		attackers.Go(func() {
			for time.Now().Before(end) {
				postFrom("127.0.0.3", "pwd=x&log="+strings.Repeat("%EF%B7%BA", 5400))
				costly.Add(1)
			}
		})
	}
	honest := 0
	for ; time.Now().Before(end); honest++ {
		expect.Equal(b, "an honest login", postFrom(fmt.Sprint("127.0.1.", 1+honest%250), fmt.Sprintf("log=honest%d&pwd=right", honest)), http.StatusFound)
		time.Sleep(20 * time.Millisecond)
	}
	attackers.Wait()
	expect.Contains(b, d.metrics(), `iplock_store_errors_total{kind="timeout"} 0`, "iplock_degraded 0")
	b.ReportMetric(float64(honest), "honest-logins")
	b.ReportMetric(float64(costly.Load())/seconds, "costly/s")
	b.ReportMetric(float64(d.PeakMemory(b))/1e6, "peak-MB")
}

func TestOverloadBuysNoGuesses(t *testing.T)   { overload(t, 1000) }
func BenchmarkTwoThousandCallers(b *testing.B) { overload(b, 2000) }

func overload(t testing.TB, callers int) {
	t.Helper()
	server := testserver.StartRedis(t)
	policy := writeFile(t, "policy.yaml", `
scenes:
  api: {count: requests, rules: [{name: r, by: [ip], limit: 100, window: 1h}]}
  login: {count: failures, rules: [{name: account, by: [account], limit: 5, window: 1h}]}
`)
	start := func() daemon {
		return serve(t, "--redis", server.URL(), "--redis-timeout", "100ms", "--policy", policy)
	}
	nodes := []daemon{start(), start()}
	const once = "Connection: close" // a pool would keep spare connections, which the daemon closes for their silence
	var degraded, requests atomic.Int64
	guesses := expect.Together(callers, func(i int) bool {
		d := nodes[i%2]
		checked := d.post("/v1/check", `{"scene":"api","ip":"`+home+`"}`, once)
		begun := d.post("/v1/attempts", `{"scene":"login","ip":"`+home+`","account":"ann"}`, once)
		if checked.Verdict == "allow" {
			requests.Add(1)
		}
		if checked.Degraded || begun.Degraded {
			degraded.Add(1)
		}
		return begun.Verdict == "allow" && d.post("/v1/attempts/settle", `{"attempt":"`+begun.Attempt+`","outcome":"failure"}`, once).code == http.StatusOK
	})
	expect.Equal(t, "guesses, requests and degraded decisions", fmt.Sprint(guesses, requests.Load(), degraded.Load()), "5 100 0")
}
