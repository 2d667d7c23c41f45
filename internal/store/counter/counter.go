// Package counter is the arithmetic of one rule for one subject: its window, its ban and its places.
// The Redis scripts are its twin, function for function, and a property test holds the two together.
package counter

import (
	"slices"

	"github.com/iplock/iplock/internal/store"
)

// Counter is one rule's whole state for one subject. Times are Unix milliseconds.
type Counter struct {
	Window
	Places   []Place // by deadline
	BanUntil int64
	// Expires is when the state stops mattering, as of the last op.
	Expires int64
	Level   uint8
	Shadow  bool // the ban was started in shadow mode
}

// Place is held by a piece of work in flight.
type Place struct {
	id       uint64
	deadline int64
}

// Apply runs a verb at a time, and fills in the op's result.
func (c *Counter) Apply(op *store.Op, verb store.Verb, now int64) {
	op.Result = store.Result{}
	c.adapt(op.Rule)
	c.advance(op, now)
	switch verb {
	case store.CheckOnly, store.Hit, store.Reserve:
		op.Status = c.admit(op, verb, now)
	case store.Record:
		c.roll(op.Rule, now)
		c.record(op, now)
	case store.Cancel:
		c.cancel(op)
	case store.Refund:
		c.refund(op.Cost)
	case store.Renew:
		c.cancel(op)
		c.hold(op, now)
	case store.Lift:
		c.BanUntil = min(c.BanUntil, now)
	case store.Clear:
		c.Empty()
		c.Pardon()
	}
	if !verb.Admits() {
		op.Status = c.status(op, now)
	}
	c.report(op, now)
}

// Clone returns a copy that shares nothing.
func (c *Counter) Clone() *Counter {
	copied := *c
	copied.Places = slices.Clone(c.Places)
	copied.Marks = slices.Clone(c.Marks)
	return &copied
}

// adapt brings the state in line with a rule that a reload may have changed.
func (c *Counter) adapt(rule *store.Rule) {
	if c.Form != rule.Form {
		c.Window = Window{Form: rule.Form}
	}
	if c.Shadow && !rule.Shadow {
		c.Pardon()
	}
}

func (c *Counter) advance(op *store.Op, now int64) {
	for len(c.Places) > 0 && c.Places[0].deadline <= now {
		c.Places = slices.Delete(c.Places, 0, 1)
	}
	if c.Level > 0 && now >= c.BanUntil+op.Rule.Forget {
		c.Pardon()
	}
	c.age(op, now)
}

func (c *Counter) status(op *store.Op, now int64) store.Status {
	switch {
	case now < c.BanUntil:
		return store.Banned
	case c.excess(op, op.Value) > 0:
		return store.Limited
	}
	return store.OK
}

func (c *Counter) admit(op *store.Op, verb store.Verb, now int64) store.Status {
	status := c.status(op, now)
	switch {
	case status == store.Banned:
		c.roll(op.Rule, now)
	case status == store.Limited && verb == store.Hit && len(op.Rule.Ban) > 0:
		c.ban(op, now)
		return store.Banned
	case status == store.OK && verb == store.Hit:
		c.add(op, now, op.Value)
	case status == store.OK && verb == store.Reserve:
		return c.reserve(op, now)
	}
	return status
}

func (c *Counter) reserve(op *store.Op, now int64) store.Status {
	if int64(len(c.Places)) >= op.Capacity {
		return store.Busy
	}
	c.hold(op, now)
	return store.OK
}

func (c *Counter) hold(op *store.Op, now int64) {
	inFlight := len(c.Places)
	if inFlight >= store.MaxPlaces {
		return
	}
	deadline := now + op.Rule.Timeout
	if inFlight > 0 {
		deadline = max(deadline, c.Places[inFlight-1].deadline)
	}
	c.Places = append(c.Places, Place{id: op.Place, deadline: deadline})
}

func (c *Counter) cancel(op *store.Op) {
	i := slices.IndexFunc(c.Places, func(p Place) bool { return p.id == op.Place })
	if i >= 0 {
		c.Places = slices.Delete(c.Places, i, i+1)
		op.Found = true
	}
}

func (c *Counter) record(op *store.Op, at int64) {
	if at < c.BanUntil {
		return
	}
	if c.excess(op, op.Value) <= 0 {
		c.add(op, at, op.Value)
	}
	if c.Count >= op.Capacity && len(op.Rule.Ban) > 0 {
		c.ban(op, at)
	}
}

func (c *Counter) ban(op *store.Op, at int64) {
	c.Level = min(c.Level, 254) + 1
	c.BanUntil = at + c.banLength(op.Rule)
	c.Shadow = op.Rule.Shadow
	c.Empty()
	op.BanStarted = true
}

func (c *Counter) roll(rule *store.Rule, now int64) {
	if rule.Rolling && now < c.BanUntil {
		c.BanUntil = max(c.BanUntil, now+c.banLength(rule))
	}
}

func (c *Counter) banLength(rule *store.Rule) int64 {
	return rule.Ban[min(int(c.Level), len(rule.Ban))-1]
}

// Pardon forgets the ban and its level.
func (c *Counter) Pardon() {
	c.Level = 0
	c.BanUntil = 0
	c.Shadow = false
}

// report fills in the result and notes when the state stops mattering.
func (c *Counter) report(op *store.Op, now int64) {
	op.Count = c.Count
	op.InFlight = int64(len(c.Places))
	op.Level = int64(c.Level)
	op.ShadowBan = c.Shadow
	expires := c.roomAt(op, c.Count, now)
	op.Reset = expires - now
	op.Wait = c.roomAt(op, c.excess(op, op.Value), now) - now
	if now < c.BanUntil {
		op.Wait = c.BanUntil - now
		op.Reset = c.BanUntil - now
	}
	if c.Level > 0 {
		expires = max(expires, c.BanUntil+op.Rule.Forget)
		op.JustFreed = now >= c.BanUntil && now < c.BanUntil+store.JustFreedFor
	}
	if len(c.Places) > 0 {
		expires = max(expires, c.Places[len(c.Places)-1].deadline)
	}
	c.Expires = expires
}
