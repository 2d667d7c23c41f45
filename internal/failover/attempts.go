package failover

import (
	"slices"

	"github.com/iplock/iplock/internal/store"
)

// CancelUnused follows the Apply of an attempt's Reserve ops. It cancels what a refused
// attempt reserved, and what a store that gave no answer may yet reserve.
func (c *Counters) CancelUnused(ops []store.Op, refused bool) {
	var shared, inDoubt []store.Op
	stopped := false
	for i := range ops {
		op := &ops[i]
		if op.InDoubt && op.Verb == store.Reserve {
			inDoubt = append(inDoubt, cancelOf(op))
		}
		reserved := op.Verb == store.Reserve && op.Status == store.OK && op.InFlight > 0 && !op.Repeated && !stopped
		if refused && reserved && op.Local {
			c.applyLocally(new(*op), store.Cancel)
		} else if refused && reserved {
			shared = append(shared, cancelOf(op))
		}
		stopped = stopped || !op.Degraded && op.Stops()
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

// Settlement is the ops that end one attempt.
type Settlement struct {
	// Stored are for the reservations in the store.
	Stored []store.Op
	// Local are for those that were made in a local fallback, during an outage.
	Local []store.Op
	// OtherNode means that the fallback was not this node's.
	OtherNode bool
}

// Settle runs the ops, and queues those that the store failed for a retry.
// It tells the first settle of an attempt from a repeat, as far as that can be known.
func (c *Counters) Settle(s Settlement) (first bool) {
	if c.fallback == nil {
		c.store.Apply(s.Stored)
	} else {
		c.settleShared(s.Stored)
		c.settleLocally(s)
	}
	found := func(op store.Op) bool { return op.Found }
	awaitsRetry := len(s.Stored) > 0 && (s.Stored[0].Degraded || s.Stored[0].Shed)
	return awaitsRetry || slices.ContainsFunc(s.Stored, found) || slices.ContainsFunc(s.Local, found)
}

func (c *Counters) settleShared(ops []store.Op) {
	if len(ops) == 0 {
		return
	}
	c.applyShared(ops)
	c.keepConfirmed(ops)
	c.retryLater(failed(ops), 0)
	c.fallBack(ops)
}

// settleLocally adopts an attempt that another node began: that node's fallback
// cannot be reached, so the failure is counted in this one instead.
func (c *Counters) settleLocally(s Settlement) {
	if len(s.Local) == 0 {
		return
	}
	adopt := false
	if s.OtherNode {
		adopt = c.adopted.Put(s.Local[0].Attempt, struct{}{})
	}
	for i := range s.Local {
		op := &s.Local[i]
		verb := op.Verb
		if adopt && verb == store.Fail {
			verb = store.Record
		}
		c.applyLocally(op, verb)
		op.Found = op.Found || adopt
	}
}

// Renew runs Renew ops for reservations in the store, and in the local fallback. One that fails is not
// tried again, since it might then arrive after the attempt has ended.
func (c *Counters) Renew(stored, local []store.Op) {
	c.store.Apply(stored)
	for i := range local {
		c.applyLocally(&local[i], store.Renew)
	}
}
