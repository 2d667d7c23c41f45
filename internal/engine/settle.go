package engine

import (
	"errors"

	"github.com/iplock/iplock/internal/store"
)

// maxForeignIDs attempts of other nodes are remembered in an outage, so that settling one twice counts once.
const maxForeignIDs = 50_000

var settleVerbs = map[Outcome]store.Verb{Success: store.Succeed, Failure: store.Fail, Cancel: store.Cancel}

// Settle ends an attempt and returns the decision for the next try. It takes no
// context: a client must not erase a failure by hanging up.
func (e *Engine) Settle(t *Ticket, outcome Outcome) (Decision, error) {
	verb, ok := settleVerbs[outcome]
	if !ok {
		return Decision{}, Invalid("outcome", "%.40q is not success, failure or cancel", outcome)
	}
	c := e.blankCall(&Request{IP: t.IP, Account: string(t.Account)})
	defer c.release()
	c.agent = t.Agent
	sc := c.plan.scenes[t.Scene]
	if sc == nil { // a reload removed it, and its counts no longer matter
		return Decision{Verdict: Allow, Scene: t.Scene}, nil
	}
	c.scenes = append(c.scenes, sc)

	c.pushPlaces(sc, t, verb, false)
	if len(c.ops) > 0 {
		c.apply()
		c.retryLater(failedOps(c.ops), 0)
		c.afterStore()
	}
	shared := len(c.ops)
	c.pushPlaces(sc, t, verb, true)
	c.settleLocally(t, shared)

	c.announceBans()
	d, err := &c.decision, c.conclude()
	if spentDevice(d) { // the next try is an ordinary one
		*d = Decision{Verdict: Allow, Scene: sc.name, Degraded: d.Degraded}
	}
	if c.settledNow() {
		sc.stats.settled(outcome).Add(1)
		c.noteFreed()
		c.noteExit(outcome)
		c.emit(Event{Kind: EventSettled, Time: c.now(), Scene: sc.name, IP: t.IP, Account: c.loggedAccount(), Outcome: outcome})
	}
	if outcome == Success { // on a repeat too: the first answer may have been lost
		d.DeviceToken = c.issueToken(sc, t)
	}
	return *d, err
}

func (c *call) pushPlaces(sc *scene, t *Ticket, verb store.Verb, local bool) {
	for _, p := range t.Places {
		r := sc.rule(p.Rule)
		if r == nil || p.Local != local {
			continue
		}
		start := len(c.keys)
		c.keys = append(append(c.keys, r.prefix...), p.Subject...)
		op := c.push(r, verb, c.keys[start:], min(max(p.Limit, 1), r.maxLimit))
		op.Place, op.Value = t.ID, p.Value
	}
}

// settleLocally settles the places, from index first on, that were taken during an outage.
// Those of another node cannot be reached, so a failure is counted here instead.
func (c *call) settleLocally(t *Ticket, first int) {
	if first == len(c.ops) {
		return
	}
	adopt := t.Node != c.node && c.foreign.Put(t.ID, struct{}{})
	for i := first; i < len(c.ops); i++ {
		op := &c.ops[i]
		if adopt && op.Verb == store.Fail {
			op.Verb = store.Record
		}
		c.charges[i].failed = store.ErrUnavailable
		c.countLocally(i)
		op.Found = op.Found || adopt
	}
}

// settledNow tells the first settle of an attempt from a repeat, as far as that can be known.
func (c *call) settledNow() bool {
	for i := range c.ops {
		if c.ops[i].Found {
			return true
		}
	}
	return len(c.ops) == 0 || errors.Is(c.charges[0].failed, store.ErrUnavailable) && c.ops[0].Verb == store.Peek
}
