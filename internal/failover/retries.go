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
	// no place is repeated lateArrivalChecks times, lateArrivalPause apart.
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
	ops     []store.Op // cancels of places
	appends []Append
	since   time.Time
	due     time.Time
	// checksLeft is how many more times an op that finds no place is sent.
	checksLeft int
}

// retryLater queues cancels for [Counters.Retry], and keeps the slice.
func (c *Counters) retryLater(ops []store.Op, checks int) {
	if len(ops) == 0 {
		return
	}
	for i := range ops {
		ops[i].Key = bytes.Clone(ops[i].Key) // the caller reuses its buffer
	}
	c.enqueue(retry{ops: ops, checksLeft: checks})
}

func (c *Counters) enqueue(job retry) {
	job.since = time.Now()
	r := &c.retries
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending >= maxRetries {
		c.stats.DroppedSettles.Add(1)
		return
	}
	r.pending++
	r.queue = append(r.queue, job)
}

// Retry sends the unconfirmed settles again. It returns the appends that have now been made.
func (c *Counters) Retry(ctx context.Context) (appended []store.LogOp) {
	r := &c.retries
	r.mu.Lock()
	round := r.queue
	r.queue = nil
	r.mu.Unlock()
	round = append(round, c.doubtedSettles()...)

	var kept []retry
	for _, job := range round {
		if ctx.Err() == nil && !time.Now().Before(job.due) {
			c.cancelAgain(&job)
			appended = append(appended, c.appendAgain(&job)...)
		}
		switch {
		case len(job.ops)+len(job.appends) == 0:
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
	return appended
}

// cancelAgain leaves in the job what must be sent again.
func (c *Counters) cancelAgain(job *retry) {
	if len(job.ops) == 0 {
		return
	}
	c.store.Apply(job.ops)
	job.ops = slices.DeleteFunc(job.ops, func(op store.Op) bool {
		return op.Err == nil && (op.Found || job.checksLeft == 0)
	})
	if allAnswered(job.ops) {
		job.checksLeft--
		job.due = time.Now().Add(lateArrivalPause)
	}
}

// appendAgain dates the rows back to when they were due, so that their attempts have not lapsed before them.
func (c *Counters) appendAgain(job *retry) (appended []store.LogOp) {
	var ops []store.LogOp
	for _, a := range job.appends {
		ops = append(ops, store.LogOp{Key: a.Key, Verb: store.Append, New: store.Log{Rows: a.Rows}, Life: a.Life, IsOwed: true, Delay: time.Since(job.since).Milliseconds()})
	}
	job.appends = nil
	c.store.ApplyLogs(ops)
	c.noteJump(ops)
	for _, op := range ops {
		if op.Err != nil {
			job.appends = append(job.appends, AppendOf(&op))
		} else {
			appended = append(appended, op)
		}
	}
	return appended
}
