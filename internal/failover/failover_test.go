package failover_test

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/storetest"
)

var login = store.Rule{Form: store.Fixed, Window: 900_000, Ban: []int64{1_800_000}, Timeout: 30_000, Holds: true, LocalFallback: true}

const limit = 2

// rig is one node's counters over a scripted store.
type rig struct {
	*failover.Counters
	shared *storetest.Scripted
	heard  *[]events.Kind
}

func newRig() rig {
	log, stats := slog.New(slog.DiscardHandler), new(events.Stats)
	bus := events.NewInlineBus(log, stats)
	r := rig{shared: storetest.NewScripted(), heard: new([]events.Kind)}
	bus.Subscribe(func(e events.Event) { *r.heard = append(*r.heard, e.Kind) }, events.Notable...)
	r.Counters = failover.New(failover.Config{Store: r.shared, Shared: true, Events: bus, Stats: stats, Log: log, Now: time.Now})
	return r
}

func onFakeClock(t *testing.T, test func(*testing.T, rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig()) })
}

func opsOf(verb store.Verb, attempt uint64) []store.Op {
	return []store.Op{{Rule: &login, Key: []byte("ann"), Verb: verb, Limit: limit, Capacity: limit, Cost: 1, Place: attempt}}
}

func (r rig) apply(verb store.Verb, attempt uint64) store.Op {
	ops := opsOf(verb, attempt)
	r.Apply(ops)
	if verb == store.Reserve {
		r.CancelUnused(ops, ops[0].Status != store.OK)
	}
	return ops[0]
}

// stored is what the shared store holds, whatever the script says.
func (r rig) stored() store.Result {
	ops := opsOf(store.Inspect, 0)
	r.shared.Store.Apply(ops)
	return ops[0].Result
}

func (r rig) ban() {
	for range limit {
		r.apply(store.Record, 0)
	}
}

func TestABannedFloodIsAnsweredFromMemoryForASecond(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.ban()
		first := r.apply(store.Hit, 0)
		calls := r.shared.Calls
		time.Sleep(900 * time.Millisecond)
		repeated := r.apply(store.Hit, 0)
		expect.Equal(t, "calls", r.shared.Calls, calls)
		expect.Equal(t, "wait", repeated.Wait, first.Wait-900)
		time.Sleep(100 * time.Millisecond)
		expect.Equal(t, "repeated after a second", r.apply(store.Hit, 0).Repeated, false)
	})
}

func TestARefusalFromBeforeAnUnbanIsNotKept(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.ban()
		r.shared.BeforeAnswer = func() {
			r.shared.BeforeAnswer = nil
			expect.NoError(t, r.Clear(opsOf(store.Clear, 0)))
		}
		expect.Equal(t, "the answer that was on its way", r.apply(store.Hit, 0).Status, store.Banned)
		expect.Equal(t, "the next", r.apply(store.Hit, 0).Status, store.OK)
	})
}

func TestAReservationThatArrivesAfterItsCancelIsStillCancelled(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.shared.Err = storetest.ErrTimeout
		r.apply(store.Reserve, 1)
		r.shared.Err = nil
		r.Retry(t.Context())
		r.shared.DeliverFirstHeld()
		expect.Equal(t, "in flight", r.stored().InFlight, 1)
		time.Sleep(time.Second)
		r.Retry(t.Context())
		expect.Equal(t, "in flight a second later", r.stored().InFlight, 0)
	})
}

func TestTheFallbackCountsUnderTwiceTheLimitAndLeavesTheOpAsItWas(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.shared.Err = storetest.ErrDown
		for i := range 2*limit + 1 {
			op := r.apply(store.Hit, 0)
			expect.Equal(t, "admitted", op.Status == store.OK, i < 2*limit)
			expect.Equal(t, "flags", op.Degraded && op.Local && op.Err == nil, true)
			expect.Equal(t, "input", op.Verb == store.Hit && op.Limit == limit && op.Capacity == limit, true)
		}
	})
}

func TestAKnownBanHoldsThroughAnOutage(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.ban()
		r.shared.Err = storetest.ErrDown
		time.Sleep(time.Minute)
		expect.Equal(t, "status", r.apply(store.Hit, 0).Status, store.Banned)
	})
}

func TestAnOutageEndsAfterAQuietRoundAndAFaultIsNone(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.shared.Err = errors.New("the script failed")
		expect.Equal(t, "a fault", r.apply(store.Hit, 0).Err, r.shared.Err)
		r.shared.Err = storetest.ErrDown
		r.apply(store.Hit, 0)
		r.apply(store.Hit, 0)
		r.shared.Err = nil
		r.CheckRecovery(t.Context())
		expect.Equal(t, "still degraded", r.Outage() != nil, true)
		r.CheckRecovery(t.Context())
		expect.Equal(t, "events", fmt.Sprint(*r.heard), "[error degraded recovered]")
	})
}

func TestOutagesAddUp(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		admitted := 0
		for range 8 {
			r.shared.Err = storetest.ErrTimeout
			for range 10 {
				if r.apply(store.Hit, 0).Status == store.OK {
					admitted++
				}
			}
			r.shared.Err = nil
			r.CheckRecovery(t.Context())
			r.CheckRecovery(t.Context())
			expect.NoError(t, r.Outage())
			r.apply(store.Read, 0)
		}
		expect.Equal(t, "admitted in all outages", admitted, 2*limit)
	})
}

func TestOneTimeoutIsNoRealOutage(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		for lasts, isReal := range []bool{false, true} {
			r.shared.Err = storetest.ErrTimeout
			r.apply(store.Read, 0)
			time.Sleep(time.Duration(lasts) * time.Second)
			r.apply(store.Read, 0)
			r.shared.Err = nil
			r.CheckRecovery(t.Context())
			r.CheckRecovery(t.Context())
			expect.Equal(t, "a real outage lately", r.OutageWithin(time.Minute), isReal)
		}
	})
}

func TestOverloadRefusesAndCountsNothingLocally(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.shared.Err = fmt.Errorf("%w: %w", store.ErrUnavailable, store.ErrOverloaded)
		expect.Equal(t, "result", r.apply(store.Hit, 0).Result, store.Result{Status: store.Busy, Shed: true, InDoubt: true})
		expect.NoError(t, r.Outage())
	})
}
