// Package grpcguard puts a guard in front of a gRPC server.
//
// A call is judged as the HTTP request that it is: a POST to /package.Service/Method, with its metadata for headers.
package grpcguard

import (
	"context"
	"net/http"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/node"
)

// Interceptor holds each call to the scenes that count requests and match it.
type Interceptor struct{ gate *httpgate.Gate }

// New returns the guard's interceptor.
func New(guard *iplock.Guard) *Interceptor { return &Interceptor{httpgate.New(node.Of(guard))} }

// Unary is a [grpc.UnaryServerInterceptor].
func (i *Interceptor) Unary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if err := i.admit(ctx, info.FullMethod); err != nil {
		return nil, err
	}
	return handler(ctx, req)
}

// Stream is a [grpc.StreamServerInterceptor]. A stream counts once, when it opens.
func (i *Interceptor) Stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if err := i.admit(stream.Context(), info.FullMethod); err != nil {
		return err
	}
	return handler(server, stream)
}

// Request returns a call's client, for a handler that asks the guard itself, as a login does.
func (i *Interceptor) Request(ctx context.Context) iplock.Request {
	return iplock.Request{IP: i.clientOf(ctx, headerOf(ctx)).Addr}
}

func (i *Interceptor) admit(ctx context.Context, method string) error {
	header := headerOf(ctx)
	req := decision.Request{
		Method: http.MethodPost, Path: method, Host: header.Get(":authority"), LoginsAsk: true,
		Source: &httpgate.Traffic{Header: header, Target: method},
	}
	httpgate.Describe(&req, i.clientOf(ctx, header), header)
	if _, refusal := i.gate.Admit(&req, header, true); refusal != nil {
		return statusOf(refusal).Err()
	}
	return nil
}

func (i *Interceptor) clientOf(ctx context.Context, header http.Header) clientip.Client {
	var address string
	if caller, ok := peer.FromContext(ctx); ok {
		address = caller.Addr.String()
	}
	return i.gate.Node.Resolve(address, header)
}

func headerOf(ctx context.Context) http.Header {
	sent, _ := metadata.FromIncomingContext(ctx)
	header := make(http.Header, len(sent))
	for name, values := range sent {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return header
}

func statusOf(refusal *httpgate.Refusal) *status.Status {
	message := refusal.Message
	if reference := refusal.Reference(); reference != "" {
		message += " Reference: " + reference
	}
	plain := status.New(codes.Code(refusal.GRPCCode()), message)
	wait := refusal.Decision.RetryAfter
	if wait == 0 {
		return plain
	}
	withWait, err := plain.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(wait)})
	if err != nil {
		return plain
	}
	return withWait
}
