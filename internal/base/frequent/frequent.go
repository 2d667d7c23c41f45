// Package frequent counts the most frequent keys of an endless stream, in a fixed size.
package frequent

import (
	"cmp"
	"slices"
)

const tracked = 512

// Counter follows Misra and Gries: the frequent survive a flood of the rare, and a count is never too high.
// The nil Counter is empty, and [Counter.Add] makes it.
type Counter[K comparable] map[K]int64

// Add counts the key once.
func (c *Counter[K]) Add(key K) {
	if *c == nil {
		*c = Counter[K]{}
	}
	counts := *c
	if len(counts) < tracked || counts[key] > 0 {
		counts[key]++
		return
	}
	for other := range counts {
		counts[other]--
		if counts[other] == 0 {
			delete(counts, other)
		}
	}
}

// Count is at least how often a subject was seen. Its JSON is a stored format.
type Count struct {
	Subject string `json:"subject"`
	Times   int64  `json:"times"`
}

// Counts returns what some counters hold, under the names that are given to their keys.
func Counts[K comparable](name func(K) string, counters ...Counter[K]) (counts []Count) {
	for _, counter := range counters {
		for key, times := range counter {
			counts = append(counts, Count{name(key), times})
		}
	}
	return counts
}

// Top adds up each subject's counts and returns the n highest.
func Top(counts []Count, n int) []Count {
	sums := map[string]int64{}
	for _, count := range counts {
		sums[count.Subject] += count.Times
	}
	top := make([]Count, 0, len(sums))
	for subject, times := range sums {
		top = append(top, Count{subject, times})
	}
	slices.SortFunc(top, func(a, b Count) int { return cmp.Or(cmp.Compare(b.Times, a.Times), cmp.Compare(a.Subject, b.Subject)) })
	return top[:min(n, len(top))]
}
