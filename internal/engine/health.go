package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// A fault is reported at most this often; every one is counted.
const faultReportInterval = time.Second

// health is the node's view of the shared store. It informs people: each decision asks the store for itself.
type health struct {
	outage        atomic.Pointer[error] // nil while all is well
	recovered     atomic.Pointer[time.Time]
	failedLately  atomic.Bool
	faultReported atomic.Int64
	sawBan        atomic.Bool
}

// Outage returns why the node is degraded, or nil.
func (e *Engine) Outage() error {
	if cause := e.health.outage.Load(); cause != nil {
		return *cause
	}
	return nil
}

func (e *Engine) noteStoreError(err error) {
	e.stats.noteStoreError(err)
	if !errors.Is(err, store.ErrUnavailable) {
		e.noteFault(err)
		return
	}
	e.health.failedLately.Store(true)
	if e.health.outage.Load() == nil && e.health.outage.CompareAndSwap(nil, new(err)) {
		e.log.Error("the store is unavailable; deciding by each scene's outage mode", "error", err)
		e.emit(Event{Kind: EventDegraded, Time: e.now(), Err: err})
	}
}

func (e *Engine) noteFault(err error) {
	now, last := e.now(), e.health.faultReported.Load()
	if now.Sub(time.Unix(0, last)) >= faultReportInterval && e.health.faultReported.CompareAndSwap(last, now.UnixNano()) {
		e.log.Error("the store reported a fault; the requests it concerns are refused", "error", err)
		e.emit(Event{Kind: EventError, Time: now, Err: err})
	}
}

// checkRecovery ends an outage once the whole store answers and a round has passed without an error.
func (e *Engine) checkRecovery(ctx context.Context) {
	if e.health.outage.Load() == nil {
		return
	}
	if err := e.store.Ping(ctx); err != nil || e.health.failedLately.Swap(false) || ctx.Err() != nil {
		return
	}
	e.health.recovered.Store(new(e.now()))
	e.health.outage.Store(nil)
	e.log.Info("the store is back; counts are shared again")
	e.emit(Event{Kind: EventRecovered, Time: e.now()})
}
