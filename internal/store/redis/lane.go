package redis

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/redis/rueidis"
	"github.com/sony/gobreaker/v2"

	"github.com/iplock/iplock/internal/store"
)

const (
	// Up to directCalls go out at once from their callers' own goroutines. Callers beyond them join a batch.
	directCalls = 2
	// maxCalls are in flight to one node at most; all but the direct ones are full batches.
	maxCalls = 32
	// maxQueued batches may wait. Past that a decision is an outage at once.
	maxQueued = 256

	breakerFailures = 3
	breakerPause    = 500 * time.Millisecond
)

var (
	errQueueFull = notSent(errors.New("too many calls are waiting for Redis"))
	errTooLate   = notSent(errors.New("the timeout ran out before Redis could be called"))
	errBreaker   = notSent(errors.New("calls are paused because Redis has stopped answering"))
	// errRushed is a timeout of a call that had little time left, which says nothing about the node.
	errRushed = errors.New("rushed")
)

var timers = sync.Pool{New: func() any { return time.NewTimer(time.Hour) }}

// lane carries the calls to one Redis node. It joins waiting callers into one
// script call, bounds what is in flight, and stops calling a node that is dead.
type lane struct {
	store   *Store
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]

	mu       sync.Mutex
	inFlight int
	queue    []*batch // the last one is still taking ops, unless full
}

func newLane(s *Store) *lane {
	return &lane{store: s, breaker: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     breakerPause,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= breakerFailures },
		IsExcluded:  func(err error) bool { return errors.Is(err, errRushed) },
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if to == gobreaker.StateOpen {
				s.link.troubled.Store(true)
			}
		},
	})}
}

// do runs the ops as one chain and fills in their results by the deadline.
func (l *lane) do(ops []store.Op, stopped bool, deadline time.Time) {
	l.mu.Lock()
	if l.inFlight < directCalls && len(l.queue) == 0 {
		l.inFlight++
		l.mu.Unlock()
		var b batch
		b.add(l.store.prefix, ops, stopped, deadline)
		l.send(&b)
		if next := l.next(); next != nil {
			go l.drain(next)
		}
		b.results(ops, 0)
		return
	}
	b := l.collecting()
	if b == nil {
		l.mu.Unlock()
		fail(ops, errQueueFull)
		return
	}
	offset := b.add(l.store.prefix, ops, stopped, deadline)
	if b.full() && l.inFlight < maxCalls {
		l.inFlight++
		go l.drain(l.pop())
	}
	l.mu.Unlock()

	timeout, _ := timers.Get().(*time.Timer)
	timeout.Reset(time.Until(deadline))
	defer timers.Put(timeout)
	defer timeout.Stop()
	select {
	case <-b.done:
		b.results(ops, offset)
	case <-timeout.C:
		fail(ops, errTimeout)
	}
}

func (l *lane) collecting() *batch {
	if n := len(l.queue); n > 0 && !l.queue[n-1].full() {
		return l.queue[n-1]
	}
	if len(l.queue) >= maxQueued {
		return nil
	}
	b := newSharedBatch()
	l.queue = append(l.queue, b)
	return b
}

func (l *lane) pop() *batch {
	b := l.queue[0]
	l.queue[0] = nil
	l.queue = l.queue[1:]
	return b
}

// next hands a finished call's turn to a waiting batch, or gives the turn up.
func (l *lane) next() *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 {
		l.inFlight--
		return nil
	}
	return l.pop()
}

func (l *lane) drain(b *batch) {
	for ; b != nil; b = l.next() {
		l.send(b)
		close(b.done)
		runtime.Gosched() // the callers that were woken may be back at once, and can share the next call
	}
}

func (l *lane) send(b *batch) {
	client, err := l.store.link.current()
	if err != nil {
		b.err = err
		return
	}
	left := time.Until(b.deadline)
	if left <= 0 {
		b.err = errTooLate
		return
	}
	report, err := l.breaker.Allow()
	if err != nil {
		b.err = errBreaker
		return
	}
	ctx, cancel := context.WithDeadline(context.Background(), b.deadline)
	defer cancel()
	err = b.run(ctx, client, l.store.counters)
	switch {
	case err == nil || answered(err):
		report(nil)
		l.store.link.noteError(err)
	case left < l.store.timeout/2:
		report(errRushed)
	default:
		report(err)
	}
}

// answered reports whether the error is Redis's own reply: quick, so no reason to stop calling.
func answered(err error) bool {
	_, ok := errors.AsType[*rueidis.RedisError](err)
	_, inScript := errors.AsType[scriptError](err)
	return ok || inScript
}

func fail(ops []store.Op, err error) {
	for i := range ops {
		ops[i].Result = store.Result{Err: err}
	}
}
