package memory

import (
	"slices"

	"github.com/iplock/iplock/internal/store"
)

// counter is one rule's whole state for one subject. The Redis scripts are its
// twin, function for function, and a property test holds the two together.
type counter struct {
	window
	reservations []reservation // by deadline
	banUntil     int64
	expires      int64
	level        uint8
	shadow       bool   // the ban was started in shadow mode
	locksAccount bool   // for eviction
	fullness     uint8  // tenths of the limit in use, for eviction
	weight       uint16 // what it takes of the shard's capacity
}

type reservation struct {
	id, value, spelling uint64
	deadline            int64
}

// valuableFullness ranks a barely used valuable key above a subject's first failure, which is all that a flood leaves, and below its later ones.
const valuableFullness = 3

// apply runs one op at time now. With forgive, a lapsed reservation is dropped instead of counted as a failure.
func (c *counter) apply(op *store.Op, verb store.Verb, now int64, forgive bool) {
	op.Result = store.Result{}
	c.adapt(op.Rule)
	for len(c.reservations) > 0 && c.reservations[0].deadline <= now-op.Delay {
		lapsed := c.reservations[0]
		c.reservations = slices.Delete(c.reservations, 0, 1)
		if !forgive {
			c.advance(op, lapsed.deadline)
			c.record(op, lapsed.deadline, lapsed.value, lapsed.spelling)
		}
	}
	c.advance(op, now)

	if verb == store.Read || verb == store.CheckAbsent || verb == store.Remember {
		op.Found = c.indexOf(op.Value) >= 0
	}
	switch verb {
	case store.CheckAbsent:
		if op.Found {
			op.Status = store.Limited
		}
	case store.Remember:
		if !op.Found && c.count >= op.Capacity {
			c.drop(0)
		}
		c.add(op, now, op.Value, 0)
	case store.Forget:
		c.drop(c.indexOf(op.Value))
	case store.CheckOnly, store.Hit, store.Reserve:
		op.Status = c.admit(op, verb, now)
	case store.Record:
		c.roll(op.Rule, now)
		c.record(op, now, op.Value, op.Spelling)
	case store.Fail, store.Cancel, store.Succeed:
		c.settle(op, verb, now)
	case store.Refund:
		c.refund(op.Cost)
	case store.Renew:
		c.settle(op, store.Cancel, now)
		c.hold(op, now)
	case store.Lift:
		c.banUntil = min(c.banUntil, now)
	case store.Clear:
		c.empty()
		c.pardon()
	}
	if !verb.Admits() {
		op.Status = c.status(op, now)
	}
	c.report(op, now)
}

func (c *counter) clone() *counter {
	copied := *c
	copied.reservations, copied.marks = slices.Clone(c.reservations), slices.Clone(c.marks)
	return &copied
}

// adapt brings the state in line with a rule that a reload may have changed.
func (c *counter) adapt(rule *store.Rule) {
	if c.form != rule.Form {
		c.window = window{form: rule.Form}
	}
	if c.shadow && !rule.Shadow {
		c.pardon()
	}
}

func (c *counter) advance(op *store.Op, now int64) {
	if c.level > 0 && now >= c.banUntil+op.Rule.Forget {
		c.pardon()
	}
	c.age(op, now)
}

func (c *counter) status(op *store.Op, now int64) store.Status {
	switch {
	case now < c.banUntil:
		return store.Banned
	case c.excess(op, op.Value) > 0:
		return store.Limited
	}
	return store.OK
}

func (c *counter) admit(op *store.Op, verb store.Verb, now int64) store.Status {
	status := c.status(op, now)
	switch {
	case status == store.Banned:
		c.roll(op.Rule, now)
	case status == store.Limited && verb == store.Hit && len(op.Rule.Ban) > 0:
		c.ban(op, now)
		return store.Banned
	case status == store.OK && verb == store.Hit:
		c.add(op, now, op.Value, 0)
	case status == store.OK && verb == store.Reserve:
		return c.reserve(op, now)
	}
	return status
}

func (c *counter) reserve(op *store.Op, now int64) store.Status {
	inFlight := int64(len(c.reservations))
	if op.Rule.Holds && (c.count+inFlight >= op.Capacity || inFlight >= store.MaxReservations) {
		return store.Busy
	}
	c.hold(op, now)
	return store.OK
}

func (c *counter) hold(op *store.Op, now int64) {
	inFlight := len(c.reservations)
	if inFlight >= store.MaxReservations {
		return
	}
	deadline := now + op.Rule.Timeout
	if inFlight > 0 {
		deadline = max(deadline, c.reservations[inFlight-1].deadline)
	}
	c.reservations = append(c.reservations, reservation{id: op.Attempt, value: op.Value, spelling: op.Spelling, deadline: deadline})
}

func (c *counter) settle(op *store.Op, verb store.Verb, now int64) {
	i := slices.IndexFunc(c.reservations, func(p reservation) bool { return p.id == op.Attempt })
	if i < 0 {
		return
	}
	held := c.reservations[i]
	c.reservations = slices.Delete(c.reservations, i, i+1)
	op.Found = true
	switch {
	case verb == store.Fail:
		c.record(op, now, held.value, held.spelling)
	case verb == store.Succeed && held.spelling != 0 && held.spelling == c.spelling:
		c.empty()
	}
}

func (c *counter) record(op *store.Op, at int64, value, spelling uint64) {
	if at < c.banUntil {
		return
	}
	if c.excess(op, value) <= 0 {
		c.add(op, at, value, spelling)
	}
	if c.count >= op.Capacity && len(op.Rule.Ban) > 0 {
		c.ban(op, at)
	}
}

func (c *counter) ban(op *store.Op, at int64) {
	c.level = min(c.level, 254) + 1
	c.banUntil = at + c.banLength(op.Rule)
	c.shadow = op.Rule.Shadow
	c.empty()
	op.BanStarted = true
}

func (c *counter) roll(rule *store.Rule, now int64) {
	if rule.Rolling && now < c.banUntil {
		c.banUntil = max(c.banUntil, now+c.banLength(rule))
	}
}

func (c *counter) banLength(rule *store.Rule) int64 {
	return rule.Ban[min(int(c.level), len(rule.Ban))-1]
}

func (c *counter) pardon() { c.level, c.banUntil, c.shadow = 0, 0, false }

// report fills in the result and notes when the state stops mattering.
func (c *counter) report(op *store.Op, now int64) {
	op.Count, op.InFlight, op.Level, op.ShadowBan = c.count, int64(len(c.reservations)), int64(c.level), c.shadow
	expires := c.roomAt(op, c.count, now)
	op.Reset = expires - now
	op.Wait = c.roomAt(op, c.excess(op, op.Value), now) - now
	if now < c.banUntil {
		op.Wait, op.Reset = c.banUntil-now, c.banUntil-now
	}
	if c.level > 0 {
		c.locksAccount = op.Rule.LocksAccount
		expires = max(expires, c.banUntil+op.Rule.Forget)
		op.JustFreed = now >= c.banUntil && now < c.banUntil+store.JustFreedFor
	}
	if len(c.reservations) > 0 {
		expires = max(expires, c.reservations[len(c.reservations)-1].deadline+op.Rule.TTLAfterLastAttempt())
	}
	c.expires = expires
	c.fullness = uint8(min(10, 10*(op.Count+op.InFlight)/max(op.Capacity, 1)))
	if op.Rule.Valuable {
		c.fullness = max(c.fullness, valuableFullness)
	}
}
