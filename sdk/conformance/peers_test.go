package conformance_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// BenchmarkBesideThePeers gives each example, and the same application with its peer library, a Redis and 16 callers.
// django-axes guards only logins, so Django is sent those. The others are sent requests to a route with a limit.
func BenchmarkBesideThePeers(b *testing.B) {
	for _, pair := range []struct{ client, example, peer, path string }{
		{"java", "boot3", "bucket4j", "/orders/1"},
		{"python", "django", "django-axes", "/login"},
		{"node", "express", "rate-limiter-flexible", "/orders/1"},
	} {
		const noLimit = "ORDERS_LIMIT=1000000"
		b.Run(pair.example, func(b *testing.B) {
			daemon := startDaemon(b, "", "--redis", testserver.StartRedis(b).URL())
			measure(b, startApp(b, pair.client, []string{"example", pair.example}, noLimit, "IPLOCK_URL="+daemon).url+pair.path)
		})
		b.Run(pair.peer, func(b *testing.B) {
			measure(b, startApp(b, pair.client, []string{"peer"}, noLimit, "REDIS_URL="+testserver.StartRedis(b).URL()).url+pair.path)
		})
	}
}

func measure(b *testing.B, target string) {
	const warmUp, measured = 30 * time.Second, 10 * time.Second
	load(b, target, warmUp)
	b.ReportMetric(float64(load(b, target, measured))/measured.Seconds(), "requests/s")
}

func load(b *testing.B, target string, span time.Duration) (served int64) {
	const callers = 16
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers}, Timeout: patience}
	defer client.CloseIdleConnections()
	var count atomic.Int64
	end := time.Now().Add(span)
	expect.Together(callers, func(caller int) bool {
		for time.Now().Before(end) {
			resp, err := client.Do(requestTo(target, caller))
			if err != nil {
				b.Error(err)
				return false
			}
			_, _ = io.Copy(io.Discard, resp.Body)
			_ = resp.Body.Close()
			expect.Equal(b, "status", resp.StatusCode, ok)
			count.Add(1)
		}
		return true
	})
	return count.Load()
}

func requestTo(target string, caller int) *http.Request {
	if !strings.HasSuffix(target, "/login") {
		req, _ := http.NewRequest(http.MethodGet, target, nil)
		return req
	}
	form := url.Values{"username": {fmt.Sprint("user", 1+caller)}, "password": {password}}
	req, _ := http.NewRequest(http.MethodPost, target, strings.NewReader(form.Encode()))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return req
}
