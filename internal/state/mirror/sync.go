package mirror

import (
	"context"
	"errors"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const (
	// sendBudget keeps a backlog of writes from delaying what other nodes have to say.
	sendBudget    = 300 * time.Millisecond
	sweepInterval = 10 * time.Second
)

// Sync reads what other nodes have changed and sends what this one has published.
func (m *Mirror[T, V]) Sync(ctx context.Context) error {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	if now := m.now(); now.Sub(m.swept) >= sweepInterval {
		m.swept = now
		m.each(func(value V) bool { return !Live(value, now) }, func(key string) { m.set(key, nil) })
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
	m.cursor = changes.Next
	for _, item := range changes.Items {
		value := m.read(item)
		m.Lock()
		if m.unsent[item.Key] != store.AnyRevision { // what was just published here is newer
			m.set(item.Key, value)
		}
		m.Unlock()
	}
	if changes.Snapshot {
		m.reconcile(changes)
	}
	return nil
}

// reconcile drops what a snapshot lacks, unless the store has lost it: then it is sent back.
func (m *Mirror[T, V]) reconcile(snapshot store.Changes) {
	stored := make(map[string]bool, len(snapshot.Items))
	for _, item := range snapshot.Items {
		stored[item.Key] = true
	}
	m.each(func(value V) bool { return !stored[value.Key()] }, func(key string) {
		if _, unsent := m.unsent[key]; !unsent && snapshot.Lost {
			m.unsent[key] = 0
		} else if !unsent {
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

func (m *Mirror[T, V]) send(ctx context.Context) error {
	value, revision := m.nextUnsent()
	if value == nil {
		return nil
	}
	for start := time.Now(); value != nil && time.Since(start) < sendBudget; value, revision = m.nextUnsent() {
		key := value.Key()
		if Live(value, m.now()) {
			if err := m.write(ctx, key, value, revision); err != nil && !errors.Is(err, store.ErrConflict) {
				return err
			}
		}
		m.Lock()
		if m.values[key] == value {
			delete(m.unsent, key)
		}
		m.Unlock()
	}
	return m.follow(ctx)
}

// HasUnsent reports whether the store has yet to get something that this node published.
func (m *Mirror[T, V]) HasUnsent() bool {
	value, _ := m.nextUnsent()
	return value != nil
}

func (m *Mirror[T, V]) nextUnsent() (V, int64) {
	m.RLock()
	defer m.RUnlock()
	for key, revision := range m.unsent {
		return m.values[key], revision
	}
	return nil, 0
}
