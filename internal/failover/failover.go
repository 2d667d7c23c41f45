// Package failover keeps decisions going while a shared store is down, and keeps
// a banned flood away from it while it is up.
//
// In an outage a node counts in a local fallback, which starts empty and sees
// only that node's traffic. So counts are then not exact; docs/operations.md has the bounds.
package failover

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
)

const fallbackCapacity = 100_000

// Config is required in every field.
type Config struct {
	Store store.Store
	// Shared means that the store is behind a network, and so can fail.
	Shared bool
	Events *events.Bus
	Stats  *events.Stats
	Log    *slog.Logger
	Now    func() time.Time
}

// Counters is a [store.Counters] that always answers. It is safe for concurrent use.
// Over a store in the process, which cannot fail, it only passes ops on.
type Counters struct {
	*Health
	store   store.Store
	stats   *events.Stats
	started time.Time

	// fallback is nil unless the store is shared.
	fallback *memory.Store
	// fallbackHasBans spares a healthy decision the fallback's lock until the first ban is copied there.
	fallbackHasBans atomic.Bool
	refusals        refusals
	retries         retries
	confirmed       confirmed
	jumps           jumps
	vanished        vanished
	// ownBans has, by key, the end of each ban that began in the fallback. The shared store knows nothing of them.
	ownBans *recent.Map[string, time.Time]
}

// New starts no goroutine: the owner calls [Counters.Retry] and [Health.CheckRecovery] now and then.
func New(config Config) *Counters {
	c := &Counters{
		Health:   &Health{store: config.Store, events: config.Events, stats: config.Stats, log: config.Log, now: config.Now},
		store:    config.Store,
		stats:    config.Stats,
		started:  time.Now(),
		refusals: newRefusals(),
		ownBans:  recent.New[string, time.Time](fallbackCapacity),
	}
	if config.Shared {
		c.fallback = memory.New(memory.Config{Capacity: fallbackCapacity, Now: config.Now})
	}
	return c
}

// Fallback returns the local fallback, or nil if the store is in the process.
func (c *Counters) Fallback() *memory.Store { return c.fallback }

// OnEvict is [memory.Store.OnEvict] for whichever store is in the process.
func (c *Counters) OnEvict(keep memory.Keeper) {
	if c.fallback != nil {
		c.fallback.OnEvict(keep)
	} else if local, ok := c.store.(interface{ OnEvict(memory.Keeper) }); ok {
		local.OnEvict(keep)
	}
}

// Apply runs a decision's ops. One that the store was unavailable for is marked
// Degraded, and has the fallback's result. Err is left only for a fault.
func (c *Counters) Apply(ops []store.Op) {
	if len(ops) == 0 {
		return
	}
	if c.fallback == nil {
		c.store.Apply(ops)
		return
	}
	lookup := c.refusals.find(ops, 0)
	if c.RepeatRefusal(ops, lookup) {
		return
	}
	c.applyShared(ops)
	c.fallBack(ops)
	c.KeepRefusal(ops, lookup)
}

// Capacity is the most that an applied op's count may reach, which is more in the fallback.
func Capacity(op *store.Op) int64 {
	if op.Local {
		return op.Capacity * attempt.LocalFactor
	}
	return op.Capacity
}

func (c *Counters) applyShared(ops []store.Op) {
	before := time.Since(c.started) // the monotonic clock alone is cheaper than time.Now
	c.store.Apply(ops)
	c.stats.CountStoreCall(time.Since(c.started) - before)
}

// fallBack answers for the ops that the store failed, and copies the bans that the others found.
func (c *Counters) fallBack(ops []store.Op) {
	_ = c.noteFirstError(ops) // each op keeps its own
	for i, onlyRead := range store.Chain(ops) {
		op := &ops[i]
		err := op.Err
		switch {
		case err == nil:
			c.copyBan(op)
		case errors.Is(err, store.ErrOverloaded):
			op.Result = store.Result{Status: store.Busy, Shed: true}
		case errors.Is(err, store.ErrUnavailable):
			c.answerFromFallback(op, onlyRead)
		}
		op.InDoubt = err != nil && !errors.Is(err, store.ErrNotSent)
		if op.Repaired {
			c.stats.Repairs.Add(1)
		}
	}
}

