package failover

import (
	"github.com/iplock/iplock/internal/store"
)

// CancelUnused follows the Apply of Reserve ops. It cancels what refused
// work has reserved, and what a store that gave no answer may yet reserve.
func (c *Counters) CancelUnused(ops []store.Op, refused bool) {
	var shared, inDoubt []store.Op
	for i := range ops {
		op := &ops[i]
		if op.InDoubt && op.Verb == store.Reserve {
			inDoubt = append(inDoubt, cancelOf(op))
		}
		wasRun := op.Verb == store.Reserve && !op.Repeated && !op.OnlyRead
		reserved := wasRun && op.Status == store.OK && op.InFlight > 0
		if refused && reserved && op.Local {
			c.applyLocally(new(*op), store.Cancel)
		} else if refused && reserved {
			shared = append(shared, cancelOf(op))
		}
	}
	// After a failure the decision has spent its one timeout, so the cancels are left to the retry.
	if len(shared) > 0 && allAnswered(ops) {
		c.store.Apply(shared)
		if c.fallback != nil {
			c.keepConfirmed(shared)
		}
		shared = failed(shared)
	}
	c.retryLater(shared, 0)
	c.retryLater(inDoubt, lateArrivalChecks)
}

func cancelOf(reserve *store.Op) store.Op {
	cancel := *reserve
	cancel.Verb = store.Cancel
	cancel.Result = store.Result{}
	return cancel
}

// failed returns copies of the ops that the store gave no result for.
func failed(ops []store.Op) (copies []store.Op) {
	for i := range ops {
		if ops[i].Err != nil {
			copies = append(copies, ops[i])
		}
	}
	return copies
}

// Release runs Cancel ops for places in the store, and in the local fallback. Those that the store fails are tried again.
func (c *Counters) Release(stored, local []store.Op) {
	if c.fallback == nil {
		c.store.Apply(stored)
		return
	}
	if len(stored) > 0 {
		c.applyShared(stored)
		c.keepConfirmed(stored)
		c.retryLater(failed(stored), 0)
		c.fallBack(stored)
	}
	for i := range local {
		c.applyLocally(&local[i], store.Cancel)
	}
}

// Renew runs Renew ops for places in the store, and in the local fallback. One that fails is not
// tried again, since it might then arrive after the work has ended.
func (c *Counters) Renew(stored, local []store.Op) {
	c.store.Apply(stored)
	for i := range local {
		c.applyLocally(&local[i], store.Renew)
	}
}
