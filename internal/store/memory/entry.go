package memory

import (
	"sync"
	"unsafe"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/counter"
)

// subjectBytes is about what a plain counter costs, with its place in the shard.
const subjectBytes = 200

// entry is a counter in a shard. It has a lock of its own, so that counting
// for one subject writes to no memory that counting for another reads.
type entry struct {
	sync.Mutex
	check uint64 // of the key's digest; 0 once the entry has left its shard
	state
}

// state is what a key holds: a counter or a log. A log borrows the counter's expiry, and its ban for eviction.
type state struct {
	counter.Counter
	log            *log
	isSaved        bool   // the log has been given out to be kept on disk
	locksAccount   bool   // for eviction
	fullness       uint8  // tenths of the limit in use, for eviction
	weight         uint16 // what it takes of the shard's capacity
	ofOwner, ofBan bool   // the weight is counted in the shard's ownersWeight, or its bansWeight
}

// apply runs an op on the counter, and notes what it is worth.
func (c *state) apply(op *store.Op, verb store.Verb, now int64) {
	if verb == store.Inspect {
		c.Clone().Apply(op, verb, now)
		return
	}
	c.Apply(op, verb, now)
	c.locksAccount = op.Rule.LocksAccount
	c.fullness = uint8(min(10, 10*(op.Count+op.InFlight)/max(op.Capacity, 1)))
	if op.Rule.Valuable {
		c.fullness = max(c.fullness, store.ValuableFullness)
	}
}

// edited says what an edit did, and so what is left for the shard to do.
type edited uint8

const (
	missed     edited = iota // nothing: the entry is not, or no longer, the key's
	counted                  // nothing that the shard keeps track of
	resized                  // the counter has grown, shrunk or emptied
	banChanged               // and perhaps its size too
)

// edit runs change on the counter, which starts anew if it has expired.
func (e *entry) edit(d digest, now int64, change func(*state)) edited {
	e.Lock()
	defer e.Unlock()
	if e.check != d.check {
		return missed
	}
	banUntil := e.BanUntil
	if now >= e.Expires {
		e.state = state{weight: e.weight, ofOwner: e.ofOwner, ofBan: e.ofBan, isSaved: e.isSaved}
	}
	change(&e.state)
	switch {
	case e.BanUntil != banUntil:
		return banChanged
	case now >= e.Expires || e.weigh() != e.weight || e.isEarned() != e.ofOwner:
		return resized
	}
	return counted
}

func (c *state) isEarned() bool { return c.log != nil && c.log.worth.Earned }

// read returns a copy of the counter. Its slices are still the entry's, and not to be read.
func (e *entry) read() state {
	e.Lock()
	defer e.Unlock()
	return e.state
}

// weigh returns how many plain counters take as much memory as this one.
func (c *state) weigh() uint16 {
	extra := cap(c.Marks)*int(unsafe.Sizeof(store.Mark{})) + cap(c.Places)*int(unsafe.Sizeof(counter.Place{}))
	if c.log != nil {
		extra += int(unsafe.Sizeof(*c.log)) + len(c.log.key) + cap(c.log.Past) + cap(c.log.Rows)
		extra += subjectBytes - 1 // rounds up, as the allocator does
	}
	return uint16(1 + extra/subjectBytes)
}
