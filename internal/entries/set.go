package entries

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// MaxAutomatic is how many entries the rules may make.
const MaxAutomatic = 100_000

const table store.Table = "entries"

// Set is a node's copy of the entries.
type Set struct {
	records store.Records
	now     func() time.Time

	mu     sync.RWMutex
	index  *index
	unsent map[string]int64 // entries that the store lacks, with the revision to write them at
	ranges atomic.Bool      // whether a lookup by address can find anything

	syncing sync.Mutex // keeps a write from being undone by changes read before it
	cursor  store.Cursor
	swept   time.Time
}

// New returns an empty set, which Sync fills.
func New(records store.Records, now func() time.Time) *Set {
	return &Set{records: records, now: now, index: newIndex(), unsent: map[string]int64{}}
}

// Covering visits the live entries of every range that holds the address. They must not be changed.
func (s *Set) Covering(addr netip.Addr, visit func(*Entry)) {
	if !s.ranges.Load() {
		return
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if !s.index.byRange.Contains(addr) {
		return
	}
	now := s.now()
	s.index.covering(netip.PrefixFrom(addr, addr.BitLen()), func(e *Entry) {
		if e.liveAt(now) {
			visit(e)
		}
	})
}

// Publish puts an automatic entry in force here at once, and everywhere by the
// next Sync. It reports false if there is no room.
func (s *Set) Publish(e Entry) (published bool) {
	key := e.Key()
	s.change(func() {
		if published = s.index.automatic < MaxAutomatic || s.index.byKey[key] != nil; published {
			s.index.set(key, &e)
			s.unsent[key] = store.AnyRevision
		}
	})
	return published
}

func (s *Set) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	s.ranges.Store(s.index.byRange.Size() > 0)
}
