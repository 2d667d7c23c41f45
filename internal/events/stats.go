package events

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/internal/store"
)

// LatencyBounds are the upper ends of the buckets of [Stats.StoreCalls]. One more bucket takes the rest.
var LatencyBounds = [...]time.Duration{
	250 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, time.Second,
}

// StoreErrorKinds name the counters of [Stats.StoreErrors].
var StoreErrorKinds = [...]string{"full", "refused", "unreachable", "timeout", "script"}

// Stats counts what a node does. It outlives reloads of the policy. The zero Stats is ready.
type Stats struct {
	mu      sync.Mutex
	tallies map[decision.RuleID]*Tally

	StoreCalls  [len(LatencyBounds) + 1]atomic.Int64
	StoreTime   atomic.Int64
	StoreErrors [len(StoreErrorKinds)]atomic.Int64

	DroppedEvents      atomic.Int64
	DroppedSettles     atomic.Int64
	DroppedEntries     atomic.Int64
	DroppedConnections atomic.Int64
	Repairs            atomic.Int64
	ListErrors         atomic.Int64
	UnknownClients     atomic.Int64

	// These tell the node's report that traffic has come since the last one.
	SawRequest, SawResponse Flag

	// Activity is the recent traffic, for the console's charts.
	Activity nodes.Activity
	// Proxies notices a set-up under which everyone shares one address.
	Proxies clientip.Watch
}

// Tally returns the counts of a rule, of a scene, or for the zero id of what belongs to no scene.
func (s *Stats) Tally(id decision.RuleID) *Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tallies == nil {
		s.tallies = map[decision.RuleID]*Tally{}
	}
	if s.tallies[id] == nil {
		s.tallies[id] = new(Tally)
	}
	return s.tallies[id]
}

// Tallies returns those of every scene and rule that has been in force.
func (s *Stats) Tallies() map[decision.RuleID]*Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.tallies)
}

// Totals adds up the decisions of every tally.
func (s *Stats) Totals() (allowed, refused int64) {
	for _, tally := range s.Tallies() {
		for reason := range decision.ReasonCount {
			allowed += tally.Decisions(decision.Allow, reason)
			refused += tally.Decisions(decision.Deny, reason) + tally.Decisions(decision.Challenge, reason)
		}
	}
	return allowed, refused
}

// CountStoreCall files how long a decision waited for the shared store.
func (s *Stats) CountStoreCall(took time.Duration) {
	bucket, _ := slices.BinarySearch(LatencyBounds[:], took)
	s.StoreCalls[bucket].Add(1)
	s.StoreTime.Add(int64(took))
}

// CountStoreError files an error under one of [StoreErrorKinds].
func (s *Stats) CountStoreError(err error) {
	causes := []error{store.ErrFull, store.ErrRefused, store.ErrNotSent, store.ErrUnavailable}
	kind := slices.IndexFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	if kind < 0 {
		kind = len(causes)
	}
	s.StoreErrors[kind].Add(1)
}
