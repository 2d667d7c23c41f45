package engine

import (
	"errors"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/policy"
)

const (
	standInCapacity = 100_000
	// localFactor allows for a node seeing only part of the traffic, and for counts starting at zero.
	localFactor = 2
)

// afterStore gives every op that the shared store failed a result from the
// stand-in, and tells the stand-in of the bans that the others found.
func (c *call) afterStore() {
	if !c.shared {
		return
	}
	stopped, noted := false, false
	for i := range c.ops {
		op, ch := &c.ops[i], &c.charges[i]
		if ch.failed, op.Err = op.Err, nil; ch.failed == nil {
			c.copyBan(op)
		} else {
			if !noted {
				c.noteStoreError(ch.failed)
				noted = true
			}
			c.fallBack(i, stopped)
		}
		if op.Repaired {
			c.stats.Repairs.Add(1)
		}
		stopped = stopped || op.Stops()
	}
}

func (c *call) fallBack(i int, stopped bool) {
	op, ch := &c.ops[i], &c.charges[i]
	if !errors.Is(ch.failed, store.ErrUnavailable) {
		return
	}
	local := ch.rule.scene.outage == policy.OutageLocal
	// A settle's place is in the shared store, and waits there for the retry.
	if op.Verb = op.VerbAfter(stopped); !local || !op.Verb.Admits() && op.Verb != store.Record {
		op.Verb = store.Peek
	}
	c.countLocally(i)
	if ch.local = local; !local && op.Status != store.Banned {
		op.Result = store.Result{}
	}
}

func (c *call) countLocally(i int) {
	c.ops[i].Limit *= localFactor
	c.ops[i].Capacity *= localFactor
	c.charges[i].local = true
	c.memory.Apply(c.ops[i : i+1])
}

// copyBan keeps the stand-in's ban in step with the store's, so that it holds through an outage.
func (c *call) copyBan(op *store.Op) {
	switch {
	case op.Status == store.Banned:
		c.health.sawBan.Store(true)
		c.memory.SetBan(op.Key, memory.Ban{Level: op.Level, Left: op.Wait, Shadow: op.ShadowBan})
	case c.health.sawBan.Load() && c.Outage() == nil: // a full Redis still answers reads, and knows nothing of the stand-in's own bans
		c.memory.SetBan(op.Key, memory.Ban{})
	}
}

// reissue is the op as the shared store must get it, whatever an outage has done to it.
func (r *rule) reissue(op store.Op, limit int64) store.Op {
	fresh := r.op(op.Verb, op.Key, limit)
	fresh.Place = op.Place
	return fresh
}
