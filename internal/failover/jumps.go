package failover

import (
	"sync"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// smallestJump is more than a slow answer can make the store's clock seem off by.
const smallestJump = 5 * time.Second

// jumps detects steps forward of the store's clock, by comparing it with the node's monotonic one.
type jumps struct {
	mu sync.Mutex
	// storeTime is the store's latest, as it was at nodeTime.
	storeTime int64
	nodeTime  time.Time
	last      store.Jump
}

// note takes a reading of both clocks, and returns the last jump.
func (j *jumps) note(storeTime int64, nodeTime time.Time) store.Jump {
	j.mu.Lock()
	defer j.mu.Unlock()
	expected := j.storeTime + nodeTime.Sub(j.nodeTime).Milliseconds()
	if ahead := storeTime - expected; j.storeTime != 0 && ahead > smallestJump.Milliseconds() {
		j.last = store.Jump{From: expected, Size: ahead}
	}
	j.storeTime = storeTime
	j.nodeTime = nodeTime
	return j.last
}
