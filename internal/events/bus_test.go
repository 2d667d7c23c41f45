package events_test

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/expect"
)

var quiet = slog.New(slog.DiscardHandler)

func TestAStuckSubscriberLosesItsOwnEventsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stats := new(events.Stats)
		bus := events.NewBus(quiet, stats)
		unstick := make(chan struct{})
		heard := 0
		bus.Subscribe(func(events.Event) { <-unstick }, events.Ban)
		bus.Subscribe(func(events.Event) { heard++; panic("and one that panics goes on") }, events.Ban)
		for range 5000 {
			bus.Publish(events.Event{Kind: events.Ban})
			bus.Publish(events.Event{Kind: events.Settled})
			synctest.Wait()
		}
		expect.Equal(t, "heard", heard, 5000)
		expect.Equal(t, "dropped", stats.DroppedEvents.Load(), 5000-4096-1)

		start := time.Now()
		bus.Close(time.Second)
		expect.Equal(t, "the wait for the stuck one", time.Since(start), time.Second)
		close(unstick)
	})
}

func TestALateSubscriberHearsOfAnOutageOnlyWhileItLasts(t *testing.T) {
	bus := events.NewInlineBus(quiet, new(events.Stats))
	heard := 0
	bus.Publish(events.Event{Kind: events.Degraded})
	bus.Subscribe(func(events.Event) { heard++ }, events.Degraded)
	bus.Publish(events.Event{Kind: events.Recovered})
	bus.Subscribe(func(events.Event) { heard++ }, events.Degraded)
	expect.Equal(t, "heard", heard, 1)
}

func TestTotalsCountAChallengeAsRefusedAndShadowAsAllowed(t *testing.T) {
	stats := new(events.Stats)
	tally := stats.Tally(decision.RuleID{Scene: "api"})
	tally.CountDecision(0, decision.Allow, decision.NoReason)
	tally.CountDecision(events.Stripes-1, decision.Allow, decision.NoReason)
	tally.CountDecision(0, decision.Allow, decision.Limit)
	tally.CountDecision(0, decision.Challenge, decision.Limit)
	allowed, refused := stats.Totals()
	expect.Equal(t, "totals", [2]int64{allowed, refused}, [2]int64{3, 1})
}
