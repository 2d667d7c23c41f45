package redis

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// A call that waits in the node for 1/crowdedShare of the timeout, while Redis answers, shows the node to be crowded.
	crowdedShare = 4
	// crowdedFor is how long the node counts as crowded after that.
	crowdedFor = 2 * time.Second
	// patienceFactor times the timeout is how long a crowded node waits.
	patienceFactor = 10
)

// crowding tells a node's own overload from an outage. In both, calls are late. But under
// overload Redis answers, and counting locally would hand out guesses for making the node busy.
type crowding struct {
	timeout time.Duration
	started time.Time
	until   atomic.Int64 // a duration since started
	// failing is set while Redis has not answered the last call that gave it time to.
	failing atomic.Bool
}

func (c *crowding) patience() time.Duration { return patienceFactor * c.timeout }

func (c *crowding) isCrowded() bool {
	return !c.failing.Load() && int64(time.Since(c.started)) < c.until.Load()
}

// noteWait takes a time that was spent in the node, and not in Redis.
func (c *crowding) noteWait(wait time.Duration) {
	if wait > c.timeout/crowdedShare && !c.failing.Load() {
		c.until.Store(int64(time.Since(c.started) + crowdedFor))
	}
}

// yield lets other goroutines run, which also shows how long the line for a processor is.
func (c *crowding) yield() {
	start := time.Now()
	runtime.Gosched()
	c.noteWait(time.Since(start))
}

// explainsLateness reports whether it is the node's own doing that a deadline has passed.
func (c *crowding) explainsLateness() bool {
	if !c.isCrowded() {
		c.yield()
	}
	return c.isCrowded()
}
