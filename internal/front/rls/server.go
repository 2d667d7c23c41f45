package rls

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"

	"github.com/iplock/iplock/internal/front/callers"
	"github.com/iplock/iplock/internal/front/httpgate"
)

const (
	// maxCall is above the 60 KiB of headers that Envoy takes, so that no client can make its call fail.
	maxCall    = 1 << 20
	maxStreams = 1024
	// workers keep their stacks, which a new goroutine for each call would have to grow.
	workers = 128
	// window is HTTP/2's flow control window. A fixed one spares the pings by which gRPC would size it.
	window = 1 << 20
)

// Server serves the rate limit service, and gRPC's health check.
type Server struct {
	grpc   *grpc.Server
	health *health.Server
}

// NewServer takes nil for no TLS.
func NewServer(gate *httpgate.Gate, registry *callers.Registry, secure *tls.Config) *Server {
	options := []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxCall), grpc.MaxConcurrentStreams(maxStreams), grpc.NumStreamWorkers(workers), grpc.ConnectionTimeout(5 * time.Second),
		grpc.ForceServerCodecV2(newCodec()), grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	}
	if secure != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(secure)))
	}
	s := &Server{grpc: grpc.NewServer(options...), health: health.NewServer()}
	rlsv3.RegisterRateLimitServiceServer(s.grpc, &service{gate: gate, node: gate.Node, callers: registry, warning: rate.Sometimes{Interval: time.Minute}})
	healthpb.RegisterHealthServer(s.grpc, s.health)
	return s
}

// Serve returns nil once the server has been stopped.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.grpc.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Drain fails the health check from now on, and goes on answering.
func (s *Server) Drain() { s.health.Shutdown() }

// Shutdown lets the calls in flight finish, until ctx ends.
func (s *Server) Shutdown(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.grpc.Stop)()
	s.grpc.GracefulStop()
	return ctx.Err()
}
