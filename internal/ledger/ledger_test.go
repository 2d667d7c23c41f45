package ledger_test

import (
	"fmt"
	"log/slog"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/storetest"
	"github.com/iplock/iplock/policy"
)

// rig is a node with the built-in policy over a scripted store.
type rig struct {
	*engine.Engine
	t      *testing.T
	shared *storetest.Scripted
	bans   *int
}

func newRig(t *testing.T, shared *storetest.Scripted) rig {
	core, err := node.NewCore(policy.Default(), node.Config{Shared: shared, Logger: slog.New(slog.DiscardHandler)})
	expect.NoError(t, err)
	r := rig{core.Engine, t, shared, new(int)}
	core.Events.Subscribe(func(events.Event) { *r.bans++ }, events.Ban)
	return r
}

func onFakeClock(t *testing.T, test func(*testing.T, rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, storetest.NewScripted())) })
}

func (r rig) begin(account, password string) (decision.Decision, *engine.Ticket) {
	d, ticket, err := r.Begin(r.t.Context(), "login", &decision.Request{IP: netip.MustParseAddr("203.0.113.7"), Account: account, PasswordFingerprint: password})
	expect.NoError(r.t, err)
	return d, ticket
}

func (r rig) settle(ticket *engine.Ticket, outcome decision.Outcome) decision.Decision {
	d, err := r.Settle(ticket, outcome)
	expect.NoError(r.t, err)
	return d
}

func (r rig) fail(times int, account string) {
	for range times {
		_, ticket := r.begin(account, "")
		r.settle(ticket, decision.Failure)
	}
}

// stored returns the size of every log.
func (r rig) stored() map[string]int {
	sizes := map[string]int{}
	expect.NoError(r.t, r.shared.ScanLogs(r.t.Context(), "", func(keys []string) error {
		for _, key := range keys {
			ops := []store.LogOp{{Key: key}}
			r.shared.Store.ApplyLogs(ops)
			sizes[key] = len(ops[0].Past) + len(ops[0].Rows)
		}
		return nil
	}))
	return sizes
}

func TestBeginAndSettleEachWaitOnce(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		for i, outcome := range []decision.Outcome{decision.Success, decision.Success, decision.Failure} {
			before := r.shared.Calls
			_, ticket := r.begin("ann", fmt.Sprint(i))
			expect.Equal(t, "calls of Begin", r.shared.Calls-before, 1)
			r.settle(ticket, outcome)
			expect.Equal(t, "calls of both, for a "+string(outcome), r.shared.Calls-before, 2)
		}
	})
}

func TestARefusedFloodLeavesNothing(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.fail(5, "ann")
		r.fail(5, "bob")
		flood := func(first int) {
			for i := range 500 {
				d, _ := r.begin(fmt.Sprint("junk", first+i), fmt.Sprint(i))
				expect.Equal(t, "the rule", d.Rule, "ip")
				time.Sleep(10 * time.Millisecond)
			}
		}
		flood(0)
		before := r.stored()
		flood(500)
		expect.Equal(t, "records", len(before), 4)
		expect.Equal(t, "their sizes", fmt.Sprint(r.stored()), fmt.Sprint(before))
	})
}

func TestARetriedSettleAnnouncesItsBanOnce(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.fail(4, "ann")
		_, ticket := r.begin("ann", "")
		r.shared.Err = storetest.ErrTimeout
		r.settle(ticket, decision.Failure)
		r.Ledger.Retry(t.Context())
		expect.Equal(t, "bans in the outage", *r.bans, 0)
		r.shared.Err = nil
		r.shared.DeliverFirstHeld()
		r.Ledger.Retry(t.Context())
		r.begin("ann", "")
		expect.Equal(t, "bans after it", *r.bans, 1)
	})
}

func TestASettleThatAnOutageHeldUpIsNotLate(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		_, ticket := r.begin("ann", "")
		r.shared.Err = storetest.ErrDown
		r.settle(ticket, decision.Cancel)
		time.Sleep(time.Minute)
		r.shared.Err = nil
		r.Ledger.Retry(t.Context())
		d, _ := r.begin("ann", "")
		expect.Equal(t, "left beside this try", d.Remaining, 4)
	})
}

func TestABeginThatArrivesAfterItsCancelIsNoFailure(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.shared.Err = storetest.ErrTimeout
		r.begin("ann", "")
		r.shared.Err = nil
		r.Ledger.Retry(t.Context())
		r.shared.DeliverFirstHeld()
		time.Sleep(time.Minute)
		d, _ := r.begin("ann", "")
		expect.Equal(t, "left beside this try", d.Remaining, 4)
	})
}

func TestAnotherNodesOutageAttemptIsCountedHereOnce(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		other := newRig(t, r.shared)
		r.shared.Err = storetest.ErrDown
		_, ticket := other.begin("ann", "")
		r.settle(ticket, decision.Failure)
		time.Sleep(2 * time.Minute)
		r.settle(ticket, decision.Failure)
		d, _ := r.begin("ann", "")
		expect.Equal(t, "left of twice the limit, beside this try", d.Remaining, 8)
	})
}

func TestGuessesThatAreSettledElsewhereFreeTheirRoom(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		other := newRig(t, r.shared)
		for i := range 30 {
			d, ticket := r.begin(fmt.Sprint("pupil", i), "the first password")
			if !d.Allowed() {
				t.Fatalf("pupil %d got %+v", i, d)
			}
			other.settle(ticket, decision.Success)
		}
	})
}

func TestAbandonedAttemptsDoNotPileUp(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		for range 200 {
			r.begin("ann", "")
			time.Sleep(12 * time.Hour)
		}
		if size := r.stored()["login:account:ann"]; size > 2000 {
			t.Errorf("the record has %d bytes", size)
		}
	})
}
