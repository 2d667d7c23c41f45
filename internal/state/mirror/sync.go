package mirror

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const (
	// sendBudget keeps a backlog of writes from delaying what other nodes have to say.
	sendBudget    = 300 * time.Millisecond
	sendBatch     = 1000
	sweepInterval = 10 * time.Second
)

// Sync reads what other nodes have changed and sends what this one has published.
func (m *Mirror[T, V]) Sync(ctx context.Context) error {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	if now := m.now(); now.Sub(m.swept) >= sweepInterval {
		m.swept = now
		m.each(func(value V) bool { return !Live(value, now) }, func(key string) {
			delete(m.stored, key)
			m.set(key, nil)
		})
	}
	if err := m.follow(ctx); err != nil {
		return err
	}
	return m.send(ctx)
}

func (m *Mirror[T, V]) follow(ctx context.Context) error {
	changes, err := m.records.Changes(ctx, m.table, m.cursor)
	if err != nil {
		return err
	}
	if m.adopted != nil {
		changes.Lost = m.isBehindCopy(changes)
		m.adopted = nil
	}
	changes.Snapshot = changes.Snapshot || m.cursor == store.Cursor{} && len(changes.Items) == 0 // a missing table counts as an empty snapshot
	if changes.Lost && changes.Next.Epoch != m.cursor.Epoch {
		m.wasEmptied.Store(true)
	}
	m.cursor = changes.Next
	for _, item := range changes.Items {
		_, wasReplaced := m.replaced.Get(hashOf(item))
		if changes.Lost && wasReplaced {
			m.undoRollback(item)
		} else {
			m.take(item)
		}
	}
	if changes.Snapshot {
		m.reconcile(changes)
	}
	return nil
}

// hashOf is the same in every process, since a [Copy] holds it.
func hashOf(item store.Item) uint64 {
	sum := sha256.Sum256([]byte(item.Key + " " + item.Value))
	return binary.BigEndian.Uint64(sum[:])
}

// take puts a record of the store in force.
func (m *Mirror[T, V]) take(item store.Item) {
	m.noteStored(item)
	value := m.read(item)
	m.Lock()
	defer m.Unlock()
	if m.unsent[item.Key] != store.AnyRevision { // what was just published here is newer
		m.set(item.Key, value)
	}
}

func (m *Mirror[T, V]) noteStored(item store.Item) {
	hash := hashOf(item)
	if before, known := m.stored[item.Key]; known && before != hash {
		m.noteReplaced(before)
	}
	m.replaced.Take(hash)
	m.stored[item.Key] = hash
	if item.Value == "" {
		delete(m.stored, item.Key)
	}
}

func (m *Mirror[T, V]) noteReplaced(hash uint64) {
	m.replaced.Put(hash, struct{}{})
	dropped := max(0, len(m.lastReplaced)+1-maxReplacedInCopy)
	m.lastReplaced = append(m.lastReplaced[dropped:], hash)
}

// undoRollback is for a record that had been replaced or deleted, and that the store has again. What this node has is sent back.
func (m *Mirror[T, V]) undoRollback(item store.Item) {
	m.Lock()
	defer m.Unlock()
	if m.unsent[item.Key] != store.AnyRevision {
		m.unsent[item.Key] = item.Revision
	}
}

// reconcile drops what a snapshot lacks, unless the store has lost it: then it is sent back.
func (m *Mirror[T, V]) reconcile(snapshot store.Changes) {
	stored := make(map[string]bool, len(snapshot.Items))
	for _, item := range snapshot.Items {
		stored[item.Key] = true
	}
	m.each(func(value V) bool { return !stored[value.Key()] }, func(key string) {
		revision, unsent := m.unsent[key]
		switch {
		case snapshot.Lost && revision != store.AnyRevision:
			m.unsent[key] = 0
		case !unsent:
			m.noteStored(store.Item{Key: key})
			m.set(key, nil)
		}
	})
}

// each edits the values that are picked, taking the lock for one at a time so that decisions go on.
func (m *Mirror[T, V]) each(pick func(V) bool, edit func(key string)) {
	var picked []string
	m.RLock()
	for key, value := range m.values {
		if pick(value) {
			picked = append(picked, key)
		}
	}
	m.RUnlock()
	for _, key := range picked {
		m.Lock()
		if value := m.values[key]; value != nil && pick(value) {
			edit(key)
		}
		m.Unlock()
	}
}

// write is a value, or a deletion, on its way to the store.
type write[V any] struct {
	key      string
	value    V
	revision int64
}

func (m *Mirror[T, V]) send(ctx context.Context) error {
	writes := m.unsentWrites()
	if len(writes) == 0 {
		return nil
	}
	start := time.Now()
	for some := range slices.Chunk(writes, sendBatch) {
		if err := m.sendAll(ctx, some); err != nil {
			return err
		}
		if time.Since(start) > sendBudget {
			break
		}
	}
	return m.follow(ctx)
}

// unsentWrites returns deletions and precious values first.
func (m *Mirror[T, V]) unsentWrites() []write[V] {
	m.RLock()
	defer m.RUnlock()
	var first, rest []write[V]
	for key, revision := range m.unsent {
		w := write[V]{key, m.values[key], revision}
		if w.value == nil || isPrecious(w.value) {
			first = append(first, w)
		} else {
			rest = append(rest, w)
		}
	}
	return append(first, rest...)
}

func (m *Mirror[T, V]) sendAll(ctx context.Context, writes []write[V]) error {
	var items []store.Item
	for _, w := range writes {
		if w.value == nil || Live(w.value, m.now()) {
			items = append(items, m.itemOf(w.key, w.value, w.revision))
		}
	}
	if err := m.records.SwapAll(ctx, m.table, items); err != nil {
		return err
	}
	m.Lock()
	defer m.Unlock()
	for _, w := range writes {
		if m.values[w.key] == w.value {
			delete(m.unsent, w.key)
		}
	}
	return nil
}

// HasUnsent reports whether the store has yet to get something that this node published.
func (m *Mirror[T, V]) HasUnsent() bool {
	m.RLock()
	defer m.RUnlock()
	return len(m.unsent) > 0
}
