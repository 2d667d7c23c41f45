package memory

import (
	"sync"
	"unsafe"
)

// subjectBytes is about what a plain counter costs, with its place in the shard.
const subjectBytes = 200

// entry is a counter in a shard. It has a lock of its own, so that counting
// for one subject writes to no memory that counting for another reads.
type entry struct {
	sync.Mutex
	check uint64 // of the key's digest; 0 once the entry has left its shard
	counter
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
func (e *entry) edit(d digest, now int64, change func(*counter)) edited {
	e.Lock()
	defer e.Unlock()
	if e.check != d.check {
		return missed
	}
	banUntil := e.banUntil
	if now >= e.expires {
		e.counter = counter{weight: e.weight}
	}
	change(&e.counter)
	switch {
	case e.banUntil != banUntil:
		return banChanged
	case now >= e.expires || e.weigh() != e.weight:
		return resized
	}
	return counted
}

// read returns a copy of the counter. Its slices are still the entry's, and not to be read.
func (e *entry) read() counter {
	e.Lock()
	defer e.Unlock()
	return e.counter
}

// weigh returns how many plain counters take as much memory as this one.
func (c *counter) weigh() uint16 {
	extra := cap(c.marks)*int(unsafe.Sizeof(mark{})) + cap(c.reservations)*int(unsafe.Sizeof(reservation{}))
	return uint16(1 + extra/subjectBytes)
}
