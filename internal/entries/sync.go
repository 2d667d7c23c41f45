package entries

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
func (s *Set) Sync(ctx context.Context) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.sweep()
	changes, err := s.records.Changes(ctx, table, s.cursor)
	if err != nil {
		return err
	}
	s.cursor = changes.Next
	if changes.Snapshot {
		s.replace(changes)
	} else {
		s.update(changes.Items)
	}
	return s.send(ctx)
}

func (s *Set) update(items []store.Item) {
	now := s.now()
	for _, item := range items {
		e := fromItem(item, now)
		s.change(func() {
			if s.unsent[item.Key] != store.AnyRevision { // what was just published here is newer
				s.index.set(item.Key, e)
				delete(s.unsent, item.Key)
			}
		})
	}
}

// replace takes a snapshot over. Entries that the store lost are kept and sent back to it.
func (s *Set) replace(changes store.Changes) {
	now, fresh := s.now(), newIndex()
	for _, item := range changes.Items {
		fresh.set(item.Key, fromItem(item, now))
	}
	s.change(func() {
		for key, e := range s.index.byKey {
			revision, unsent := s.unsent[key]
			if (unsent || changes.Lost) && fresh.byKey[key] == nil {
				fresh.set(key, e)
				s.unsent[key] = revision
			} else {
				delete(s.unsent, key)
			}
		}
		s.index = fresh
	})
}

func (s *Set) send(ctx context.Context) error {
	for start := time.Now(); time.Since(start) < sendBudget; {
		e, revision := s.nextUnsent()
		if e == nil {
			return nil
		}
		if now := s.now(); e.liveAt(now) {
			if err := s.write(ctx, e, revision); err != nil && !errors.Is(err, store.ErrConflict) {
				return err
			}
		}
		key := e.Key()
		s.change(func() {
			if s.index.byKey[key] == e {
				delete(s.unsent, key)
			}
		})
	}
	return nil
}

func (s *Set) write(ctx context.Context, e *Entry, revision int64) error {
	item, err := e.item(s.now(), revision)
	if err == nil {
		_, err = s.records.Swap(ctx, table, item)
	}
	return err
}

func (s *Set) nextUnsent() (*Entry, int64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for key, revision := range s.unsent {
		return s.index.byKey[key], revision
	}
	return nil, 0
}

func (s *Set) sweep() {
	now := s.now()
	if now.Sub(s.swept) < sweepInterval {
		return
	}
	s.swept = now
	var expired []string
	s.mu.RLock()
	for key, e := range s.index.byKey {
		if !e.liveAt(now) {
			expired = append(expired, key)
		}
	}
	s.mu.RUnlock()
	for _, key := range expired {
		s.change(func() {
			if e := s.index.byKey[key]; e != nil && !e.liveAt(now) {
				s.index.set(key, nil)
				delete(s.unsent, key)
			}
		})
	}
}
