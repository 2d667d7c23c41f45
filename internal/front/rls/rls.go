// Package rls is Envoy's rate limit service, version 3. The domain is the scene, and a descriptor's entries are attributes.
package rls

import (
	"context"
	"errors"
	"strings"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/callers"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/policy"
)

// maxDescriptors is also the most entries in one.
const maxDescriptors = 64

type service struct {
	rlsv3.UnimplementedRateLimitServiceServer
	gate    *httpgate.Gate
	node    *node.Node
	callers *callers.Registry
	warning rate.Sometimes
}

// ShouldRateLimit returns an error only for a mistake in Envoy's configuration. By default Envoy
// lets a request through after one, so what is wrong with a client's own values is a refusal.
func (s *service) ShouldRateLimit(ctx context.Context, call *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	var answer answer
	if call.GetDomain() == garbled {
		var d decision.Decision
		answer.add(s.node.Plan(), &d, s.gate.RefusalOf(new(decision.Request), &d, decision.Invalid("a header", "it is not UTF-8")))
		return answer.response(nil), nil
	}
	if err := s.admit(ctx, call); err != nil {
		s.warning.Do(func() { s.node.Log.Warn("a call to the rate limit service was not counted", "error", err) })
		return nil, err
	}
	questions, questionOf := questionsOf(call)
	for i := range questions {
		d, err := s.decide(ctx, call.GetDomain(), &questions[i])
		if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			return nil, status.FromContextError(err).Err()
		}
		answer.add(s.node.Plan(), &d, s.gate.RefusalOf(&questions[i].req, &d, err))
	}
	return answer.response(questionOf), nil
}

func (s *service) admit(ctx context.Context, call *rlsv3.RateLimitRequest) error {
	caller, isKnown := s.callers.Find(s.tokenOf(ctx))
	if !isKnown {
		return status.Error(codes.Unauthenticated, "send an API token as x-iplock-token in initial_metadata")
	}
	if err := caller.Permit(s.node.Plan(), call.GetDomain()); err != nil {
		return status.Error(codes.PermissionDenied, err.Error())
	}
	if _, err := s.node.Plan().SceneCounting(call.GetDomain(), policy.Requests); err != nil {
		return status.Errorf(codes.InvalidArgument, "the domain must be a scene that counts requests: %v", err)
	}
	isTooLarge := len(call.GetDescriptors()) > maxDescriptors
	for _, descriptor := range call.GetDescriptors() {
		isTooLarge = isTooLarge || len(descriptor.GetEntries()) > maxDescriptors
	}
	if isTooLarge {
		return status.Errorf(codes.InvalidArgument, "there are over %d descriptors, or entries in one", maxDescriptors)
	}
	return nil
}

func (s *service) tokenOf(ctx context.Context) string {
	if s.callers.IsOpen() {
		return ""
	}
	if tokens := metadata.ValueFromIncomingContext(ctx, "x-iplock-token"); len(tokens) > 0 {
		return tokens[0]
	}
	return strings.TrimPrefix(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ""), "Bearer ")
}

func (s *service) decide(ctx context.Context, scene string, q *question) (d decision.Decision, err error) {
	if q.err != nil {
		return d, q.err
	}
	if !q.onlyAsks {
		err = s.node.Engine.Check(ctx, scene, &q.req, &d)
		return d, err
	}
	usage, err := s.node.Engine.ReadUsage(ctx, scene, &q.req)
	switch {
	case errors.Is(err, decision.ErrInvalid):
		return d, err
	case usage.Locked:
		return decision.Decision{Verdict: decision.Deny, Reason: decision.Limit, Scene: scene, RetryAfter: usage.RetryAfter}, nil
	}
	return decision.Decision{Verdict: decision.Allow, Scene: scene}, nil // in an outage too, since the usage is unknown
}
