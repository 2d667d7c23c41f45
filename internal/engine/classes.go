package engine

import (
	"slices"

	"github.com/iplock/iplock/internal/entries"
	"github.com/iplock/iplock/internal/exits"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/subject"
)

// loginsAtOnce are sent to the store in one call.
const loginsAtOnce = 4

// noteExit passes on a settled attempt that may change its address's class.
func (c *call) noteExit(outcome Outcome) {
	if !c.plan.usesShared || outcome == Cancel || c.plan.protects(c.req.IP) {
		return // behind a proxy that is not trusted, loopback would be "shared" by every attacker too
	}
	if c.findAddressStanding(); outcome == Failure && !c.sharedExit {
		return
	}
	if account, _ := c.hash(&c.plan.account); account != 0 {
		c.emit(Event{Kind: eventLogin, login: exits.Login{
			Address: subject.FormatRange(subject.Client(c.req.IP, c.plan.ipv6Bits)), Account: account, Success: outcome == Success,
		}})
	}
}

func (e *Engine) classify(events []Event) {
	settings := e.plan.Load().source.SharedExits.WithDefaults()
	for some := range slices.Chunk(events, loginsAtOnce) {
		var ops []store.Op
		var ends []int
		for _, event := range some {
			ops = append(ops, exits.Ops(settings, event.login)...)
			ends = append(ends, len(ops))
		}
		e.store.Apply(ops)
		start := 0
		for i, end := range ends {
			e.publishClass(some[i].login.Address, exits.Judge(settings, ops[start:end]))
			start = end
		}
	}
}

// publishClass renews a class only once a part of it has run out, and leaves an operator's word alone.
func (e *Engine) publishClass(address string, class exits.Class) {
	now := e.now()
	entry := entries.Entry{Effect: class.Effect, Subject: address, Note: class.Evidence, Created: now, Expires: now.Add(class.For)}
	old := e.entries.Get(entry.Key())
	if class.Effect == "" || old != nil && (old.Operator != "" || old.Expires.Sub(now) > class.For-class.For/10) {
		return
	}
	if !e.entries.Publish(entry) {
		e.stats.DroppedEntries.Add(1)
	}
}
