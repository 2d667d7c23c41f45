package rls

import (
	"math"
	"slices"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
)

// question is the descriptors of a call that are about the same values, as one request. So a rule
// by address counts once, however many descriptors have the address.
type question struct {
	req decision.Request
	// onlyAsks means that its hits_addend is zero.
	onlyAsks bool
	err      error
}

// questionsOf also returns which question each descriptor is in.
func questionsOf(call *rlsv3.RateLimitRequest) (questions []question, questionOf []int) {
	for _, descriptor := range call.GetDescriptors() {
		cost := uint64(call.GetHitsAddend())
		own := descriptor.GetHitsAddend()
		if own != nil {
			cost = own.GetValue()
		}
		next := question{req: decision.Request{Cost: int(min(cost, math.MaxInt32)), MayLackAddress: true}, onlyAsks: own != nil && cost == 0}
		i := slices.IndexFunc(questions, func(q question) bool {
			return q.req.Cost == next.req.Cost && q.onlyAsks == next.onlyAsks && q.agreesWith(descriptor)
		})
		if i < 0 {
			i = len(questions)
			next.req.Attrs = map[string]string{}
			questions = append(questions, next)
		}
		for _, entry := range descriptor.GetEntries() {
			questions[i].take(entry.GetKey(), entry.GetValue())
		}
		questionOf = append(questionOf, i)
	}
	return questions, questionOf
}

func (q *question) agreesWith(descriptor *commonv3.RateLimitDescriptor) bool {
	for _, entry := range descriptor.GetEntries() {
		if value, isThere := q.req.Attrs[entry.GetKey()]; isThere && value != entry.GetValue() {
			return false
		}
	}
	return true
}

func (q *question) take(key, value string) {
	q.req.Attrs[key] = value
	switch key {
	case "remote_address", "ip":
		var isAddress bool
		if q.req.IP, isAddress = subject.ParseAddr(value); !isAddress {
			q.err = decision.Invalid(key, "it is not an IP address")
		}
	case "account":
		q.req.Account = value
	case "method":
		q.req.Method = value
	case "path":
		q.req.Path = value
	case "host":
		q.req.Host = value
	}
}
