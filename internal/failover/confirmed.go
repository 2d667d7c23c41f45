package failover

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const (
	// confirmedLife is longer than a deposed primary goes on confirming writes that are then lost.
	confirmedLife = 30 * time.Second
	maxConfirmed  = 10_000
)

// switcher is a store whose primary can be replaced by a replica.
type switcher interface {
	// Switches grows whenever that may have happened.
	Switches() int64
}

// confirmed holds the latest successes and cancels. A failover can keep the start of an attempt and
// lose its settle, and the honest attempt would then lapse into a failure.
type confirmed struct {
	mu       sync.Mutex
	settles  []retry
	switches int64
}

// keepConfirmed copies the ops that the store has answered.
func (c *Counters) keepConfirmed(ops []store.Op) {
	var kept []store.Op
	for _, op := range ops {
		if op.Err == nil {
			op.Key = bytes.Clone(op.Key) // the caller reuses its buffer
			kept = append(kept, op)
		}
	}
	if kept != nil {
		c.confirmed.add(retry{ops: kept})
	}
}

func (c *confirmed) add(settle retry) {
	settle.since = time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.settles) == maxConfirmed {
		c.settles = c.settles[1:]
	}
	c.settles = append(c.settles, settle)
}

// doubtedSettles returns the confirmed settles if the primary has changed since the last call.
func (c *Counters) doubtedSettles() (doubted []retry) {
	c.confirmed.mu.Lock()
	defer c.confirmed.mu.Unlock()
	for len(c.confirmed.settles) > 0 && time.Since(c.confirmed.settles[0].since) > confirmedLife {
		c.confirmed.settles = c.confirmed.settles[1:]
	}
	replicated, ok := c.store.(switcher)
	if !ok {
		return nil
	}
	switches := replicated.Switches()
	if switches == c.confirmed.switches {
		return nil
	}
	c.confirmed.switches = switches
	for _, settle := range c.confirmed.settles { // they stay, since a failover can look like two
		doubted = append(doubted, retry{ops: slices.Clone(settle.ops), appends: settle.appends, since: settle.since})
	}
	return doubted
}
