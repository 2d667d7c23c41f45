package failover

import (
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const (
	// vanishedLife is longer than a node takes to notice that the store has been emptied.
	vanishedLife = 5 * time.Second
	maxVanished  = 1000
)

// vanished holds the latest copies of bans that the store turned out not to have any more.
// Either an operator has lifted them, or the store has just been emptied.
type vanished struct {
	mu   sync.Mutex
	bans []vanishedBan
}

type vanishedBan struct {
	store.SavedCounter
	at time.Time
}

func (v *vanished) add(ban store.SavedCounter, now time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.bans = append(v.bans[max(0, len(v.bans)+1-maxVanished):], vanishedBan{ban, now})
}

// KnownBans returns the running bans that this node has seen, for a store that has just been emptied.
func (c *Counters) KnownBans() []store.SavedCounter {
	bans := c.fallback.SavedBans()
	c.vanished.mu.Lock()
	defer c.vanished.mu.Unlock()
	for _, ban := range c.vanished.bans {
		if c.now().Sub(ban.at) < vanishedLife {
			bans = append(bans, ban.SavedCounter)
		}
	}
	return slices.DeleteFunc(bans, func(ban store.SavedCounter) bool { return ban.Shadow })
}
