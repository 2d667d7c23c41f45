package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// stall opens connections from a loopback address, and sends each the start of a login.
func stall(t *testing.T, source, address string, count int) (conns []net.Conn) {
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
	serve(t, "--upstream", upstream.URL, "--proxy-listen", address, "--body-timeout", "1s")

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

func TestOverloadBuysNoGuesses(t *testing.T) {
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
	guesses := expect.Together(1000, func(i int) bool {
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
