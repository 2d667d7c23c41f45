package memory

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// maxMemoTexts are kept under all keys together. Past that, those of the oldest keys are dropped.
const maxMemoTexts = 50_000

// memos has two generations of keys, as the recent package has, but counts their texts.
type memos struct {
	mu           sync.Mutex
	newer, older map[string]memoList
	newerTexts   int
}

type memoList struct {
	texts   []string
	expires int64
}

func newMemos() memos { return memos{newer: map[string]memoList{}, older: map[string]memoList{}} }

// take needs the lock.
func (m *memos) take(key string, now int64) []string {
	list, isNewer := m.newer[key]
	if isNewer {
		m.newerTexts -= len(list.texts)
	} else {
		list = m.older[key]
	}
	delete(m.newer, key)
	delete(m.older, key)
	if list.expires <= now {
		return nil
	}
	return list.texts
}

// AddMemo implements [store.History].
func (s *Store) AddMemo(_ context.Context, key, text string, life time.Duration) error {
	m, now := &s.memos, s.now()
	m.mu.Lock()
	defer m.mu.Unlock()
	texts := append(m.take(key, now), text)
	texts = slices.Delete(texts, 0, max(0, len(texts)-store.MaxMemos))
	if m.newerTexts >= maxMemoTexts {
		m.older = m.newer
		m.newer = map[string]memoList{}
		m.newerTexts = 0
	}
	m.newer[key] = memoList{texts, now + life.Milliseconds()}
	m.newerTexts += len(texts)
	return nil
}

// TakeMemos implements [store.History].
func (s *Store) TakeMemos(_ context.Context, key string) ([]string, error) {
	s.memos.mu.Lock()
	defer s.memos.mu.Unlock()
	return s.memos.take(key, s.now()), nil
}

// Members implements [store.History].
func (s *Store) Members(_ context.Context, key string) (members []store.Member, err error) {
	s.edit([]byte(key), s.now(), func(c *counter) {
		if c.form == store.SlidingDistinct {
			members = c.members()
		}
	})
	return members, nil
}

func (w *window) members() (members []store.Member) {
	for _, m := range w.marks {
		members = append(members, store.Member{Value: m.value, At: m.at})
	}
	return members
}
