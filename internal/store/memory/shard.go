package memory

import (
	"math"
	"sync"
	"unsafe"
)

const (
	// subjectBytes is about what a plain counter costs, with its map slot.
	subjectBytes = 200
	// Eviction looks at minSample counters, and on to maxSample while all are half full or more.
	minSample = 8
	maxSample = 64
)

// digest stands for a key: 128 bits under seeds that no client knows. Comparing
// the keys themselves would cost a cache miss on every decision.
type digest struct{ slot, check uint64 }

// shard is a bounded part of the keys. Bans are evicted only when they take
// over half of it: past that, keeping them would leave no room to count in.
type shard struct {
	sync.Mutex
	counters map[uint64]*counter // by the digest's slot
	bans     map[*counter]string // the keys of those with a ban or a level
	changed  map[string]*counter // the keys whose ban changed, if that is tracked; nil if it is gone
	// durable and changedCounts are bans and changed for the counts of durable rules. Both are nil unless tracked.
	durable       map[*counter]string
	changedCounts map[string]*counter
	spare         *counter // lets a peek at an absent key allocate nothing
	capacity      int
	weight        int
	sweepAt       int // the size at which expired counters are next cleared out
	evictions     int64

	_ [104]byte // keeps the next shard's lock off this one's cache lines
}

// edit runs change on the key's counter, and keeps the counter if it still holds anything.
func (s *shard) edit(key []byte, d digest, now int64, change func(*counter)) {
	s.Lock()
	defer s.Unlock()
	c := s.counters[d.slot]
	if c != nil && (now >= c.expires || c.check != d.check) {
		s.remove(d.slot)
		c = nil
	}
	if c == nil {
		s.create(key, d, now, change)
		return
	}
	banUntil := c.banUntil
	if change(c); now >= c.expires {
		s.remove(d.slot)
		return
	}
	s.keep(key, c, banUntil, now)
}

func (s *shard) create(key []byte, d digest, now int64, change func(*counter)) {
	if s.spare == nil {
		s.spare = new(counter)
	}
	c := s.spare
	*c = counter{check: d.check}
	if change(c); now >= c.expires {
		return
	}
	s.spare = nil
	if len(s.counters) >= s.sweepAt {
		s.sweep(now)
	}
	s.counters[d.slot] = c
	s.keep(key, c, 0, now)
}

// keep accounts for a counter that has changed, given when its ban was to end before.
func (s *shard) keep(key []byte, c *counter, banUntil, now int64) {
	if c.banUntil != banUntil && c.level == 0 {
		s.dropBan(c)
	} else if c.banUntil != banUntil {
		if s.bans[c] = string(key); s.changed != nil {
			s.changed[s.bans[c]] = c
		}
	}
	extra := cap(c.marks)*int(unsafe.Sizeof(mark{})) + cap(c.reservations)*int(unsafe.Sizeof(reservation{}))
	if weight := uint16(1 + extra/subjectBytes); weight != c.weight {
		s.weight += int(weight) - int(c.weight)
		c.weight = weight
		s.makeRoom(c, now)
	}
}

func (s *shard) dropBan(c *counter) {
	if key, banned := s.bans[c]; banned && s.changed != nil {
		s.changed[key] = nil
	}
	delete(s.bans, c)
}

func (s *shard) remove(slot uint64) {
	s.dropBan(s.counters[slot])
	s.dropDurable(s.counters[slot])
	s.weight -= int(s.counters[slot].weight)
	delete(s.counters, slot)
}

func (s *shard) sweep(now int64) {
	for slot, c := range s.counters {
		if now >= c.expires {
			s.remove(slot)
		}
	}
	s.sweepAt = 2*len(s.counters) + 16
}

func (s *shard) makeRoom(keep *counter, now int64) {
	for s.weight > s.capacity && len(s.counters) > 1 {
		s.remove(s.victim(keep, now))
		s.evictions++
	}
}

// accountLockWorth is above any time, so that a flood of banned addresses unlocks no account.
const accountLockWorth = 1 << 60

// worth compares bans with bans, and counts with counts.
func (c *counter) worth() int64 {
	switch {
	case c.level == 0:
		return int64(c.fullness)
	case c.locksAccount:
		return accountLockWorth + c.banUntil
	}
	return c.banUntil
}

// victim picks the least valuable of a random sample.
func (s *shard) victim(keep *counter, now int64) (victim uint64) {
	amongBans := 2*len(s.bans) > s.capacity
	least, seen := int64(math.MaxInt64), 0
	for slot, c := range s.counters {
		if c == keep {
			continue
		}
		if now >= c.expires {
			return slot
		}
		value := int64(math.MaxInt64) // the wrong kind: taken only if there is nothing else
		if banned := c.level > 0; banned == amongBans {
			seen++
			value = c.worth()
		}
		if value <= least {
			victim, least = slot, value
		}
		if seen >= maxSample || seen >= minSample && (amongBans && least < accountLockWorth || least < 5) {
			break
		}
	}
	return victim
}
