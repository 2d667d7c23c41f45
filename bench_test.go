package iplock_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

const unreachableLimits = `
lists: {allow: [192.0.2.0/28], deny: [198.51.100.66]}
scenes:
  fixed: {count: requests, rules: [{name: r, by: [ip], limit: 1000000000, window: 1h}]}
  sliding: {count: requests, rules: [{name: r, by: [ip], limit: 100, window: 1s, algorithm: sliding}]}
  bucket: {count: requests, rules: [{name: r, by: [ip], limit: 1000, window: 1h, algorithm: bucket}]}
  login:
    count: failures
    rules:
      - {name: ip, by: [ip], limit: 1000000, window: 1h, ban: [1h]}
      - {name: account, by: [account], limit: 1000000, window: 1h, ban: [1h]}
`

func BenchmarkMemory(b *testing.B) { benchmark(b, newSite(b, unreachableLimits), 1) }

func BenchmarkRedis(b *testing.B) {
	benchmark(b, newSite(b, unreachableLimits, onRedis(b, testserver.StartRedis(b).URL())), 32)
}

func benchmark(b *testing.B, s site, callersPerCore int) {
	clients := make([]iplock.Request, 10_000)
	for i := range clients {
		clients[i] = as(nth(i)+"@example.org", nth(i))
	}
	ctx := context.Background()
	run := func(name string, decide func(iplock.Request) (iplock.Decision, error)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(callersPerCore)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if d, err := decide(clients[rand.IntN(len(clients))]); err != nil || d.Degraded {
						b.Error(d, err)
					}
				}
			})
		})
	}
	for _, scene := range []string{"fixed", "sliding", "bucket"} {
		run(scene, func(req iplock.Request) (iplock.Decision, error) { return s.Check(ctx, scene, req) })
	}
	run("failed login", func(req iplock.Request) (iplock.Decision, error) {
		attempt, err := s.Begin(ctx, "login", req)
		if err != nil {
			return attempt.Decision, err
		}
		return attempt.Fail(ctx)
	})
}

// BenchmarkBytesOfALogin reports what Redis holds after one login of each of many accounts, each from an address of its own.
func BenchmarkBytesOfALogin(b *testing.B) {
	const accounts = 20_000
	for _, outcome := range []iplock.Outcome{iplock.Success, iplock.Failure} {
		b.Run(string(outcome), func(b *testing.B) {
			server := testserver.StartRedis(b)
			s := newSite(b, "", onRedis(b, server.URL()))
			usedMemory := func() (bytes float64) {
				_, figures, _ := strings.Cut(server.Do("info", "memory"), "used_memory:")
				_, err := fmt.Sscan(figures, &bytes)
				expect.NoError(b, err)
				return bytes
			}
			s.probe(as("ann", home))
			before := usedMemory()
			for i := range accounts {
				s.try(with(fmt.Sprint("password", i), as(fmt.Sprintf("user%d@example.org", i), nth(i%256*256+i/256))), outcome)
			}
			b.ReportMetric((usedMemory()-before)/accounts, "bytes/login")
			b.ReportMetric(0, "ns/op")
		})
	}
}
