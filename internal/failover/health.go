package failover

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/store"
)

// A fault is reported at most this often; every one is counted.
const faultReportInterval = time.Second

// An outage is a real one, and no single timeout, once calls have failed for this long.
const realOutage = time.Second

// Health is the node's view of its store. It is no circuit breaker: in an outage each decision still asks the store.
type Health struct {
	store  store.Store
	events *events.Bus
	stats  *events.Stats
	log    *slog.Logger
	now    func() time.Time

	outage        atomic.Pointer[error] // nil while all is well
	began         atomic.Pointer[time.Time]
	isReal        atomic.Bool
	recoveredAt   atomic.Pointer[time.Time] // from the last real outage
	fullAt        atomic.Pointer[time.Time]
	failedLately  atomic.Bool  // since the last check for recovery
	faultReported atomic.Int64 // Unix nanoseconds
}

// Outage returns why the node is degraded, or nil.
func (h *Health) Outage() error {
	if cause := h.outage.Load(); cause != nil {
		return *cause
	}
	return nil
}

// OutageWithin reports whether there is a real outage, or one ended less than that long ago.
func (h *Health) OutageWithin(span time.Duration) bool {
	if h.isReal.Load() {
		return true
	}
	ended := h.recoveredAt.Load()
	return ended != nil && h.now().Sub(*ended) < span
}

// FullWithin reports whether the store has lacked the room for a write less than that long ago.
func (h *Health) FullWithin(span time.Duration) bool {
	at := h.fullAt.Load()
	return at != nil && h.now().Sub(*at) < span
}

// NoteError takes an error of the store, which is the start of an outage, more of one, or a fault.
func (h *Health) NoteError(err error) {
	if errors.Is(err, store.ErrOverloaded) { // the decisions count it, as busy
		return
	}
	h.stats.CountStoreError(err)
	if !errors.Is(err, store.ErrUnavailable) {
		h.reportFault(err)
		return
	}
	if errors.Is(err, store.ErrFull) {
		h.fullAt.Store(new(h.now()))
	}
	h.failedLately.Store(true)
	if h.outage.Load() != nil {
		h.noteStillFailing()
		return
	}
	h.began.Store(new(h.now()))
	isFirst := h.outage.CompareAndSwap(nil, new(err))
	if isFirst {
		h.log.Error("the store is unavailable; deciding by each scene's outage mode", "error", err)
		h.events.Publish(events.Event{Kind: events.Degraded, Time: h.now(), Err: err})
	}
}

func (h *Health) noteStillFailing() {
	if h.now().Sub(*h.began.Load()) >= realOutage {
		h.isReal.Store(true)
	}
}

func (h *Health) reportFault(err error) {
	now := h.now()
	last := h.faultReported.Load()
	if now.Sub(time.Unix(0, last)) < faultReportInterval {
		return
	}
	isFirst := h.faultReported.CompareAndSwap(last, now.UnixNano())
	if isFirst {
		h.log.Error("the store reported a fault; the requests it concerns are refused", "error", err)
		h.events.Publish(events.Event{Kind: events.Error, Time: now, Err: err})
	}
}

// CheckRecovery ends an outage once the whole store answers, and no call has failed since the last check.
func (h *Health) CheckRecovery(ctx context.Context) {
	if h.outage.Load() == nil {
		return
	}
	if err := h.store.Ping(ctx); err != nil {
		if !errors.Is(err, store.ErrOverloaded) {
			h.noteStillFailing()
		}
		return
	}
	failedLately := h.failedLately.Swap(false)
	if failedLately || ctx.Err() != nil {
		return
	}
	if h.isReal.Load() {
		h.recoveredAt.Store(new(h.now()))
	}
	h.outage.Store(nil)
	h.isReal.Store(false)
	h.log.Info("the store is back; counts are shared again")
	h.events.Publish(events.Event{Kind: events.Recovered, Time: h.now()})
}
