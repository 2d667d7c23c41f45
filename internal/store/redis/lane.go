package redis

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/rueidis"
	"github.com/sony/gobreaker/v2"

	"github.com/iplock/iplock/internal/store"
)

const (
	// A lane's turns are the calls that may be in flight without being full; more callers join a batch. With three, Redis has work
	// while the node reads one answer and gathers the next call. On a Cluster the other primaries fill that time.
	turnsAlone     = 3
	turnsInCluster = 2
	// maxCalls are in flight to one node at most; all beyond its turns are full batches.
	maxCalls = 32
	// maxQueued is how many batches may wait. Past that a decision fails at once.
	maxQueued = 256

	breakerFailures = 3
	breakerPause    = 500 * time.Millisecond
)

var (
	errQueueFull  = notSent(errors.New("too many calls are waiting for Redis"))
	errShedUnsent = notSent(store.ErrOverloaded)
	errTooLate    = notSent(errors.New("the timeout ran out before Redis could be called"))
	errBreaker    = notSent(errors.New("calls are paused because Redis has stopped answering"))
	// errRushed is a timeout of a call that had little time left, which says nothing about the node.
	errRushed = errors.New("rushed")
)

// lane carries the calls to one Redis node. It joins waiting callers into one
// script call, bounds what is in flight, and stops calling a node that is dead.
type lane struct {
	store   *Store
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	crowd   crowding
	turns   int

	mu            sync.Mutex
	callsInFlight int
	opsInFlight   int
	queue         []*batch // the last one is still taking ops, unless full
}

func newLane(s *Store, turns int) *lane {
	return &lane{store: s, turns: turns, crowd: crowding{timeout: s.timeout, started: time.Now()}, breaker: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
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

// work is what one caller has for a lane: a chain of ops on counters, or ops on logs.
type work struct {
	ops      []store.Op
	onlyRead bool // ops is a single op, and an earlier one has stopped its chain
	logs     []store.LogOp
}

func (w work) size() int { return len(w.ops) + len(w.logs) }

func (w work) fail(err error) {
	for i := range w.ops {
		w.ops[i].Result = store.Result{Err: err}
	}
	for i := range w.logs {
		w.logs[i].LogResult = store.LogResult{Err: err}
	}
}

// do runs the work and fills in its results by the deadline.
func (l *lane) do(w work, deadline time.Time) {
	l.mu.Lock()
	if len(l.queue) > 0 || !l.hasTurnFor(w.size()) {
		b, offset := l.join(w, deadline)
		l.mu.Unlock()
		l.finish(w, b, offset, deadline)
		return
	}
	l.takeTurn(w.size())
	l.mu.Unlock()
	var b batch
	b.add(l.store, w, deadline)
	l.send(&b)
	if next := l.next(&b); next != nil {
		go l.drain(next)
	}
	b.results(w, 0)
}

// join needs the lock. It puts the work into a shared batch, which is nil if the queue is full.
func (l *lane) join(w work, deadline time.Time) (b *batch, offset int) {
	b = l.collecting(deadline)
	if b == nil {
		return nil, 0
	}
	offset = b.add(l.store, w, deadline)
	if ready := l.popReady(); ready != nil {
		go l.drain(ready)
	}
	return b, offset
}

// finish fills in the results of work that has joined a batch.
func (l *lane) finish(w work, b *batch, offset int, deadline time.Time) {
	var err error
	switch {
	case b != nil:
		err = l.await(b, deadline)
	case l.crowd.explainsLateness():
		err = errShedUnsent
	default:
		err = errQueueFull
	}
	if err != nil {
		w.fail(err)
		return
	}
	b.results(w, offset)
}

// await waits past the deadline only while the delay is the node's own.
func (l *lane) await(b *batch, deadline time.Time) error {
	for until := deadline; !b.arrival.waitUntil(until); until = time.Now().Add(l.store.timeout) {
		late := !l.crowd.explainsLateness()
		switch {
		case b.arrival.hasCome(): // with the deadline, or since
			return nil
		case late:
			return errTimeout
		case time.Since(deadline) > 2*l.crowd.patience(): // one patience to be sent, and one to be answered
			return errShed
		}
	}
	return nil
}

func (l *lane) collecting(deadline time.Time) *batch {
	if n := len(l.queue); n > 0 && !l.queue[n-1].full() {
		return l.queue[n-1]
	}
	if len(l.queue) >= maxQueued {
		return nil
	}
	b := newSharedBatch(deadline)
	b.expected = min(l.opsInFlight, fullWeight)
	l.queue = append(l.queue, b)
	return b
}

// hasTurnFor reports whether a call may go out now. A small one waits behind large ones: under load more ops soon come to share its cost.
func (l *lane) hasTurnFor(ops int) bool {
	return l.callsInFlight < l.turns && l.turns*ops >= l.opsInFlight
}

func (l *lane) takeTurn(ops int) {
	l.callsInFlight++
	l.opsInFlight += ops
}

// popReady gives the first waiting batch a turn, or returns nil if it has to wait.
func (l *lane) popReady() *batch {
	if len(l.queue) == 0 {
		return nil
	}
	b := l.queue[0]
	isReady := l.hasTurnFor(b.size()) || b.full() && l.callsInFlight < maxCalls
	if !isReady {
		return nil
	}
	l.queue[0] = nil
	l.queue = l.queue[1:]
	l.takeTurn(b.size())
	return b
}

// next hands a finished call's turn to a waiting batch, or gives the turn up.
func (l *lane) next(finished *batch) *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.callsInFlight--
	l.opsInFlight -= finished.size()
	return l.popReady()
}

func (l *lane) drain(b *batch) {
	for ; b != nil; b = l.next(b) {
		l.send(b)
		b.arrival.announce()
		l.crowd.yield() // the callers that were woken may be back at once, and can share the next call
	}
}

func (l *lane) send(b *batch) {
	client, err := l.store.link.current()
	if err != nil {
		b.err = err
		return
	}
	deadline, patient, err := l.deadlineOf(b)
	if err != nil {
		b.err = err
		return
	}
	report, err := l.breaker.Allow()
	if err != nil {
		b.err = errBreaker
		return
	}
	rushed := time.Until(deadline) < l.store.timeout/2
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	err = b.run(ctx, l.store.link.routeOf(l, client), l.store)
	switch {
	case err == nil || answered(err):
		report(nil)
		l.crowd.failing.Store(false)
		l.store.link.noteError(err)
	case !patient && !time.Now().Before(deadline) && l.crowd.explainsLateness():
		report(errRushed)
		b.err = errShed
	case rushed:
		report(errRushed)
	default:
		report(err)
		l.crowd.failing.Store(true)
	}
}

// deadlineOf gives a call longer if the node is crowded, since it may then be slow to read the answer.
func (l *lane) deadlineOf(b *batch) (deadline time.Time, patient bool, err error) {
	now := time.Now()
	if !b.queued.IsZero() {
		l.crowd.noteWait(now.Sub(b.queued))
	}
	overdue := now.Sub(b.deadline)
	switch crowded := l.crowd.isCrowded(); {
	case crowded && overdue > l.crowd.patience():
		return now, false, errShedUnsent
	case crowded:
		return now.Add(l.crowd.patience()), true, nil
	case overdue >= 0:
		return now, false, errTooLate
	}
	return b.deadline, false, nil
}

// answered reports whether the error is Redis's own reply: quick, so no reason to stop calling.
func answered(err error) bool {
	_, ok := errors.AsType[*rueidis.RedisError](err)
	_, inScript := errors.AsType[scriptError](err)
	return ok || inScript
}
