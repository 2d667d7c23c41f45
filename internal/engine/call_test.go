package engine

import (
	"log/slog"
	"testing"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
)

// An op with a place cannot take Redis's fast path.
func TestAPooledCallKeepsNoPlace(t *testing.T) {
	plans := plan.NewLoader(slog.Default(), new(events.Stats))
	expect.NoError(t, plans.Load(policy.Default()))
	e := &Engine{Parts: Parts{Plans: plans}}
	for range 20 { // the pool may drop a call
		c := e.uncheckedCall(&decision.Request{}, policy.Requests)
		expect.Equal(t, "place", c.place, 0)
		c.place = 7
		c.release()
	}
}
