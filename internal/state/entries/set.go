package entries

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gaissmai/bart"

	"github.com/iplock/iplock/internal/state/mirror"
	"github.com/iplock/iplock/internal/store"
)

// MaxPerEffect entries may exist of each effect, so that a flood of one leaves room for the others.
const MaxPerEffect = 100_000

// maxResets is higher, since after a breach every account is reset.
const maxResets = 2_000_000

// ErrFull means that there is no room for another entry of its effect.
var ErrFull = fmt.Errorf("there are already %d such entries, or more", MaxPerEffect)

// Set is a node's copy of the entries, indexed by address and by name.
type Set struct {
	*mirror.Mirror[Entry, *Entry]
	now func() time.Time

	byRange  bart.Table[[]*Entry]
	byName   map[string][]*Entry
	counts   map[Effect]int
	perName  map[string]int
	gateways []*Entry

	// These two spare a decision the lock when there is nothing to find.
	hasRanges atomic.Bool
	names     atomic.Pointer[[]string]
}

// New returns an empty set, which Sync fills.
func New(records store.Records, now func() time.Time) *Set {
	s := &Set{now: now, byName: map[string][]*Entry{}, counts: map[Effect]int{}, perName: map[string]int{}}
	s.names.Store(new([]string))
	s.Mirror = mirror.New(records, "entries", now, func(old, fresh *Entry) {
		if old != nil {
			s.index(old, -1, func(list []*Entry) []*Entry { return slices.DeleteFunc(list, func(e *Entry) bool { return e == old }) })
		}
		if fresh != nil {
			s.index(fresh, +1, func(list []*Entry) []*Entry { return append(list, fresh) })
		}
		s.summarize()
	})
	return s
}

// summarize updates what decisions read without the lock. They must not see the gap between an entry and its replacement.
func (s *Set) summarize() {
	s.hasRanges.Store(s.byRange.Size() > 0)
	names := slices.Sorted(maps.Keys(s.perName))
	if !slices.Equal(names, s.Names()) {
		s.names.Store(&names)
	}
}

func (s *Set) index(e *Entry, sign int, edit func([]*Entry) []*Entry) {
	s.counts[e.Effect] += sign
	if e.Effect == Gateway {
		s.gateways = edit(s.gateways)
	}
	if prefix := e.Range(); prefix.IsValid() {
		s.byRange.Modify(prefix, func(list []*Entry, _ bool) ([]*Entry, bool) {
			list = edit(list)
			return list, len(list) == 0
		})
		return
	}
	s.byName[e.Subject] = edit(s.byName[e.Subject])
	if len(s.byName[e.Subject]) == 0 {
		delete(s.byName, e.Subject)
	}
	if name := e.Name(); e.Effect != Revoked && e.Effect != Attack { // those are looked up by key
		s.perName[name] += sign
		if s.perName[name] == 0 {
			delete(s.perName, name)
		}
	}
}

// Names returns the attributes that some entry is about.
func (s *Set) Names() []string { return *s.names.Load() }

// Named visits the live entries about "name:value".
func (s *Set) Named(subject []byte, visit func(*Entry)) {
	s.RLock()
	defer s.RUnlock()
	s.visitLive(s.byName[string(subject)], visit)
}

// Gateways returns the live entries of that effect.
func (s *Set) Gateways() (live []*Entry) {
	s.RLock()
	defer s.RUnlock()
	s.visitLive(s.gateways, func(e *Entry) { live = append(live, e) })
	return live
}

// HasRanges reports whether any entry is about an address or a range.
func (s *Set) HasRanges() bool { return s.hasRanges.Load() }

// Covering visits the live entries of every range that holds the given one, narrowest first.
func (s *Set) Covering(prefix netip.Prefix, visit func(*Entry)) {
	if !s.HasRanges() {
		return
	}
	s.RLock()
	defer s.RUnlock()
	if !s.byRange.Contains(prefix.Addr()) {
		return
	}
	for prefix.IsValid() {
		found, list, ok := s.byRange.LookupPrefixLPM(prefix)
		if !ok {
			return
		}
		s.visitLive(list, visit)
		prefix = netip.PrefixFrom(found.Addr(), found.Bits()-1).Masked()
	}
}

// Within visits the live entries of the range and of every range inside it.
func (s *Set) Within(prefix netip.Prefix, visit func(*Entry)) {
	s.RLock()
	defer s.RUnlock()
	for _, list := range s.byRange.Subnets(prefix) {
		s.visitLive(list, visit)
	}
}

func (s *Set) visitLive(list []*Entry, visit func(*Entry)) {
	for _, e := range list {
		if mirror.Live(e, s.now()) {
			visit(e)
		}
	}
}

// IsFull reports whether there is no room for another automatic entry of the effect.
func (s *Set) IsFull(effect Effect) bool { return s.count(effect) >= MaxPerEffect }

func (s *Set) count(effect Effect) int {
	s.RLock()
	defer s.RUnlock()
	return s.counts[effect]
}

func (s *Set) hasRoom(e *Entry, most int) bool {
	return s.count(e.Effect) < most || s.Get(e.Key()) != nil
}

// Publish puts an automatic entry in force here at once, and everywhere by the
// next Sync. It reports false if there is no room.
func (s *Set) Publish(e Entry) bool {
	room := s.hasRoom(&e, MaxPerEffect)
	if room {
		s.Mirror.Publish(&e, store.AnyRevision)
	}
	return room
}

// PutAll is Put for entries of one effect. Without room for all it puts none.
func (s *Set) PutAll(ctx context.Context, all []*Entry) error {
	fresh := 0
	for _, e := range all {
		if s.Get(e.Key()) == nil {
			fresh++
		}
	}
	if fresh > 0 && s.count(all[0].Effect)+fresh > MaxPerEffect {
		return ErrFull
	}
	return s.Mirror.PutAll(ctx, all)
}

// Put returns once the store has the entry.
func (s *Set) Put(ctx context.Context, e Entry) error {
	most := MaxPerEffect
	if e.Effect == Revoked {
		most = maxResets
	}
	if !s.hasRoom(&e, most) {
		return ErrFull
	}
	return s.Mirror.Put(ctx, &e, store.AnyRevision)
}
