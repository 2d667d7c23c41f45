// Package mirror keeps a copy of a store's table in a node's memory. It follows
// other nodes' changes, and writes back what the store has lost.
package mirror

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/store"
)

// Value is a pointer to what a table holds, as JSON.
type Value[T any] interface {
	*T
	// Key names the value: a later one with the same key replaces it.
	Key() string
	// Expiry points at when the value ends; the zero time is never.
	// In the store it is the record's TTL, so that clocks need not agree.
	Expiry() *time.Time
}

// Precious is a value that may be a person's work. If so, it is sent to the store before automatic ones, and kept in a [Copy].
type Precious interface{ IsPrecious() bool }

// maxReplaced replaced or deleted records are remembered, to recognise one that a rolled-back store has again.
const maxReplaced = 100_000

// Mirror is safe for concurrent use. Its values must not be changed.
type Mirror[T any, V Value[T]] struct {
	records store.Records
	table   store.Table
	now     func() time.Time
	changed func(old, fresh V)

	// RWMutex guards the values, and whatever the owner derives from them in changed.
	sync.RWMutex
	values map[string]V
	unsent map[string]int64 // values and deletions that the store lacks, with the revision to write them at
	// edits counts the changes of precious values.
	edits int64
	// changes counts those of any value.
	changes int64

	syncing    sync.Mutex // keeps a write from being undone by changes read before it
	cursor     store.Cursor
	swept      time.Time
	wasEmptied atomic.Bool
	// stored has a hash of each key's record as it was last read, and replaced those of the records before.
	stored   map[string]uint64
	replaced *recent.Map[uint64, struct{}]
	// lastReplaced are the latest of those, for a [Copy].
	lastReplaced []uint64
	// adopted is where the table stood when a Copy was made. It is nil after the first read.
	adopted *store.Cursor
}

// New returns an empty mirror, which Sync fills. It calls changed under its lock; either value may be nil.
func New[T any, V Value[T]](records store.Records, table store.Table, now func() time.Time, changed func(old, fresh V)) *Mirror[T, V] {
	return &Mirror[T, V]{
		records: records, table: table, now: now, changed: changed, values: map[string]V{}, unsent: map[string]int64{},
		stored: map[string]uint64{}, replaced: recent.New[uint64, struct{}](maxReplaced),
	}
}

// Live reports whether the value exists and has not ended.
func Live[T any, V Value[T]](value V, now time.Time) bool {
	return value != nil && (value.Expiry().IsZero() || now.Before(*value.Expiry()))
}

// Get returns nil if there is no live value.
func (m *Mirror[T, V]) Get(key string) V {
	m.RLock()
	defer m.RUnlock()
	if value := m.values[key]; Live(value, m.now()) {
		return value
	}
	return nil
}

// All returns the live values, in no order.
func (m *Mirror[T, V]) All() []V {
	m.RLock()
	defer m.RUnlock()
	now := m.now()
	return slices.DeleteFunc(slices.Collect(maps.Values(m.values)), func(value V) bool { return !Live(value, now) })
}

// Changes grows whenever a value is put or removed.
func (m *Mirror[T, V]) Changes() int64 {
	m.RLock()
	defer m.RUnlock()
	return m.changes
}

// WasEmptied reports whether the store has turned out to have lost the whole table, since the last call.
func (m *Mirror[T, V]) WasEmptied() bool { return m.wasEmptied.Swap(false) }

// Publish puts a value in force here at once, and everywhere by the next Sync.
// With revision 0 it gives way to a value that the store already has.
func (m *Mirror[T, V]) Publish(value V, revision int64) {
	m.Lock()
	defer m.Unlock()
	m.set(value.Key(), value)
	m.unsent[value.Key()] = revision
}

// Withdraw is Publish for a deletion. It does nothing without a live value.
func (m *Mirror[T, V]) Withdraw(key string) {
	if m.Get(key) == nil {
		return
	}
	m.Lock()
	defer m.Unlock()
	m.set(key, nil)
	m.unsent[key] = store.AnyRevision
}

// Put writes a value to the store, as [store.Records.Swap] does, and then puts it in force here.
func (m *Mirror[T, V]) Put(ctx context.Context, value V, revision int64) error {
	return m.put(ctx, value.Key(), value, revision)
}

// PutAll writes values to the store in few round trips, and then puts them in force here.
func (m *Mirror[T, V]) PutAll(ctx context.Context, values []V) error {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	items := make([]store.Item, len(values))
	for i, value := range values {
		items[i] = m.itemOf(value.Key(), value, store.AnyRevision)
	}
	if err := m.records.SwapAll(ctx, m.table, items); err != nil {
		return err
	}
	return m.follow(ctx)
}

// Delete removes a value from the store, and then from here.
func (m *Mirror[T, V]) Delete(ctx context.Context, key string) error {
	return m.put(ctx, key, nil, store.AnyRevision)
}

func (m *Mirror[T, V]) put(ctx context.Context, key string, value V, revision int64) error {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	if _, err := m.records.Swap(ctx, m.table, m.itemOf(key, value, revision)); err != nil {
		return err
	}
	m.Lock()
	m.set(key, value)
	m.Unlock()
	// A loss is noticed only of writes that the cursor has passed. If this fails, the next Sync does it.
	_ = m.follow(ctx)
	return nil
}

// set needs the lock. A nil value removes the key.
func (m *Mirror[T, V]) set(key string, value V) {
	old := m.values[key]
	delete(m.unsent, key)
	if value == nil {
		delete(m.values, key)
	} else {
		m.values[key] = value
	}
	m.changes++
	if isPrecious(old) || isPrecious(value) {
		m.edits++
	}
	if m.changed != nil && (old != nil || value != nil) {
		m.changed(old, value)
	}
}

func isPrecious[T any, V Value[T]](value V) bool {
	precious, ok := any(value).(Precious)
	return ok && value != nil && precious.IsPrecious()
}

// itemOf returns a deletion if the value is nil.
func (m *Mirror[T, V]) itemOf(key string, value V, revision int64) store.Item {
	item := store.Item{Key: key, Revision: revision}
	if value == nil {
		return item
	}
	if precious, ok := any(value).(Precious); ok {
		item.IsExpendable = !precious.IsPrecious()
	}
	stored := V(new(*value))
	if expiry := stored.Expiry(); !expiry.IsZero() {
		item.TTL = max(expiry.Sub(m.now()), time.Millisecond)
		*expiry = time.Time{}
	}
	text, _ := json.Marshal(stored) // plain data always encodes
	item.Value = string(text)
	return item
}

// read returns nil for a deletion, and for a record that is not a value.
func (m *Mirror[T, V]) read(item store.Item) V {
	value := V(new(T))
	if json.Unmarshal([]byte(item.Value), value) != nil || value.Key() != item.Key {
		return nil
	}
	if item.TTL > 0 {
		*value.Expiry() = m.now().Add(item.TTL)
	}
	return value
}