func (c *Counters) noteFirstError(ops []store.Op) error {
	for i := range ops {
		if err := ops[i].Err; err != nil {
			c.NoteError(err)
			return err
		}
	}
	return nil
}

// answerFromFallback counts the op there if its rule asks for that. Under any rule, a ban that the node knows of holds.
func (c *Counters) answerFromFallback(op *store.Op, onlyRead bool) {
	verb := op.VerbIf(onlyRead)
	isCancel := !verb.Admits() && verb != store.Record
	if isCancel || !op.Rule.LocalFallback { // a cancel's place is in the shared store, where the retry will find it
		verb = store.Read
	}
	c.applyLocally(op, verb)
	op.OnlyRead = onlyRead
	if !op.Rule.LocalFallback {
		op.Local = false
		if op.Status != store.Banned {
			op.Result = store.Result{Degraded: true}
		}
	}
}

// applyLocally gives the op the result of the verb in the fallback.
func (c *Counters) applyLocally(op *store.Op, verb store.Verb) {
	local := [...]store.Op{*op}
	local[0].Verb = verb
	local[0].Limit *= attempt.LocalFactor
	local[0].Capacity *= attempt.LocalFactor
	c.fallback.Apply(local[:])
	op.Result = local[0].Result
	if op.BanStarted {
		c.ownBans.Put(string(op.Key), c.now().Add(time.Duration(op.Wait)*time.Millisecond))
		c.fallbackHasBans.Store(true)
	}
	op.Degraded = true
	op.Local = true
}

// copyBan keeps the fallback's ban in step with the store's, so that it holds through an outage.
// A ban that began in the fallback stays, or each new outage would hand out fresh guesses.
func (c *Counters) copyBan(op *store.Op) {
	if op.Status != store.Banned && !c.fallbackHasBans.Load() {
		return
	}
	if until, _ := c.ownBans.Get(string(op.Key)); c.now().Before(until) {
		return
	}
	if op.Status == store.Banned {
		c.fallbackHasBans.Store(true)
		c.fallback.SetBan(op.Key, memory.Ban{Level: op.Level, Left: op.Wait, Shadow: op.ShadowBan})
	} else if c.Outage() == nil { // a Redis that is out of memory still answers reads
		if ban := c.fallback.SetBan(op.Key, memory.Ban{}); ban.Level > 0 {
			c.vanished.add(ban, c.now())
		}
	}
}

// Clear runs Clear or Lift ops on the store, and on everything that this node remembers of it.
func (c *Counters) Clear(ops []store.Op) error {
	if len(ops) == 0 {
		return nil
	}
	defer c.ForgetRefusals()
	if c.fallback != nil {
		c.fallback.Apply(ops)
		for i := range ops {
			c.ownBans.Take(string(ops[i].Key))
		}
	}
	c.store.Apply(ops)
	return c.noteFirstError(ops)
}

// UseOnce reports whether this is the first use of an id within its life. In an outage that holds for each node.
func (c *Counters) UseOnce(id string, life time.Duration) bool {
	ops := []store.Op{{
		Rule: &store.Rule{Form: store.Fixed, Window: life.Milliseconds(), Durable: life > time.Hour},
		Key:  []byte("_once:" + id), Verb: store.Hit, Limit: 1, Capacity: 1, Cost: 1,
	}}
	if c.fallback != nil {
		c.fallback.Apply(ops)
	}
	if ops[0].Status == store.OK {
		c.store.Apply(ops)
	}
	return ops[0].Status == store.OK
}
