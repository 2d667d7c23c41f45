package rls

import (
	"math"
	"net/http"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/plan"
)

var unitOfWindow = map[time.Duration]rlsv3.RateLimitResponse_RateLimit_Unit{
	time.Second:    rlsv3.RateLimitResponse_RateLimit_SECOND,
	time.Minute:    rlsv3.RateLimitResponse_RateLimit_MINUTE,
	time.Hour:      rlsv3.RateLimitResponse_RateLimit_HOUR,
	24 * time.Hour: rlsv3.RateLimitResponse_RateLimit_DAY,
}

// answer gathers the decisions of a call's questions.
type answer struct {
	statuses []*rlsv3.RateLimitResponse_DescriptorStatus
	// refusal is the first, and quota the one with the least room left.
	refusal *httpgate.Refusal
	quota   httpgate.Quota
}

func (a *answer) add(p *plan.Plan, d *decision.Decision, refusal *httpgate.Refusal) {
	status := &rlsv3.RateLimitResponse_DescriptorStatus{Code: rlsv3.RateLimitResponse_OK}
	a.statuses = append(a.statuses, status)
	if refusal != nil {
		status.Code = rlsv3.RateLimitResponse_OVER_LIMIT
	}
	if a.refusal == nil {
		a.refusal = refusal
	}
	rule := p.Rule(d.Scene, d.Rule)
	if rule == nil || d.Limit == 0 {
		return
	}
	unit := unitOfWindow[time.Duration(rule.Window)*time.Millisecond]
	status.CurrentLimit = &rlsv3.RateLimitResponse_RateLimit{Name: d.Rule, RequestsPerUnit: uint32(min(d.Limit, math.MaxUint32)), Unit: unit}
	status.LimitRemaining = uint32(min(d.Remaining, math.MaxUint32))
	status.DurationUntilReset = durationpb.New(d.Reset)
	if a.quota.Limit == 0 || d.Remaining < a.quota.Remaining {
		a.quota = httpgate.QuotaOf(d)
	}
}

// response has a status for each descriptor.
func (a *answer) response(questionOf []int) *rlsv3.RateLimitResponse {
	out := &rlsv3.RateLimitResponse{OverallCode: rlsv3.RateLimitResponse_OK}
	for _, i := range questionOf {
		out.Statuses = append(out.Statuses, a.statuses[i])
	}
	header := http.Header{}
	if a.refusal == nil {
		a.quota.Set(header)
	} else {
		body := a.refusal.JSON()
		a.refusal.SetHeaders(header, nil)
		header.Set("Content-Type", body.Type)
		out.OverallCode = rlsv3.RateLimitResponse_OVER_LIMIT
		out.RawBody = []byte(body.Text)
	}
	for name, lines := range header {
		out.ResponseHeadersToAdd = append(out.ResponseHeadersToAdd, &corev3.HeaderValue{Key: name, Value: lines[0]})
	}
	return out
}
