package node

import (
	"context"
	"time"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/store"
)

const auditRetryPause = time.Second

// Audit records an operator's action, and returns once the store has it.
func (n *Node) Audit(ctx context.Context, record audit.Record) error {
	record.Time = n.Now()
	record.Node = n.Name
	n.Events.Publish(events.Event{Kind: events.Operator, Action: &record})
	return audit.Append(context.WithoutCancel(ctx), n.Store, store.OperatorStream, record)
}

func (n *Node) auditTo(stream store.Stream) func(context.Context, []events.Event) {
	return func(ctx context.Context, batch []events.Event) { n.writeAudit(ctx, stream, batch) }
}

// writeAudit records events, and waits out an outage to do so. Meanwhile its queue fills, and then drops.
func (n *Node) writeAudit(ctx context.Context, stream store.Stream, batch []events.Event) {
	records := make([]audit.Record, len(batch))
	for i, event := range batch {
		records[i] = event.Record(n.Name)
	}
	for {
		err := audit.Append(context.WithoutCancel(ctx), n.Store, stream, records...)
		if err == nil {
			return
		}
		select {
		case <-ctx.Done():
			n.Stats.DroppedEvents.Add(int64(len(records)))
			return
		case <-time.After(auditRetryPause):
		}
	}
}

// writeBanIndex lists the bans that decisions have met, so that operators can find them.
func (n *Node) writeBanIndex(ctx context.Context, batch []events.Event) {
	byShadow := map[bool][]store.IndexedBan{}
	for _, event := range batch {
		byShadow[event.ShadowBan] = append(byShadow[event.ShadowBan], event.SeenBan)
	}
	for shadow, bans := range byShadow {
		if err := n.Store.IndexBans(context.WithoutCancel(ctx), shadow, bans); err != nil {
			n.Stats.DroppedEvents.Add(int64(len(bans)))
		}
	}
}
