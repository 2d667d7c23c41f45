package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func envoyArgs(config string) []string {
	return []string{"--config-path", config, "--disable-hot-restart", "--concurrency", "2", "--log-level", "warn"}
}

func portValue(address string) string { return "port_value: " + testserver.Port(address) }

// envoyOnTwoNodes starts the shipped files with windows of an hour. An error of iplock's is a 500 there.
func envoyOnTwoNodes(t *testing.T) (url string, nodes [2]daemon) {
	app := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(app.Close)
	address, services := testserver.Address(t), [2]string{testserver.Address(t), testserver.Address(t)}
	dir := deployed(t, "envoy", "window: 1m", "window: 1h", "failure_mode_deny: false", "failure_mode_deny: true", "timeout: 2s", "timeout: 20s",
		"use_remote_address: true", "use_remote_address: true\n                xff_num_trusted_hops: 1", "value: none", "value: s3cret",
		"port_value: 8080", portValue(address), "port_value: 3000", portValue(app.Listener.Addr().String()),
		"port_value: 8472}}}", portValue(services[0])+"}}}\n              - endpoint: {address: {socket_address: {address: 127.0.0.1, "+portValue(services[1])+"}}}")
	redis := testserver.StartRedis(t).URL()
	for i := range nodes {
		nodes[i] = serve(t, "--redis", redis, "--rls-listen", services[i], "--policy", dir+"/policy.yaml", "--drain", "3s", "IPLOCK_API_TOKENS=envoy:s3cret:edge")
	}
	testserver.Start(t, address, exec.Command(testserver.Program(t, "envoy"), envoyArgs(dir+"/ratelimit.yaml")...))
	url = "http://" + address
	for _, node := range nodes {
		node.awaitEnvoy(url)
	}
	return url, nodes
}

var probes atomic.Int64

func (d daemon) awaitEnvoy(url string) {
	expect.Eventually(d.t, "Envoy asks the node", func() bool {
		call(d.t, "GET", url, "", fmt.Sprintf("X-Forwarded-For: 2001:db8:%x::1", probes.Add(1)))
		return strings.Contains(d.metrics(), `scene="edge",verdict="allow"}`)
	})
}

func TestThroughEnvoyLimitsAreExactOnTwoNodes(t *testing.T) {
	t.Parallel()
	url, _ := envoyOnTwoNodes(t)
	for i, c := range []struct {
		headers     []string
		sent, limit int
	}{{nil, 330, 300}, {[]string{"X-API-Key: free"}, 50, 20}, {[]string{"X-API-Key: paid", "X-Plan: pro"}, 130, 100}} {
		headers := append(c.headers, fmt.Sprint("X-Forwarded-For: 203.0.113.", i+1)) //nolint:gocritic // each case is used once
		first := call(t, "GET", url, "", headers...)
		expect.Equal(t, "the first one's headers", first.header.Get("X-RateLimit-Limit")+" "+first.header.Get("X-RateLimit-Remaining"), fmt.Sprint(c.limit, c.limit-1))
		allowed := expect.Together(c.sent, func(int) bool { return call(t, "GET", url, "", headers...).code == http.StatusOK })
		expect.Equal(t, fmt.Sprint("allowed with ", c.headers), 1+allowed, c.limit)
		refused := call(t, "GET", url, "", headers...)
		expect.Equal(t, "status", refused.code, http.StatusTooManyRequests)
		expect.Equal(t, "Retry-After", refused.header.Get("Retry-After"), fmt.Sprint(refused.RetryAfter))
	}
	expect.Equal(t, "a header that is not UTF-8", call(t, "GET", url, "", "X-Plan: \xff").code, http.StatusTooManyRequests)
}

