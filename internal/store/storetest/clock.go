package storetest

import (
	"sync/atomic"
	"time"
)

// Clock is a fake clock. It starts in the year 2100, so that Redis expires no key stamped with it.
type Clock struct{ elapsed atomic.Int64 }

// Now returns the fake time.
func (c *Clock) Now() time.Time {
	return time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(c.elapsed.Load()))
}

// Advance moves the clock, backwards too.
func (c *Clock) Advance(d time.Duration) { c.elapsed.Add(int64(d)) }
