package failover

import "github.com/iplock/iplock/internal/store"

// Refund follows the Apply of a refused request's ops. It takes back what they counted under
// refundable rules, and leaves them the wait that then holds. It reports whether there was anything.
//
// What a store may have counted without answering stays counted: a refund cannot be repeated safely.
func (c *Counters) Refund(ops []store.Op) (refunded bool) {
	var shared []store.Op
	var owners []*store.Op
	for i := range ops {
		op := &ops[i]
		wasCounted := op.Verb == store.Hit && op.Status == store.OK && !op.OnlyRead
		admitted := wasCounted && op.Rule.Refundable && op.Err == nil && !op.Repeated
		switch {
		case admitted && op.Local:
			c.applyLocally(op, store.Refund)
			op.Status = store.OK
			refunded = true
		case admitted && !op.Degraded:
			shared = append(shared, *op)
			shared[len(shared)-1].Verb = store.Refund
			owners = append(owners, op)
		}
	}
	if len(shared) == 0 {
		return refunded
	}
	c.store.Apply(shared)
	for i, op := range owners {
		if shared[i].Err == nil {
			op.Wait = shared[i].Wait
		}
	}
	return true
}
