package memory

import (
	"context"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// A process never forgets part of its history, so there is only one epoch.
const epoch = "memory"

// expirySample is how many records each write checks for having expired.
const expirySample = 8

type records struct {
	mu     sync.Mutex
	now    func() int64
	tables map[store.Table]*table
}

type table struct {
	rows     map[string]row
	log      []string // the keys of the latest changes
	revision int64
}

type row struct {
	value             string
	revision, expires int64
}

func (r *records) table(name store.Table) *table {
	if r.tables[name] == nil {
		r.tables[name] = &table{rows: map[string]row{}}
	}
	return r.tables[name]
}

func (t *table) item(key string, now int64) store.Item {
	stored, ok := t.rows[key]
	if !ok || stored.expires != 0 && stored.expires <= now {
		delete(t.rows, key)
		return store.Item{Key: key}
	}
	item := store.Item{Key: key, Value: stored.value, Revision: stored.revision}
	if stored.expires != 0 {
		item.TTL = time.Duration(stored.expires-now) * time.Millisecond
	}
	return item
}

// Swap implements [store.Records].
func (r *records) Swap(_ context.Context, name store.Table, item store.Item) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t, now := r.table(name), r.now()
	if item.Revision != store.AnyRevision && item.Revision != t.item(item.Key, now).Revision {
		return 0, store.ErrConflict
	}
	t.dropExpired(now)
	t.revision++
	t.log = append(t.log[max(0, len(t.log)+1-store.ChangeLogLength):], item.Key)
	if item.Value == "" {
		delete(t.rows, item.Key)
		return t.revision, nil
	}
	stored := row{value: item.Value, revision: t.revision}
	if item.TTL > 0 {
		stored.expires = now + max(1, item.TTL.Milliseconds())
	}
	t.rows[item.Key] = stored
	return t.revision, nil
}

// SwapAll implements [store.Records].
func (r *records) SwapAll(ctx context.Context, name store.Table, items []store.Item) error {
	return store.SwapEach(ctx, r, name, items)
}

func (t *table) dropExpired(now int64) {
	seen := 0
	for key := range t.rows {
		t.item(key, now)
		if seen++; seen == expirySample {
			return
		}
	}
}

// Changes implements [store.Records].
func (r *records) Changes(_ context.Context, name store.Table, since store.Cursor) (store.Changes, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t, now := r.table(name), r.now()
	changes := store.Changes{Next: store.Cursor{Epoch: epoch, Revision: t.revision}}
	if behind := int(t.revision - since.Revision); since.Epoch == epoch && behind <= len(t.log) {
		for _, key := range t.log[len(t.log)-behind:] {
			changes.Items = append(changes.Items, t.item(key, now))
		}
		return changes, nil
	}
	changes.Snapshot = true
	for key := range t.rows {
		if item := t.item(key, now); item.Value != "" {
			changes.Items = append(changes.Items, item)
		}
	}
	return changes, nil
}
