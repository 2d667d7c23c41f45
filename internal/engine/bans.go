package engine

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/iplock/iplock/internal/audit"
	"github.com/iplock/iplock/internal/entries"
	"github.com/iplock/iplock/internal/store"
)

const (
	// A running ban that a node keeps meeting is put into the index again this often, which repairs the index.
	reindexInterval = 30 * time.Second
	maxSeen         = 50_000
	auditRetryPause = time.Second
)

// announceBans reports the bans that the ops started, indexes those that they met, and spreads the site-wide ones.
func (c *call) announceBans() {
	for i := range c.ops {
		op, r := &c.ops[i], c.charges[i].rule
		if op.Status != store.Banned && !op.BanStarted {
			continue
		}
		if c.shared && op.Status == store.Banned && c.charges[i].failed == nil {
			c.indexBan(op)
		}
		// An old ban is spread too, since the answer that started it may have been lost.
		// The stand-in's copy of one is not: an operator may have lifted it since.
		current := op.Status == store.Banned && (op.BanStarted || c.charges[i].failed == nil)
		everywhere := r.siteWide && !r.Shadow && current && !c.plan.protects(c.req.IP)
		if !everywhere && !op.BanStarted {
			continue
		}
		now := c.now()
		who, until := r.describe(op.Key), now.Add(time.Duration(op.Wait)*time.Millisecond)
		if everywhere {
			c.spread(entries.Entry{Effect: entries.SiteBan, Subject: who, Scene: r.scene.name, Rule: r.name, Created: now, Expires: until})
		}
		if !op.BanStarted {
			continue
		}
		kind, tally := EventBan, &r.stats.Bans
		if r.Shadow {
			kind, tally = EventWouldBan, &r.stats.WouldBans
		}
		tally.Add(1)
		c.emit(Event{
			Kind: kind, Time: now, Scene: r.scene.name, Rule: r.name, Subject: who, IP: c.req.IP, Agent: c.agentDigest(),
			Count: int(op.Capacity), Level: int(op.Level), Until: until, SiteWide: everywhere,
		})
	}
}

// spread leaves a longer ban by another rule in place.
func (c *call) spread(ban entries.Entry) {
	if ban.Outlasts(c.entries.Get(ban.Key())) && !c.entries.Publish(ban) {
		c.stats.DroppedEntries.Add(1)
	}
}

// firstSight reports whether the node has not lately met this key with this mark.
func (c *call) firstSight(key []byte, mark int64) bool {
	return c.seen.Put(maphash.Bytes(c.seed, key)+uint64(mark), struct{}{})
}

func (c *call) indexBan(op *store.Op) {
	if c.firstSight(op.Key, c.now().Truncate(reindexInterval).Unix()) || op.BanStarted {
		c.emit(Event{Kind: eventBanSeen, shadow: op.ShadowBan, seen: store.IndexedBan{Key: string(op.Key), Left: time.Duration(op.Wait) * time.Millisecond}})
	}
}

// noteFreed counts the bans that a successful login followed, as a sign that they hit the owner.
func (c *call) noteFreed() {
	for i := range c.ops {
		if op := &c.ops[i]; op.Verb == store.Succeed && op.Found && op.JustFreed && !op.ShadowBan && c.firstSight(op.Key, op.Level) {
			c.charges[i].rule.stats.BansThenLogin.Add(1)
		}
	}
}

func (e *Engine) writeIndex(ctx context.Context, events []Event) {
	bans := map[bool][]store.IndexedBan{}
	for _, event := range events {
		bans[event.shadow] = append(bans[event.shadow], event.seen)
	}
	for shadow, list := range bans {
		if e.store.IndexBans(context.WithoutCancel(ctx), shadow, list) != nil {
			e.stats.DroppedEvents.Add(int64(len(list)))
		}
	}
}

// writeAudit waits out an outage. Meanwhile the hook's queue fills, and then drops.
func (e *Engine) writeAudit(ctx context.Context, events []Event) {
	records := make([]audit.Record, len(events))
	for i, event := range events {
		records[i] = e.Record(event)
	}
	for audit.Append(context.WithoutCancel(ctx), e.store, store.BanStream, records...) != nil {
		select {
		case <-ctx.Done():
			e.stats.DroppedEvents.Add(int64(len(records)))
			return
		case <-time.After(auditRetryPause):
		}
	}
}

// Audit records an operator's action, and returns once the store has it.
func (e *Engine) Audit(ctx context.Context, record audit.Record) error {
	record.Time, record.Node = e.now(), e.name
	e.emit(Event{Kind: EventOperator, action: &record})
	return audit.Append(context.WithoutCancel(ctx), e.store, store.OperatorStream, record)
}
