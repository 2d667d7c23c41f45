package failover

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const (
	// RetryInterval is how often [Counters.Retry] should be called.
	RetryInterval = 200 * time.Millisecond
	maxRetries    = 20_000
	maxRetryAge   = time.Hour

	// A Reserve that timed out may reach Redis after its cancel. So a cancel that finds
	// no reservation is repeated lateArrivalChecks times, lateArrivalPause apart.
	lateArrivalChecks = 3
	lateArrivalPause  = time.Second
)

// retries holds the settles that the store has not confirmed. Without them a stall
// would let honest attempts lapse into failures.
type retries struct {
	mu      sync.Mutex
	queue   []retry
	pending int // queued, or being tried
}

type retry struct {
	ops   []store.Op
	since time.Time
	due   time.Time
	// checksLeft is how many more times an op that finds no reservation is sent.
	checksLeft int
}

// retryLater takes over the slice.
func (c *Counters) retryLater(ops []store.Op, checks int) {
	if len(ops) == 0 {
		return
	}
	for i := range ops {
		ops[i].Key = bytes.Clone(ops[i].Key) // the caller reuses its buffer
	}
	r := &c.retries
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending >= maxRetries {
		c.stats.DroppedSettles.Add(1)
		return
	}
	r.pending++
	r.queue = append(r.queue, retry{ops: ops, since: time.Now(), checksLeft: checks})
}

// Retry sends the unconfirmed settles again. It returns those that started a ban, which nobody has announced yet.
func (c *Counters) Retry(ctx context.Context) (startedBans []store.Op) {
	r := &c.retries
	r.mu.Lock()
	round := r.queue
	r.queue = nil
	r.mu.Unlock()
	round = append(round, c.doubtedSettles()...)

	var kept []retry
	for _, job := range round {
		if ctx.Err() == nil && !time.Now().Before(job.due) {
			startedBans = append(startedBans, c.resend(&job)...)
		}
		switch {
		case len(job.ops) == 0:
		case time.Since(job.since) > maxRetryAge:
			c.stats.DroppedSettles.Add(1)
		default:
			kept = append(kept, job)
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue = append(kept, r.queue...)
	r.pending = len(r.queue)
	return startedBans
}

// resend leaves in the job what must be sent again.
func (c *Counters) resend(job *retry) (startedBans []store.Op) {
	for i := range job.ops {
		job.ops[i].Delay = time.Since(job.since).Milliseconds()
	}
	c.store.Apply(job.ops)
	for _, op := range job.ops {
		if op.BanStarted {
			startedBans = append(startedBans, op)
		}
	}
	job.ops = slices.DeleteFunc(job.ops, func(op store.Op) bool {
		return op.Err == nil && (op.Found || job.checksLeft == 0)
	})
	if allAnswered(job.ops) {
		job.checksLeft--
		job.due = time.Now().Add(lateArrivalPause)
	}
	return startedBans
}
