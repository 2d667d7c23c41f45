package memory

import (
	"slices"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/counter"
)

// Count is a durable rule's window for one subject, as it is kept on disk. Times are Unix milliseconds.
type Count struct {
	Form     store.Form   `json:"form"`
	Count    int64        `json:"count"`
	At       int64        `json:"at,omitempty"`
	Members  []store.Mark `json:"members,omitempty"`
	Expires  int64        `json:"expires"`
	Fullness uint8        `json:"fullness,omitempty"`
}

// SetCount puts a count back after a restart.
func (s *Store) SetCount(key []byte, count Count) {
	s.edit(key, s.now(), func(c *state) {
		c.Window = counter.Window{Form: count.Form, Count: count.Count, At: count.At, Marks: count.Members}
		if count.Form != store.Fixed && count.Form != store.Bucket {
			c.Count = int64(len(c.Marks))
		}
		c.Expires = max(c.Expires, count.Expires)
		c.fullness = count.Fullness
	})
	s.noteDurable(key)
}

// ChangedCounts returns the durable counts that changed since the last call. One that is gone is nil.
func (s *Store) ChangedCounts() map[string]*Count {
	changed := map[string]*Count{}
	s.eachShard(func(sh *shard) {
		for key, e := range sh.changedCounts {
			changed[key] = nil
			if e != nil {
				changed[key] = e.saved()
			}
		}
		clear(sh.changedCounts)
	})
	return changed
}

// saved returns nil if there is no count.
func (e *entry) saved() *Count {
	e.Lock()
	defer e.Unlock()
	if e.Count <= 0 {
		return nil
	}
	return &Count{Form: e.Form, Count: e.Count, At: e.At, Members: slices.Clone(e.Marks), Expires: e.Expires, Fullness: e.fullness}
}

// noteDurable marks a key's count as changed, unless it has never had one.
func (s *Store) noteDurable(key []byte) {
	d := s.digestOf(key)
	sh := &s.shards[d.shard()]
	sh.Lock()
	defer sh.Unlock()
	e := sh.entries.find(d.slot)
	if e == nil || e.check != d.check || sh.durable == nil {
		return
	}
	if _, known := sh.durable[e]; !known && e.read().Count > 0 {
		sh.durable[e] = string(key)
	}
	if name, known := sh.durable[e]; known {
		sh.changedCounts[name] = e
	}
}

func (s *shard) dropDurable(e *entry) {
	if key, known := s.durable[e]; known {
		s.changedCounts[key] = nil
		delete(s.durable, e)
	}
}
