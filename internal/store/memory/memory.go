// Package memory keeps state in the process, within a fixed size.
package memory

import (
	"cmp"
	"context"
	"hash/maphash"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// DefaultCapacity is how many plain counters are tracked.
const DefaultCapacity = 400_000

const shardCount = 64

// Config is optional in every field.
type Config struct {
	// Capacity is the most subjects tracked. A long sliding log counts as several.
	Capacity int
	// Now replaces the clock.
	Now func() time.Time
	// TrackChanges is for an owner who calls [Store.ChangedBans], [Store.ChangedCounts] and [Store.ChangedLogs] now and then.
	TrackChanges bool
}

// Store is a [store.Store] for one process.
type Store struct {
	*records
	journal journal
	now     func() int64
	tracks  bool
	boxes   boxes
	seeds   [2]maphash.Seed
	shards  [shardCount]shard
}

// New returns an empty store.
func New(config Config) *Store {
	s := &Store{now: milliseconds(config.Now), tracks: config.TrackChanges, seeds: [...]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
	s.records = &records{now: s.now, tables: map[store.Table]*table{}}
	s.journal.streams = map[store.Stream][]store.Line{}
	for i := range s.shards {
		s.shards[i].entries.resize(fewestSlots)
		s.shards[i].bans = map[*entry]string{}
		if config.TrackChanges {
			s.shards[i].changed = map[string]*entry{}
			s.shards[i].durable = map[*entry]string{}
			s.shards[i].changedCounts = map[string]*entry{}
			s.shards[i].changedLogs = map[string]struct{}{}
		}
		s.shards[i].capacity = max(1, cmp.Or(config.Capacity, DefaultCapacity)/shardCount)
	}
	return s
}

// milliseconds returns Unix time that, on the real clock, ignores steps of the wall clock.
func milliseconds(clock func() time.Time) func() int64 {
	if clock != nil {
		return func() int64 { return clock().UnixMilli() }
	}
	start := time.Now()
	base := start.UnixMilli()
	return func() int64 { return base + time.Since(start).Milliseconds() }
}

// Apply implements [store.Counters].
func (s *Store) Apply(ops []store.Op) {
	now := s.now()
	for i, onlyRead := range store.Chain(ops) {
		op := &ops[i]
		d := s.digestOf(op.Key) // as in edit, but with one call fewer in every decision
		s.shards[d.shard()].edit(op.Key, d, now, func(c *state) {
			c.apply(op, op.VerbIf(onlyRead), now)
		})
		op.OnlyRead = onlyRead
		if s.tracks && op.Rule.Durable && op.Verb != store.Inspect {
			s.noteDurable(op.Key)
		}
	}
}

// Ping implements [store.Store].
func (s *Store) Ping(context.Context) error { return nil }

// Usage returns how many subjects are tracked, and how many were evicted to make room.
func (s *Store) Usage() (subjects, evictions int64) {
	s.eachShard(func(sh *shard) {
		subjects += int64(sh.entries.used)
		evictions += sh.evictions
	})
	return subjects, evictions
}

func (s *Store) eachShard(visit func(*shard)) {
	for i := range s.shards {
		s.shards[i].Lock()
		visit(&s.shards[i])
		s.shards[i].Unlock()
	}
}

func (s *Store) edit(key []byte, now int64, change func(*state)) {
	d := s.digestOf(key)
	s.shards[d.shard()].edit(key, d, now, change)
}

func (s *Store) digestOf(key []byte) digest {
	return digest{maphash.Bytes(s.seeds[0], key), max(1, maphash.Bytes(s.seeds[1], key))}
}
