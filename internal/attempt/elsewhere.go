package attempt

import (
	"cmp"

	"github.com/iplock/iplock/internal/base/sketch"
	"github.com/iplock/iplock/internal/store"
)

// longestEvicted is how long a sketch may keep a count.
const longestEvicted = 2 * day

// Elsewhere is what a full store has kept out of a record. Only strangers are held to it.
type Elsewhere struct {
	// Evicted has the counts of the records that the store has dropped, and Key is this record's key there.
	Evicted *sketch.Sketch[BudgetKey]
	Key     string
	// Twin is the same account's other record while Redis is full: the node's own, or the stored one.
	Twin *Record
}

// BudgetKey names one rule's count for one subject.
type BudgetKey struct {
	Record string
	Rule   RuleID
}

// Evict adds the record's counts to a sketch, as shares of their limits. A ban is a whole limit, and an attempt in flight a failure.
func (r *Record) Evict(to *sketch.Sketch[BudgetKey], key string) {
	for _, rule := range r.kind.Rules {
		if !rule.isForStrangers() {
			continue
		}
		op := store.Op{Limit: rule.Limit}
		r.Inspect(rule, &op)
		if op.Status == store.Banned {
			op.Count = rule.Limit
		}
		if op.InFlight > 0 {
			op.Reset = max(op.Reset, rule.Window)
		}
		if count := op.Count + op.InFlight; count > 0 {
			limit := max(rule.Limit, 1)
			share := min(sketch.Whole, (count*sketch.Whole+limit-1)/limit)
			to.Add(BudgetKey{key, rule.ID}, int(share), r.now, r.now+op.Reset)
		}
	}
}

func (r *Rule) isForStrangers() bool { return r.Scope == Whole && !r.Own && r.Judges.Has(Stranger) }

// addElsewhere adds what is kept elsewhere to an answered op.
func (r *Record) addElsewhere(rule *Rule, op *store.Op, client *Client) {
	if !rule.isForStrangers() || op.Status != store.OK {
		return
	}
	other := r.evictedCount(rule)
	limit := r.capacity(op.Limit)
	if twin := r.Elsewhere.Twin; twin != nil { // both records are counted, so LocalFactor does not apply
		limit = op.Limit
		inTwin := store.Op{Limit: op.Limit}
		twin.Inspect(rule, &inTwin)
		if inTwin.Status == store.Banned {
			inTwin.Count = limit
		}
		other.Count += inTwin.Count
		other.InFlight = inTwin.InFlight
		other.Wait = max(other.Wait, inTwin.Reset)
	} else if other.Count == 0 {
		return
	}
	op.Count += other.Count
	switch room := limit + r.creditFor(rule, client) - op.Count; {
	case room <= 0:
		op.Status = store.Limited
		op.Wait = cmp.Or(other.Wait, op.Reset)
		op.Reset = max(op.Reset, op.Wait)
	case op.Verb == store.Reserve && rule.Holds && op.InFlight+other.InFlight > room:
		op.Status = store.Busy
	}
}

// evictedCount returns a count, and the wait until it falls. There is none once an operator has cleared the rule.
func (r *Record) evictedCount(rule *Rule) store.Result {
	if r.Elsewhere.Evicted == nil || r.now < r.clearedAt(clearedRule, uint64(rule.ID))+longestEvicted {
		return store.Result{}
	}
	share, until := r.Elsewhere.Evicted.Sum(BudgetKey{r.Elsewhere.Key, rule.ID}, r.now)
	count := int64(share) * rule.Limit / sketch.Whole
	if count == 0 {
		return store.Result{}
	}
	return store.Result{Count: count, Wait: until - r.now}
}

// FollowClearings clears, in a node's own record, the rules that have been cleared in the stored one through another node.
// It reports whether there were any.
func (r *Record) FollowClearings(stored *Record) (changed bool) {
	for _, rule := range r.kind.Rules {
		at := stored.clearedAt(clearedRule, uint64(rule.ID))
		if at != 0 && at != r.clearedAt(clearedRule, uint64(rule.ID)) {
			r.Change(rule, store.Clear)
			r.sets[cleared].put(Member{Spelling: clearedRule, Value: uint64(rule.ID), At: at}, maxCleared)
			changed = true
		}
	}
	return changed
}
