package main

import (
	"os"
	"os/exec"
	"path/filepath"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	rlsPolicy  = "scenes: {edge: {count: requests, rules: [{name: ip, by: [ip], limit: 1000000, window: 1m}]}}"
	peerConfig = "{domain: edge, descriptors: [{key: remote_address, rate_limit: {unit: minute, requests_per_unit: 1000000}}]}"
)

// rateLimitService asks both services the same over one gRPC connection each, as a worker of Envoy does.
func rateLimitService(l *lab) float64 {
	redis := l.startRedis().Options().Addr
	own, peer := freeAddress(), freeAddress()
	l.start(own, l.iplock, "serve", "--rls-listen", own, "--listen", freeAddress(), "--admin-listen", freeAddress(),
		"--redis", "redis://"+redis, "--data", l.dir, "--policy", l.write("policy.yaml", []byte(rlsPolicy)))

	check(os.MkdirAll(filepath.Join(l.dir, "peer", "config"), 0o700))
	l.write("peer/config/edge.yaml", []byte(peerConfig))
	cmd := exec.Command(l.ratelimit)
	cmd.Env = []string{
		"REDIS_SOCKET_TYPE=tcp", "REDIS_URL=" + redis, "REDIS_PIPELINE_WINDOW=150us", "USE_STATSD=false", "DISABLE_STATS=true", "LOG_LEVEL=error",
		"RUNTIME_ROOT=" + l.dir, "RUNTIME_SUBDIRECTORY=peer", "RUNTIME_WATCH_ROOT=false",
		"GRPC_HOST=127.0.0.1", "GRPC_PORT=" + port(peer), "HOST=127.0.0.1", "PORT=" + port(freeAddress()), "DEBUG_HOST=127.0.0.1", "DEBUG_PORT=" + port(freeAddress()),
	}
	l.startCommand(peer, cmd)

	turns := l.race(callers, l.rlsCaller("iplock", own), l.rlsCaller("envoyproxy/ratelimit", peer))
	return pairedRatio(turns[0].rates, turns[1].rates)
}

func (l *lab) rlsCaller(name, address string) contender {
	const window = 1 << 20
	conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window)))
	l.later(conn.Close)
	client := rlsv3.NewRateLimitServiceClient(conn)
	calls := make([]*rlsv3.RateLimitRequest, subjects)
	for i := range calls {
		entries := []*commonv3.RateLimitDescriptor_Entry{{Key: "remote_address", Value: names[i]}}
		calls[i] = &rlsv3.RateLimitRequest{Domain: "edge", Descriptors: []*commonv3.RateLimitDescriptor{{Entries: entries}}}
	}
	return contender{name, subjects, func(subject int) bool {
		answer, err := client.ShouldRateLimit(ctx, calls[subject])
		return err == nil && answer.GetOverallCode() == rlsv3.RateLimitResponse_OK && answer.GetStatuses()[0].GetLimitRemaining() > 0
	}}
}
