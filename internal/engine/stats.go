package engine

import (
	"sync"
	"sync/atomic"
)

// stats counts what the engine does. It outlives reloads.
type stats struct {
	mu      sync.Mutex
	tallies map[[2]string]*tally // by scene and rule

	outageErrors, faults, repairs                 atomic.Int64
	droppedEvents, droppedSettles, droppedEntries atomic.Int64
	listErrors, unknownClients                    atomic.Int64
}

// tally belongs to a rule, or with an empty rule name to a scene.
type tally struct {
	// decisions under Allow with a reason are those that shadow mode would have refused.
	decisions                    [verdictCount][reasonCount]atomic.Int64
	skipped, bans                atomic.Int64
	successes, failures, cancels atomic.Int64
}

func (s *stats) tally(scene, rule string) *tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tallies == nil {
		s.tallies = map[[2]string]*tally{}
	}
	key := [2]string{scene, rule}
	if s.tallies[key] == nil {
		s.tallies[key] = new(tally)
	}
	return s.tallies[key]
}

func (t *tally) settled(outcome Outcome) *atomic.Int64 {
	switch outcome {
	case Success:
		return &t.successes
	case Failure:
		return &t.failures
	}
	return &t.cancels
}

// count files a plain allow under each of the call's scenes, and anything else under what caused it.
func (c *call) count(d *Decision) {
	if d.Reason == NoReason && len(c.scenes) > 0 {
		for _, sc := range c.scenes {
			sc.stats.decisions[Allow][NoReason].Add(1)
		}
		return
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
