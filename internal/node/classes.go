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
			c.publishClass(some[i].Login.Address, exits.Judge(settings, ops[start:end]))
			start = end
		}
	}
}

// publishClass leaves an operator's word alone, and renews a class only once a tenth of it has run out.
func (c *Core) publishClass(address string, class exits.Class) {
	if class.Effect == "" {
		return
	}
	now := c.Now()
	entry := entries.Entry{Effect: class.Effect, Subject: address, Note: class.Evidence, Created: now, Expires: now.Add(class.For)}
	if old := c.Entries.Get(entry.Key()); old != nil {
		stillFresh := entry.Expires.Sub(old.Expires) < class.For/10
		if old.Operator != "" || stillFresh {
			return
		}
	}
	published := c.Entries.Publish(entry)
	if !published {
		c.Stats.DroppedEntries.Add(1)
	}
}
