// Package engine makes the decisions: it turns a policy and a request into ops
// on a store, and their results into a verdict, also while the store is down.
package engine

import (
	"cmp"
	"context"
	"hash/maphash"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/clientip"
	"github.com/iplock/iplock/internal/entries"
	"github.com/iplock/iplock/internal/filewatch"
	"github.com/iplock/iplock/internal/keyring"
	"github.com/iplock/iplock/internal/netlist"
	"github.com/iplock/iplock/internal/nodes"
	"github.com/iplock/iplock/internal/recent"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/policy"
)

const (
	syncInterval = 400 * time.Millisecond
	// closeGrace is how long Close spends on what is still to be sent or reported.
	closeGrace = 2 * time.Second
)

// Config is optional in every field.
type Config struct {
	// Shared is a store that other nodes use too. It can fail, so it gets a local stand-in.
	Shared store.Store
	// Memory configures the store used without Shared. Its clock is the engine's.
	Memory memory.Config
	// Local replaces the memory store with one that is kept on disk.
	Local  Local
	Logger *slog.Logger
	// Name is the node's, for people. The default is the host's.
	Name string
	// Manual is for an engine on a clock of its own. It has no background work
	// and no audit trail, calls hooks at once, and needs [Engine.Sync] now and then.
	Manual bool
	Trace  Trace
}

// Trace is told of each count that a decision or a settle leaves in the memory store.
type Trace func(rule TallyKey, key []byte, count int64, client netip.Addr)

// Local is a store in the process.
type Local interface {
	store.Store
	Memory() *memory.Store
}

// Engine is safe for concurrent use.
type Engine struct {
	store store.Store
	// memory is the store itself, or with a shared store its stand-in for outages.
	memory  *memory.Store
	shared  bool
	entries *entries.Set
	keyring *keyring.Ring
	trace   Trace
	manual  bool
	name    string
	started time.Time
	now     func() time.Time
	log     *slog.Logger
	node    uint64 // tells this engine's tickets from others'

	plan     atomic.Pointer[plan]
	planning sync.Mutex
	files    map[string]*netlist.File // of the plan in force

	health   health
	refusals refusals
	waiters  waiters
	retries  retries
	foreign  *recent.Map[uint64, struct{}]
	hooks    hooks
	seed     maphash.Seed
	seen     *recent.Map[uint64, struct{}] // bans that were indexed or counted lately

	stats    Stats
	activity nodes.Activity
	watch    clientip.Watch
	origin   atomic.Pointer[nodes.Policy]
	warned   map[string]time.Time
	reported bool

	stop    context.CancelFunc
	workers sync.WaitGroup
	closing sync.Once
}

// New starts an engine. It does not fail for an unreachable store.
func New(p policy.Policy, config Config) (*Engine, error) {
	host, _ := os.Hostname()
	e := &Engine{
		store: config.Shared, shared: config.Shared != nil, now: config.Memory.Now, manual: config.Manual, trace: config.Trace, started: time.Now(),
		log: cmp.Or(config.Logger, slog.Default()), name: cmp.Or(config.Name, host), node: rand.Uint64(), seed: maphash.MakeSeed(),
		foreign: recent.New[uint64, struct{}](maxForeignIDs), seen: recent.New[uint64, struct{}](maxSeen), warned: map[string]time.Time{},
	}
	if e.now == nil {
		e.now = time.Now
	}
	switch {
	case e.shared:
		// Its attempts may be settled on another node, so a lapsed place here proves nothing.
		e.memory = memory.New(memory.Config{Capacity: standInCapacity, Now: config.Memory.Now, ForgiveLapsed: true})
	case config.Local != nil:
		e.store, e.memory = config.Local, config.Local.Memory()
	default:
		e.memory = memory.New(config.Memory)
		e.store = e.memory
	}
	e.entries, e.keyring = entries.New(e.store, e.now), keyring.New(e.store, e.now)
	if err := e.SetPolicy(p); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	e.stop = stop
	e.Sync(ctx)
	e.HookBatches(func(_ context.Context, events []Event) { e.classify(events) }, eventLogin)
	if !e.manual {
		e.startWorkers(ctx)
	}
	return e, nil
}

func (e *Engine) startWorkers(ctx context.Context) {
	e.HookBatches(e.writeAudit, EventBan, EventWouldBan, EventReset)
	e.every(ctx, syncInterval, e.Sync)
	e.every(ctx, filewatch.Interval, e.reloadFiles)
	e.every(ctx, time.Second, e.logWarnings)
	e.every(ctx, nodes.Interval, func(ctx context.Context) { e.writeReport(ctx, false) })
	if e.shared {
		e.HookBatches(e.writeIndex, eventBanSeen)
		e.every(ctx, retryInterval, e.retry)
	}
}

func (e *Engine) every(ctx context.Context, interval time.Duration, work func(context.Context)) {
	e.workers.Go(func() {
		tick := time.NewTicker(interval)
		defer tick.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
				work(ctx)
			}
		}
	})
}

// Sync follows the entries and the keys, which also shows an idle node whether the store is there.
func (e *Engine) Sync(ctx context.Context) {
	err := e.entries.Sync(ctx)
	if err == nil && e.plan.Load().signs {
		err = e.keyring.Renew(ctx)
	}
	if err != nil && ctx.Err() == nil {
		e.noteStoreError(err)
	}
	e.checkRecovery(ctx)
}

// Close stops the background work after a last try at what is pending. It leaves a shared store open.
func (e *Engine) Close() {
	e.closing.Do(func() {
		e.stop()
		e.workers.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
		defer cancel()
		e.retry(ctx)
		if err := e.entries.Sync(ctx); err != nil && e.entries.HasUnsent() {
			e.log.Warn("site-wide bans made just now may not have reached the store", "error", err)
		}
		if e.reported {
			e.writeReport(ctx, true)
		}
		e.hooks.close(closeGrace)
	})
}

// Store returns what holds the state.
func (e *Engine) Store() store.Store { return e.store }

// Shared reports whether other nodes may use the store.
func (e *Engine) Shared() bool { return e.shared }

// Entries returns the node's copy of the entries.
func (e *Engine) Entries() *entries.Set { return e.entries }

// Now reads the engine's clock.
func (e *Engine) Now() time.Time { return e.now() }

// Usage returns how many subjects the process tracks, and how many it has evicted.
func (e *Engine) Usage() (subjects, evictions int64) { return e.memory.Usage() }

// Log returns the logger.
func (e *Engine) Log() *slog.Logger { return e.log }
