package events

import (
	"sync/atomic"

	"github.com/iplock/iplock/internal/decision"
)

// Stripes is how many cache lines the count of plain allows is spread over, since every core adds to it all the time.
const Stripes = 16

// Tally is the counts of one rule or one scene.
type Tally struct {
	plainAllows [Stripes]struct {
		atomic.Int64
		_ [120]byte
	}
	decisions [decision.VerdictCount][decision.ReasonCount]atomic.Int64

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

// CountPlainAllow counts an allow that has no reason. The stripe is any number below [Stripes].
func (t *Tally) CountPlainAllow(stripe uint32) { t.plainAllows[stripe].Add(1) }

// CountDecision counts a decision of any kind.
func (t *Tally) CountDecision(verdict decision.Verdict, reason decision.Reason) {
	t.decisions[verdict][reason].Add(1)
}

// CountOutcome counts a settled attempt.
func (t *Tally) CountOutcome(outcome decision.Outcome) {
	switch outcome {
	case decision.Success:
		t.Successes.Add(1)
	case decision.Failure:
		t.Failures.Add(1)
	default:
		t.Cancels.Add(1)
	}
}

// Decisions returns how many there were. Allows with a reason are those that only shadow mode let through.
func (t *Tally) Decisions(verdict decision.Verdict, reason decision.Reason) int64 {
	n := t.decisions[verdict][reason].Load()
	if verdict == decision.Allow && reason == decision.NoReason {
		for i := range t.plainAllows {
			n += t.plainAllows[i].Load()
		}
	}
	return n
}
