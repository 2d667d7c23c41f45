package engine

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/subject"
)

const stripes = 16

// LatencyBounds are the upper ends of the buckets of [Stats.StoreCalls]. One more takes the rest.
var LatencyBounds = [...]time.Duration{
	250 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, time.Second,
}

// StoreErrorKinds name the counters of [Stats.StoreErrors].
var StoreErrorKinds = [...]string{"refused", "unreachable", "timeout", "script"}

// Stats counts what the engine does. It outlives reloads.
type Stats struct {
	mu      sync.Mutex
	tallies map[TallyKey]*Tally

	StoreCalls  [len(LatencyBounds) + 1]atomic.Int64
	StoreTime   atomic.Int64
	StoreErrors [len(StoreErrorKinds)]atomic.Int64

	DroppedEvents, DroppedSettles, DroppedEntries atomic.Int64
	Repairs, ListErrors, UnknownClients           atomic.Int64
}

// TallyKey names a rule, a scene with an empty rule, or with neither what belongs to no scene.
type TallyKey struct{ Scene, Rule string }

// Tally is the counts of a rule or a scene.
type Tally struct {
	// Plain allows are spread over cache lines, since every core counts them all the time.
	allowed [stripes]struct {
		atomic.Int64
		_ [120]byte
	}
	decisions                               [VerdictCount][ReasonCount]atomic.Int64
	Skipped, Bans, WouldBans, BansThenLogin atomic.Int64
	Successes, Failures, Cancels            atomic.Int64
}

// Decisions under Allow with a reason are those that shadow mode would have refused.
func (t *Tally) Decisions(verdict Verdict, reason Reason) int64 {
	n := t.decisions[verdict][reason].Load()
	for i := 0; verdict == Allow && reason == NoReason && i < stripes; i++ {
		n += t.allowed[i].Load()
	}
	return n
}

// Stats returns the live counters.
func (e *Engine) Stats() *Stats { return &e.stats }

// Tallies returns those of every scene and rule that has been in force.
func (s *Stats) Tallies() map[TallyKey]*Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.tallies)
}

func (s *Stats) tally(scene, rule string) *Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tallies == nil {
		s.tallies = map[TallyKey]*Tally{}
	}
	key := TallyKey{scene, rule}
	if s.tallies[key] == nil {
		s.tallies[key] = new(Tally)
	}
	return s.tallies[key]
}

func (s *Stats) totals() (allowed, refused int64) {
	for _, t := range s.Tallies() {
		for verdict := range VerdictCount {
			for reason := range ReasonCount {
				if n := t.Decisions(verdict, reason); verdict == Allow {
					allowed += n
				} else {
					refused += n
				}
			}
		}
	}
	return allowed, refused
}

func (s *Stats) noteStoreError(err error) {
	kind := slices.IndexFunc([]error{store.ErrRefused, store.ErrNotSent, store.ErrUnavailable, err}, func(kind error) bool { return errors.Is(err, kind) })
	s.StoreErrors[kind].Add(1)
}

// apply runs a decision's ops, and times a store that is not in the process.
func (c *call) apply() {
	if !c.shared {
		c.store.Apply(c.ops)
		for i := 0; c.trace != nil && i < len(c.ops); i++ {
			if op, r := &c.ops[i], c.charges[i].rule; op.Verb != store.Try {
				c.trace(TallyKey{r.scene.name, r.name}, op.Key, op.Count, c.req.IP)
			}
		}
		return
	}
	start := time.Since(c.started)
	c.store.Apply(c.ops)
	took := time.Since(c.started) - start
	bucket, _ := slices.BinarySearch(LatencyBounds[:], took)
	c.stats.StoreCalls[bucket].Add(1)
	c.stats.StoreTime.Add(int64(took))
}

func (t *Tally) settled(outcome Outcome) *atomic.Int64 {
	switch outcome {
	case Success:
		return &t.Successes
	case Failure:
		return &t.Failures
	}
	return &t.Cancels
}

// finish gives a refusal its reference, and files the decision: a plain allow
// under each of the call's scenes, and anything else under what caused it.
func (c *call) finish() {
	d := &c.decision
	if d.Reason == NoReason && len(c.scenes) > 0 {
		for _, sc := range c.scenes {
			sc.stats.allowed[c.stripe].Add(1)
		}
		return
	}
	if d.Verdict == Deny {
		client := subject.Client(c.req.IP, c.plan.ipv6Bits)
		d.Reference.Client = client.Addr()
		c.activity.Refused(client)
	}
	t := c.plan.stats
	if sc := c.plan.scenes[d.Scene]; sc != nil {
		t = sc.stats
		if r := sc.rule(d.Rule); r != nil {
			t = r.stats
		}
	}
	t.decisions[d.Verdict][d.Reason].Add(1)
}