func TestARollingRestartBehindEnvoyGivesNoErrorAndNoExtraGuess(t *testing.T) {
	t.Parallel()
	url, nodes := envoyOnTwoNodes(t)
	var isDone atomic.Bool
	allowed := make(chan int)
	go func() {
		var passed atomic.Int64
		expect.Together(8, func(caller int) bool {
			for n := 0; n < 50_000 && !isDone.Load(); n++ {
				code := call(t, "GET", url, "", "X-API-Key: paid", "X-Plan: pro", fmt.Sprintf("X-Forwarded-For: 3fff:%x:%x::1", caller, n)).code
				if code == http.StatusOK {
					passed.Add(1)
				} else {
					expect.Equal(t, "status", code, http.StatusTooManyRequests)
				}
				time.Sleep(250 * time.Millisecond / time.Duration(1+passed.Load()/100*50)) // so that the limit is reached during the restarts
			}
			return true
		})
		allowed <- int(passed.Load())
	}()
	for _, node := range nodes {
		node.Signal(syscall.SIGTERM)
		expect.Equal(t, "exit code", node.ExitCode(), 0)
		node.restart().awaitEnvoy(url)
	}
	isDone.Store(true)
	expect.Equal(t, "requests allowed", <-allowed, 100)
}

func TestTheRateLimitServicesCostsAndMistakes(t *testing.T) {
	t.Parallel()
	address := testserver.Address(t)
	cert, key := testserver.Certificate(t)
	serve(t, "--rls-listen", address, "--api-tls-cert", cert, "--api-tls-key", key, "IPLOCK_API_TOKENS=envoy:s3cret:edge+absent", "--policy", writeFile(t, "policy.yaml",
		"scenes: {edge: {count: requests, rules: [{name: ip, by: [ip], limit: 10, window: 1h}, {name: key, by: [key], limit: 2, window: 1h}]}, other: {count: requests, rules: [{name: r, by: [ip], limit: 1, window: 1h}]}}"))
	secure, err := credentials.NewClientTLSFromFile(cert, "")
	expect.NoError(t, err)
	ask := func(with credentials.TransportCredentials, token string, call *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(with))
		expect.NoError(t, err)
		defer conn.Close()
		return rlsv3.NewRateLimitServiceClient(conn).ShouldRateLimit(metadata.AppendToOutgoingContext(t.Context(), "x-iplock-token", token), call)
	}
	of := func(pairs ...string) *commonv3.RateLimitDescriptor {
		descriptor := new(commonv3.RateLimitDescriptor)
		for i := 0; i < len(pairs); i += 2 {
			descriptor.Entries = append(descriptor.Entries, &commonv3.RateLimitDescriptor_Entry{Key: pairs[i], Value: pairs[i+1]})
		}
		return descriptor
	}
	answers := func(want string, hits uint32, descriptors ...*commonv3.RateLimitDescriptor) {
		t.Helper()
		answer, err := ask(secure, "s3cret", &rlsv3.RateLimitRequest{Domain: "edge", HitsAddend: hits, Descriptors: descriptors})
		expect.NoError(t, err)
		got := answer.GetOverallCode().String()
		for _, status := range answer.GetStatuses() {
			got += fmt.Sprint(" ", status.GetLimitRemaining())
		}
		expect.Equal(t, "the code, and what remains", got, want)
	}
	onlyAsking := of("remote_address", home)
	onlyAsking.HitsAddend = wrapperspb.UInt64(0)
	answers("OK 6", 4, of("remote_address", home))
	answers("OK 5 5", 0, of("remote_address", home), of("remote_address", home, "generic_key", "a"))
	answers("OK 0", 0, onlyAsking)
	answers("OK 0", 5, of("remote_address", home))
	answers("OVER_LIMIT 0", 0, onlyAsking)
	answers("OK 1 1", 0, of("key", "a"), of("key", "b"))
	answers("OVER_LIMIT 0", 11, of("remote_address", elsewhere))
	answers("OVER_LIMIT 0", 0, of("remote_address", "nonsense"))

	for _, c := range []struct {
		with          credentials.TransportCredentials
		token, domain string
		want          codes.Code
	}{
		{secure, "guess", "edge", codes.Unauthenticated}, {secure, "s3cret", "other", codes.PermissionDenied},
		{secure, "s3cret", "absent", codes.InvalidArgument}, {insecure.NewCredentials(), "s3cret", "edge", codes.Unavailable},
	} {
		_, err := ask(c.with, c.token, &rlsv3.RateLimitRequest{Domain: c.domain, Descriptors: []*commonv3.RateLimitDescriptor{of("remote_address", home)}})
		expect.Equal(t, c.token+" in "+c.domain, status.Code(err), c.want)
	}
}
