package memory

import "sync"

// digest stands for a key: 128 bits under seeds that no client knows. Comparing
// the keys themselves would cost a cache miss on every decision.
type digest struct{ slot, check uint64 }

func (d digest) shard() uint64 { return d.check % shardCount }

// shard is a bounded part of the keys. Its lock is for adding, removing and
// listing entries, not for counting. It is taken before an entry's, never after.
type shard struct {
	entries slots // by the digest's slot

	sync.Mutex
	bans    map[*entry]string // the keys of those with a ban or a level
	changed map[string]*entry // the keys whose ban changed, if that is tracked; nil if it is gone
	// durable and changedCounts do for durable counts what bans and changed do for bans. Both are nil unless tracked.
	durable       map[*entry]string
	changedCounts map[string]*entry
	changedLogs   map[string]struct{} // by key, if that is tracked
	spare         *entry              // lets a peek at an absent key allocate nothing
	capacity      int
	weight        int
	ownersWeight  int // the part of weight in logs that hold what an owner has earned
	bansWeight    int
	sweepAt       int // the size at which expired entries are next cleared out
	evictions     int64
	keep          Keeper // nil unless set
}

// edit runs change on the key's counter, and keeps the counter if it still holds anything.
func (s *shard) edit(key []byte, d digest, now int64, change func(*state)) {
	e, result := s.editExisting(d, now, change)
	if result == counted {
		return
	}
	s.Lock()
	defer s.Unlock()
	if result == missed { // another caller may have added it since
		e, result = s.editExisting(d, now, change)
	}
	if result == missed {
		e, result = s.create(d, now, change)
	}
	if e != nil {
		s.account(key, d, e, result, now)
		s.makeRoom(e, now)
	}
}

func (s *shard) editExisting(d digest, now int64, change func(*state)) (*entry, edited) {
	e := s.entries.find(d.slot)
	if e == nil {
		return nil, missed
	}
	return e, e.edit(d, now, change)
}

// create returns nil if change leaves nothing to keep.
func (s *shard) create(d digest, now int64, change func(*state)) (*entry, edited) {
	if s.spare == nil {
		s.spare = new(entry)
	}
	e := s.spare
	e.check = d.check
	result := e.edit(d, now, change)
	if now >= e.Expires {
		e.state = state{}
		return nil, missed
	}
	s.spare = nil
	if s.entries.used >= s.sweepAt {
		s.sweep(now)
	}
	if other := s.entries.find(d.slot); other != nil { // another key, whose digest has the same slot
		other.Lock()
		s.remove(d.slot, other)
		other.Unlock()
	}
	s.entries.add(d.slot, e)
	return e, result
}

// account brings the shard in line with an edited entry as it is now, which may be after further edits.
func (s *shard) account(key []byte, d digest, e *entry, result edited, now int64) {
	e.Lock()
	defer e.Unlock()
	if e.check != d.check {
		return
	}
	if now >= e.Expires {
		s.remove(d.slot, e)
		return
	}
	if result == banChanged {
		s.noteBan(key, e)
	}
	s.addWeight(e, -1)
	e.weight = e.weigh()
	e.ofOwner = e.isEarned()
	e.ofBan = e.Level > 0 && !e.ofOwner
	s.addWeight(e, +1)
}

func (s *shard) addWeight(e *entry, sign int) {
	s.weight += sign * int(e.weight)
	if e.ofOwner {
		s.ownersWeight += sign * int(e.weight)
	}
	if e.ofBan {
		s.bansWeight += sign * int(e.weight)
	}
}

func (s *shard) noteBan(key []byte, e *entry) {
	if e.Level == 0 {
		s.dropBan(e)
		return
	}
	name := string(key)
	s.bans[e] = name
	if s.changed != nil && e.log == nil {
		s.changed[name] = e
	}
}

func (s *shard) dropBan(e *entry) {
	if key, banned := s.bans[e]; banned && s.changed != nil && e.log == nil {
		s.changed[key] = nil
	}
	delete(s.bans, e)
}

// remove takes out an entry that the caller has locked.
func (s *shard) remove(slot uint64, e *entry) {
	e.check = 0
	s.dropBan(e)
	s.dropDurable(e)
	if e.isSaved {
		s.noteLog(e.log)
	}
	s.addWeight(e, -1)
	s.entries.remove(slot)
}
