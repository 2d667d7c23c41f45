package ledger

import (
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/store"
)

// fullFor is how long the node's own records are heeded after Redis has last been full. Few windows are longer.
const fullFor = 24 * time.Hour

// keepEvicted takes a record that a store in the process is about to drop.
func (l *Ledger) keepEvicted(key string, log store.Log, now int64) {
	kind := l.plans.Current().KindOfKey(key)
	if kind == nil {
		return
	}
	var record attempt.Record
	record.Read(&kind.Kind, store.LogResult{Log: store.Log{Rows: log.Rows}, Now: now}, l.counters.Fallback() != nil)
	record.Evict(l.evicted, key)
}

// lookElsewhere tells a page that has been read of what a full store has kept out of it.
func (l *Ledger) lookElsewhere(p *page) {
	wasFull := l.counters.FullWithin(fullFor)
	isInProcess := p.state.Local || l.counters.Fallback() == nil
	if (isInProcess || wasFull) && !l.evicted.IsEmpty(p.record.Now()) {
		p.record.Elsewhere = attempt.Elsewhere{Evicted: l.evicted, Key: p.key}
	}
	// Only accounts get a twin: an address's failures are weighed against its logins, which two records would split.
	if !wasFull || !p.kind.ByAccount || !p.kind.Scene.CountsLocally() {
		return
	}
	other := p.refusedWrite
	if !p.state.Local {
		ops := []store.LogOp{{Key: p.key}}
		l.run(true, ops)
		other = ops[0].LogResult
	}
	if other.Now == 0 {
		return
	}
	twin := new(attempt.Record)
	twin.Read(&p.kind.Kind, other, !p.state.Local)
	p.record.Elsewhere.Twin = twin

	stored, local := p.record, twin
	if p.state.Local {
		stored, local = local, stored
	}
	if local.FollowClearings(stored) {
		_ = l.rewrite(nil, true, []Edit{{p.kind, p.subject(), func(r *attempt.Record) { r.FollowClearings(stored) }}}) // a store in the process cannot fail
	}
}
