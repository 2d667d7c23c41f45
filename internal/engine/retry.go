package engine

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const (
	retryInterval = 200 * time.Millisecond
	maxRetries    = 20_000
	maxRetryAge   = time.Hour

	// A Take that timed out may reach Redis after its cancel. So a cancel that
	// finds no place is repeated lateArrivalChecks times, lateArrivalPause apart.
	lateArrivalChecks = 3
	lateArrivalPause  = time.Second
)

// retries holds the settles that the store has not confirmed. Without them a stall would ban honest users.
type retries struct {
	mu      sync.Mutex
	queue   []retry
	pending int // queued, or being tried
}

type retry struct {
	ops        []store.Op
	since, due time.Time
	checks     int
}

func failedOps(ops []store.Op) (failed []store.Op) {
	for i := range ops {
		if ops[i].Err != nil {
			failed = append(failed, ops[i])
		}
	}
	return failed
}

// retryLater takes over the slice.
func (e *Engine) retryLater(ops []store.Op, checks int) {
	if len(ops) == 0 {
		return
	}
	for i := range ops {
		ops[i].Key = bytes.Clone(ops[i].Key)
	}
	r := &e.retries
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending >= maxRetries {
		e.stats.DroppedSettles.Add(1)
		return
	}
	r.pending++
	r.queue = append(r.queue, retry{ops: ops, since: time.Now(), checks: checks})
}

func (e *Engine) retry(ctx context.Context) {
	r := &e.retries
	r.mu.Lock()
	round := r.queue
	r.queue = nil
	r.mu.Unlock()

	var kept []retry
	for _, job := range round {
		if ctx.Err() == nil && time.Now().After(job.due) {
			e.resend(&job)
		}
		if len(job.ops) > 0 && time.Since(job.since) > maxRetryAge {
			e.stats.DroppedSettles.Add(1)
		} else if len(job.ops) > 0 {
			kept = append(kept, job)
		}
	}

	r.mu.Lock()
	r.queue = append(kept, r.queue...)
	r.pending = len(r.queue)
	r.mu.Unlock()
}

// resend leaves in the job what must be sent again.
func (e *Engine) resend(job *retry) {
	for i := range job.ops {
		job.ops[i].Delay = time.Since(job.since).Milliseconds()
	}
	e.store.Apply(job.ops)
	e.announceLate(job.ops)
	job.ops = slices.DeleteFunc(job.ops, func(op store.Op) bool { return op.Err == nil && (op.Found || job.checks == 0) })
	if !slices.ContainsFunc(job.ops, func(op store.Op) bool { return op.Err != nil }) {
		job.checks--
		job.due = time.Now().Add(lateArrivalPause)
	}
}

// announceLate reports the bans that retried settles started.
func (e *Engine) announceLate(ops []store.Op) {
	for _, op := range ops {
		if !op.BanStarted {
			continue
		}
		c := e.blankCall(&Request{})
		if r := c.plan.ruleOf(string(op.Key)); r != nil {
			c.req.IP = r.addressIn(op.Key)
			c.push(r, op.Verb, op.Key, op.Limit).Result = op.Result
			c.announceBans()
		}
		c.release()
	}
}
