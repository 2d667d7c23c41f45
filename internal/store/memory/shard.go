package memory

import (
	"math"
	"sync"
	"unsafe"
)

const (
	// subjectBytes is about what a plain counter costs, with its key and map slot.
	subjectBytes = 200
	// Eviction looks at minSample counters, and on to maxSample while all are half full or more.
	minSample = 8
	maxSample = 64
)

// shard is a bounded part of the keys. Bans are evicted only when they take
// over half of it: past that, keeping them would leave no room to count in.
type shard struct {
	sync.Mutex
	counters  map[string]*counter
	spare     *counter // lets a peek at an absent key allocate nothing
	capacity  int
	weight    int
	bans      map[string]*counter // those with a ban or a level
	changed   map[string]struct{} // keys whose ban changed, if that is tracked
	sweepAt   int                 // the size at which expired counters are next cleared out
	evictions int64
}

// edit runs change on the key's counter, and keeps the counter if it still holds anything.
func (s *shard) edit(key []byte, now int64, change func(*counter)) {
	s.Lock()
	defer s.Unlock()
	c := s.counters[string(key)]
	if c == nil {
		s.create(key, now, change)
		return
	}
	banUntil, weight := c.banUntil, c.weight
	if now >= c.expires {
		*c = counter{}
	}
	change(c)
	if c.weight = weight; now >= c.expires {
		s.remove(string(key))
		return
	}
	s.keep(key, c, banUntil, now)
}

func (s *shard) create(key []byte, now int64, change func(*counter)) {
	if s.spare == nil {
		s.spare = new(counter)
	}
	c := s.spare
	*c = counter{}
	if change(c); now >= c.expires {
		return
	}
	s.spare = nil
	if len(s.counters) >= s.sweepAt {
		s.sweep(now)
	}
	s.counters[string(key)] = c
	s.keep(key, c, 0, now)
}

// keep accounts for a counter that has changed, given when its ban was to end before.
func (s *shard) keep(key []byte, c *counter, banUntil, now int64) {
	if c.banUntil != banUntil {
		s.noteBan(string(key), c)
	}
	extra := len(key) + cap(c.marks)*int(unsafe.Sizeof(mark{})) + cap(c.places)*int(unsafe.Sizeof(place{}))
	s.weight -= int(c.weight)
	c.weight = uint16(1 + extra/subjectBytes)
	s.weight += int(c.weight)
	s.makeRoom(c, now)
}

func (s *shard) noteBan(key string, c *counter) {
	if c != nil && c.level > 0 {
		s.bans[key] = c
	} else {
		delete(s.bans, key)
	}
	if s.changed != nil {
		s.changed[key] = struct{}{}
	}
}

func (s *shard) remove(key string) {
	if s.bans[key] != nil {
		s.noteBan(key, nil)
	}
	s.weight -= int(s.counters[key].weight)
	delete(s.counters, key)
}

func (s *shard) sweep(now int64) {
	for key, c := range s.counters {
		if now >= c.expires {
			s.remove(key)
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

// victim picks the least valuable of a random sample.
func (s *shard) victim(keep *counter, now int64) string {
	amongBans := 2*len(s.bans) > s.capacity
	victim, least, seen := "", int64(math.MaxInt64), 0
	for key, c := range s.counters {
		if c == keep {
			continue
		}
		if now >= c.expires {
			return key
		}
		value := int64(math.MaxInt64) // the wrong kind: taken only if there is nothing else
		if banned := c.level > 0; banned == amongBans {
			seen++
			value = int64(c.fullness)
			if banned {
				value = c.banUntil
			}
		}
		if value <= least {
			victim, least = key, value
		}
		if seen >= maxSample || seen >= minSample && (amongBans || least < 50) {
			break
		}
	}
	return victim
}
