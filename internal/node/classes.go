package node

import (
	"context"
	"slices"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/state/exits"
	"github.com/iplock/iplock/internal/store"
)

// loginsAtOnce are sent to the store in one call.
const loginsAtOnce = 4

// classifyExits counts logins by address, and says which addresses many people share.
func (c *Core) classifyExits(_ context.Context, batch []events.Event) {
	settings := c.Plan().Source.SharedExits.WithDefaults()
	for some := range slices.Chunk(batch, loginsAtOnce) {
		var ops []store.Op
		var ends []int // of each login's ops
		for _, event := range some {
			ops = append(ops, exits.Ops(settings, event.Login)...)
			ends = append(ends, len(ops))
		}
		c.Store.Apply(ops)
		start := 0
		for i, end := range ends {
			if class := exits.Judge(settings, ops[start:end]); class.Effect != "" {
				c.PublishClass(entries.Entry{Effect: class.Effect, Subject: some[i].Login.Address, Note: class.Evidence}, class.For)
			}
			start = end
		}
	}
}
