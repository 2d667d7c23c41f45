package memory

import (
	"math"

	"github.com/iplock/iplock/internal/store"
)

const (
	// Eviction looks at minSample counters, and on to maxSample while all are half full or more.
	minSample = 8
	maxSample = 64
	// accountLockWorth is above any time, so that a flood of banned addresses unlocks no account.
	accountLockWorth = 1 << 60
)

// Keeper is told of a log just before it is evicted. It must not call the store.
type Keeper func(key string, log store.Log, now int64)

// OnEvict sets the store's keeper.
func (s *Store) OnEvict(keep Keeper) {
	s.eachShard(func(sh *shard) { sh.keep = keep })
}

// sweep removes the expired entries.
func (s *shard) sweep(now int64) {
	expired := map[uint64]*entry{} // they stay locked, or one might count again before its removal
	for slot, e := range s.entries.all() {
		e.Lock()
		if now >= e.Expires {
			expired[slot] = e
		} else {
			e.Unlock()
		}
	}
	for slot, e := range expired {
		s.remove(slot, e)
		e.Unlock()
	}
	s.sweepAt = 2*s.entries.used + 16
}

func (s *shard) makeRoom(keep *entry, now int64) {
	for s.weight > s.capacity && s.entries.used > 1 {
		slot, victim := s.lockVictim(keep, now)
		if now < victim.Expires {
			s.noteEviction(victim.log, now)
		}
		s.remove(slot, victim)
		victim.Unlock()
	}
}

func (s *shard) noteEviction(l *log, now int64) {
	s.evictions++
	if l != nil && s.keep != nil {
		s.keep(l.key, l.Log, now)
	}
}

// lockVictim picks the least valuable of a random sample. Bans are picked only when
// they take over half of the shard: past that, keeping them would leave no room to count in.
// For the same reason, what owners have earned is spared only while it takes under two fifths.
func (s *shard) lockVictim(keep *entry, now int64) (victimSlot uint64, victim *entry) {
	amongBans := 2*s.bansWeight > s.capacity
	sparesOwners := 5*s.ownersWeight <= 2*s.capacity
	least, seen := int64(math.MaxInt64), 0
	for slot, e := range s.entries.all() {
		if e == keep {
			continue
		}
		e.Lock()
		expired, isSpared := now >= e.Expires, sparesOwners && e.ofOwner
		value := int64(math.MaxInt64) // the wrong kind: taken only if there is nothing else
		if expired {
			value = math.MinInt64
		} else if banned := e.Level > 0; banned == amongBans && !isSpared {
			seen++
			value = e.worth()
		}
		// The choice so far stays locked, or it might be banned between the choice and the removal.
		spared := e
		if value <= least {
			spared = victim
			victimSlot = slot
			victim = e
			least = value
		}
		if spared != nil {
			spared.Unlock()
		}
		const halfFull = 5 // tenths of a limit
		isCheap := least < halfFull || amongBans && least < accountLockWorth
		hasSeenEnough := seen >= maxSample || seen >= minSample && isCheap
		if expired || hasSeenEnough {
			break
		}
	}
	return victimSlot, victim
}

// worth ranks an entry for eviction. It is comparable only among bans, or among counts.
func (c *state) worth() int64 {
	switch {
	case c.Level == 0:
		return int64(c.fullness)
	case c.locksAccount:
		return accountLockWorth + c.BanUntil
	}
	return c.BanUntil
}
