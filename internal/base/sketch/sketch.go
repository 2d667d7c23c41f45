// Package sketch adds up shares by key in a fixed amount of memory: a count-min sketch whose counts expire.
// It may overstate a key's sum, and keep it for longer than asked, but does not understate it.
package sketch

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Whole is the most that a sum can be. Most small numbers divide it.
	Whole = 240
	// cellsPerKey cells hold each key's sum, and the lowest of them is the best estimate.
	cellsPerKey = 3
	cellCount   = 1 << 22
)

// A share is kept until the end of a period: the shortest of these that is as long as its life.
// So two periods of each length are in use, and the memory is at most six times cellCount bytes.
var periodLengths = [...]time.Duration{15 * time.Minute, time.Hour, 24 * time.Hour}

// Sketch is safe for concurrent use. It takes no memory until the first Add. Times are Unix milliseconds.
type Sketch[K comparable] struct {
	seed    maphash.Seed
	lastEnd atomic.Int64

	mu      sync.Mutex
	periods []period // the one that ends last comes first
}

type period struct {
	end   int64
	cells []uint8
}

// New returns an empty sketch, in which nobody can tell which keys share cells.
func New[K comparable]() *Sketch[K] { return &Sketch[K]{seed: maphash.MakeSeed()} }

// IsEmpty reports whether everything that was added has expired.
func (s *Sketch[K]) IsEmpty(now int64) bool { return now >= s.lastEnd.Load() }

// Add counts a share of [Whole] until a time, or for a day if that is sooner.
func (s *Sketch[K]) Add(key K, share int, now, until int64) {
	places := s.placesOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.openPeriod(now, until)
	// Raising only the cells that are too low keeps other keys' estimates down.
	sum := uint8(min(Whole, p.estimate(places)+share))
	for _, place := range places {
		p.cells[place] = max(p.cells[place], sum)
	}
}

// Sum returns the key's share, and when that next gets smaller.
func (s *Sketch[K]) Sum(key K, now int64) (share int, until int64) {
	places := s.placesOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.periods {
		if part := p.estimate(places); now < p.end && part > 0 && share < Whole {
			share = min(Whole, share+part)
			until = p.end
		}
	}
	return share, until
}

func (s *Sketch[K]) openPeriod(now, until int64) period {
	end := periodEnd(now, until)
	s.periods = slices.DeleteFunc(s.periods, func(p period) bool { return p.end <= now })
	i, exists := slices.BinarySearchFunc(s.periods, end, func(p period, end int64) int { return cmp.Compare(end, p.end) })
	if !exists {
		s.periods = slices.Insert(s.periods, i, period{end: end, cells: make([]uint8, cellCount)})
		s.lastEnd.Store(s.periods[0].end)
	}
	return s.periods[i]
}

func periodEnd(now, until int64) int64 {
	var length int64
	for _, candidate := range periodLengths {
		length = candidate.Milliseconds()
		if until-now <= length {
			break
		}
	}
	until = min(until, now+length)
	return (until + length - 1) / length * length
}

func (s *Sketch[K]) placesOf(key K) (places [cellsPerKey]uint32) {
	hash := maphash.Comparable(s.seed, key)
	first, step := uint32(hash), uint32(hash>>32)|1
	for i := range places {
		places[i] = (first + uint32(i)*step) % cellCount
	}
	return places
}

func (p period) estimate(places [cellsPerKey]uint32) int {
	lowest := Whole
	for _, place := range places {
		lowest = min(lowest, int(p.cells[place]))
	}
	return lowest
}
