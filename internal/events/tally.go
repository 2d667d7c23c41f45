package events

import (
	"sync/atomic"

	"github.com/iplock/iplock/internal/decision"
)

// Stripes is how many parts the counts of decisions are spread over, since every core adds to them all the time.
const Stripes = 16

// Flag says that something has happened.
type Flag struct{ atomic.Bool }

// Set only reads a flag that is set already, so that the cores do not compete for it.
func (f *Flag) Set() {
	if !f.Load() {
		f.Store(true)
	}
}

// Tally is the counts of one rule or one scene.
type Tally struct {
	stripes [Stripes]struct {
		decisions [decision.VerdictCount][decision.ReasonCount]atomic.Int64
		_         [128]byte // keeps the next stripe off this one's cache lines
	}

	// Applied means that the rule has had the values that it counts by, at least once.
	Applied       Flag
	Skipped       atomic.Int64
	Bans          atomic.Int64
	WouldBans     atomic.Int64
	BansThenLogin atomic.Int64

	Flagged  atomic.Int64
	Suspects atomic.Int64

	Successes atomic.Int64
	Failures  atomic.Int64
	Cancels   atomic.Int64
}

// CountDecision takes any stripe below [Stripes].
func (t *Tally) CountDecision(stripe uint32, verdict decision.Verdict, reason decision.Reason) {
	t.stripes[stripe].decisions[verdict][reason].Add(1)
}

// CountOutcome counts a settled attempt.
func (t *Tally) CountOutcome(outcome decision.Outcome) {
	switch outcome {
	case decision.Success, decision.Partial:
		t.Successes.Add(1)
	case decision.Failure:
		t.Failures.Add(1)
	default:
		t.Cancels.Add(1)
	}
}

// Decisions returns how many there were. Allows with a reason are those that only shadow mode let through.
func (t *Tally) Decisions(verdict decision.Verdict, reason decision.Reason) int64 {
	var n int64
	for i := range t.stripes {
		n += t.stripes[i].decisions[verdict][reason].Load()
	}
	return n
}

// Total returns how many decisions and settled attempts there were.
func (t *Tally) Total() int64 {
	total := t.Successes.Load() + t.Failures.Load() + t.Cancels.Load()
	for verdict := range decision.VerdictCount {
		for reason := range decision.ReasonCount {
			total += t.Decisions(verdict, reason)
		}
	}
	return total
}
