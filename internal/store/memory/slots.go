package memory

import (
	"iter"
	"math/rand/v2"
	"sync/atomic"
)

const fewestSlots = 8

// slots is a hash table with linear probing that can be read without a lock. A
// general concurrent map costs a second cache miss, and cannot give a random sample.
//
// Everything but find needs the shard's lock.
type slots struct {
	array atomic.Pointer[[]slot] // its length is a power of two
	used  int
}

// slot is free if its entry is nil.
type slot struct {
	hash  atomic.Uint64
	entry atomic.Pointer[entry]
}

func (s *slot) set(hash uint64, e *entry) {
	s.hash.Store(hash)
	s.entry.Store(e)
}

// probe returns the index of the hash's slot, or of the free one where it belongs.
// Its result is named because that leaves [slots.find] just small enough to be inlined.
func probe(array []slot, hash uint64) (i int) {
	mask := len(array) - 1
	i = int(hash) & mask
	for array[i].entry.Load() != nil && array[i].hash.Load() != hash {
		i = (i + 1) & mask
	}
	return i
}

// find returns nil if there is no entry. While the table is being changed, it may miss one or return another.
func (s *slots) find(hash uint64) *entry {
	array := *s.array.Load()
	return array[probe(array, hash)].entry.Load()
}

// add takes a hash that the table does not have.
func (s *slots) add(hash uint64, e *entry) {
	array := *s.array.Load()
	array[probe(array, hash)].set(hash, e)
	s.used++
	if 2*s.used > len(array) {
		s.resize(2 * len(array))
	}
}

func (s *slots) resize(length int) {
	array := make([]slot, length)
	if s.used > 0 {
		for hash, e := range s.all() {
			array[probe(array, hash)].set(hash, e)
		}
	}
	s.array.Store(&array)
}

// remove takes a hash that the table has. Later entries move up, so that no probe stops at the gap.
func (s *slots) remove(hash uint64) {
	array := *s.array.Load()
	mask := len(array) - 1
	gap := probe(array, hash)
	for i := (gap + 1) & mask; array[i].entry.Load() != nil; i = (i + 1) & mask {
		later := array[i].hash.Load()
		fromHome := (i - int(later)) & mask
		fromGap := (i - gap) & mask
		if fromHome >= fromGap {
			array[gap].set(later, array[i].entry.Load())
			gap = i
		}
	}
	array[gap].entry.Store(nil)
	s.used--
}

// all yields each entry with its hash, from a random place on. The table must not change meanwhile.
func (s *slots) all() iter.Seq2[uint64, *entry] {
	return func(yield func(uint64, *entry) bool) {
		array := *s.array.Load()
		start := rand.IntN(len(array))
		for step := range array {
			slot := &array[(start+step)&(len(array)-1)]
			if e := slot.entry.Load(); e != nil && !yield(slot.hash.Load(), e) {
				return
			}
		}
	}
}
