package grpcguard_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/grpcguard"
	"github.com/iplock/iplock/httpguard"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policyfile"
)

const twoAMinute = `
client_ip: {trusted_proxies: [127.0.0.1]}
lists: {deny: [198.51.100.0/24]}
scenes:
  calls: {count: requests, match: {paths: ["/grpc.health.v1.Health/**"]}, rules: [{name: ip, by: [ip], limit: 2, window: 1m}]}
`

// serve also returns the address that the last handler was told of.
func serve(t *testing.T) (healthpb.HealthClient, *string) {
	p, err := policyfile.Parse([]byte(twoAMinute))
	expect.NoError(t, err)
	now := time.Now()
	guard, err := iplock.New(p, iplock.WithClock(func() time.Time { return now }))
	expect.NoError(t, err)
	t.Cleanup(func() { _ = guard.Close() })

	guarded := grpcguard.New(guard)
	seen := new(string)
	note := func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		*seen = guarded.Request(ctx).IP.String()
		return handler(ctx, req)
	}
	server := grpc.NewServer(grpc.ChainUnaryInterceptor(guarded.Unary, note), grpc.StreamInterceptor(guarded.Stream))
	healthpb.RegisterHealthServer(server, health.NewServer())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	expect.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return healthpb.NewHealthClient(conn), seen
}

func TestCallsAndStreamsAreHeldToThePolicy(t *testing.T) {
	client, seen := serve(t)
	from := func(address string) context.Context {
		return metadata.AppendToOutgoingContext(t.Context(), "x-forwarded-for", address)
	}
	call := func(address string) *status.Status {
		_, err := client.Check(from(address), &healthpb.HealthCheckRequest{})
		return status.Convert(err)
	}
	watch := func(address string) codes.Code {
		stream, err := client.Watch(from(address), &healthpb.HealthCheckRequest{})
		expect.NoError(t, err)
		_, err = stream.Recv()
		return status.Code(err)
	}

	expect.Equal(t, "a call", call("203.0.113.7").Code(), codes.OK)
	expect.Equal(t, "its client", *seen, "203.0.113.7")
	expect.Equal(t, "a stream", watch("203.0.113.7"), codes.OK)
	expect.Equal(t, "a stream past the limit", watch("203.0.113.7"), codes.ResourceExhausted)
	refused := call("203.0.113.7")
	expect.Equal(t, "a call past it", refused.Code(), codes.ResourceExhausted)
	wait, _ := refused.Details()[0].(*errdetails.RetryInfo)
	expect.Equal(t, "its wait", wait.GetRetryDelay().AsDuration(), time.Minute)
	expect.Equal(t, "another client", call("203.0.113.8").Code(), codes.OK)
	expect.Equal(t, "a denied one", call("198.51.100.1").Code(), codes.PermissionDenied)
}

func TestTheHTTPMiddlewareRefusesInGRPCsWords(t *testing.T) {
	p, err := policyfile.Parse([]byte(twoAMinute))
	expect.NoError(t, err)
	guard, err := iplock.New(p)
	expect.NoError(t, err)
	defer guard.Close()
	inner := grpc.NewServer()
	healthpb.RegisterHealthServer(inner, health.NewServer())
	server := httptest.NewUnstartedServer(httpguard.New(guard).Wrap(inner))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	defer server.Close()
	conn, err := grpc.NewClient(server.Listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	expect.NoError(t, err)
	defer conn.Close()

	ctx := metadata.AppendToOutgoingContext(t.Context(), "x-forwarded-for", "203.0.113.7")
	var trailer metadata.MD
	for _, want := range []codes.Code{codes.OK, codes.OK, codes.ResourceExhausted} {
		_, err = healthpb.NewHealthClient(conn).Check(ctx, &healthpb.HealthCheckRequest{}, grpc.Trailer(&trailer))
		expect.Equal(t, "code", status.Code(err), want)
	}
	expect.Contains(t, err.Error(), "Too many requests. Try again in")
	expect.Equal(t, "waits in the trailer", len(trailer.Get("grpc-retry-pushback-ms")), 1)
}
