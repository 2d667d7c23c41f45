package failover

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/iplock/iplock/internal/store"
)

const (
	// refusalLife is how long an unban on another node can go unseen.
	refusalLife = time.Second
	maxRefusals = 20_000
	// Callers that are only ever refused from memory never block. Unless they yield, those that wait for Redis time out.
	yieldEvery = 256
)

// refusals remembers what the store said to a banned client, so that its flood is answered from memory.
type refusals struct {
	seed   maphash.Seed
	byKeys *xsync.Map[uint64, *refusal] // reading it takes no lock, for which the cores would compete
	// generation counts the clearings, so that an answer from before an unban is not kept after it.
	generation atomic.Int64
}

// refusal is the results of one call's ops.
type refusal struct {
	results    []store.Result
	at         time.Duration // since the counters were made
	life       time.Duration
	generation int64
}

// Lookup is what was remembered of some keys before the store was asked.
type Lookup struct {
	keys       uint64
	generation int64
	found      *refusal
}

func newRefusals() refusals {
	return refusals{seed: maphash.MakeSeed(), byKeys: xsync.NewMap[uint64, *refusal]()}
}

func (r *refusals) find(ops []store.Op, client uint64) Lookup {
	l := Lookup{keys: client}
	for i := range ops {
		l.keys = bits.RotateLeft64(l.keys, 1) ^ maphash.Bytes(r.seed, ops[i].Key)
	}
	l.generation = r.generation.Load()
	if kept, ok := r.byKeys.Load(l.keys); ok && kept.generation == l.generation {
		l.found = kept
	}
	return l
}

// ForgetRefusals makes the next decisions ask the store, as they must after an unban or a new policy.
func (c *Counters) ForgetRefusals() {
	c.refusals.generation.Add(1)
}

// FindRefusal looks up a login's remembered refusal. The client is a hash of all that the answers depend on beside the keys.
func (c *Counters) FindRefusal(ops []store.Op, client uint64) Lookup {
	return c.refusals.find(ops, client)
}

// RepeatRefusal gives the ops their remembered results, and reports whether there were any.
func (c *Counters) RepeatRefusal(ops []store.Op, l Lookup) bool {
	if l.found == nil || hasCost(ops) {
		return false
	}
	age := time.Since(c.started) - l.found.at
	if age >= l.found.life {
		return false
	}
	if rand.N(yieldEvery) == 0 {
		runtime.Gosched()
	}
	for i := range ops {
		op := &ops[i]
		op.Result = l.found.results[i]
		op.Wait = max(0, op.Wait-age.Milliseconds())
		op.Reset = max(0, op.Reset-age.Milliseconds())
		op.Repeated = true
		op.Degraded = op.Status == store.Banned && c.Outage() != nil
	}
	return true
}

// KeepRefusal remembers the ops' results if running them again would change nothing in the store.
func (c *Counters) KeepRefusal(ops []store.Op, l Lookup) {
	// The answer took a while to arrive, so the last moments of a ban are left to the store.
	life := min(refusalLife, repeatableBan(ops)-refusalLife)
	if life <= 0 {
		return
	}
	kept := &refusal{at: time.Since(c.started), life: life, generation: l.generation}
	for i := range ops {
		kept.results = append(kept.results, ops[i].Result)
	}
	if c.refusals.byKeys.Size() >= maxRefusals {
		c.refusals.byKeys.Clear()
	}
	c.refusals.byKeys.Store(l.keys, kept)
}

// repeatableBan returns what is left of the ban that refused the ops. It is zero
// if there is none, or if the same ops would count something or prolong the ban.
func repeatableBan(ops []store.Op) time.Duration {
	for i := range ops {
		op := &ops[i]
		switch {
		case op.Stops() && op.Status == store.Banned && !op.Rule.Rolling && allAnswered(ops) && !hasCost(ops):
			return time.Duration(op.Wait) * time.Millisecond
		case op.Stops() || op.Verb == store.Hit || op.Verb == store.Record:
			return 0
		}
	}
	return 0
}

// allAnswered reports whether the shared store gave every op a result.
func allAnswered(ops []store.Op) bool {
	for i := range ops {
		if ops[i].Err != nil || ops[i].Degraded || ops[i].Shed {
			return false
		}
	}
	return true
}

// hasCost reports whether an op costs more than one. Its wait then depends on the cost, so its result is not remembered.
func hasCost(ops []store.Op) bool {
	for i := range ops {
		if ops[i].Cost > 1 {
			return true
		}
	}
	return false
}
