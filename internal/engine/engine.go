// Package engine makes the decisions: it turns a policy and a request into ops
// on a store, and their results into a verdict, also while the store is down.
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/entries"
	"github.com/iplock/iplock/internal/filewatch"
	"github.com/iplock/iplock/internal/netlist"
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
	Logger *slog.Logger
}

// Engine is safe for concurrent use.
type Engine struct {
	store store.Store
	// memory is the store itself, or with a shared store its stand-in for outages.
	memory  *memory.Store
	shared  bool
	entries *entries.Set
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
	stats    stats

	stop    context.CancelFunc
	workers sync.WaitGroup
	closing sync.Once
}

// New starts an engine. It does not fail for an unreachable store.
func New(p policy.Policy, config Config) (*Engine, error) {
	e := &Engine{
		store: config.Shared, shared: config.Shared != nil, now: config.Memory.Now,
		log: cmp.Or(config.Logger, slog.Default()), node: rand.Uint64(), foreign: recent.New[uint64, struct{}](maxForeignIDs),
	}
	if e.now == nil {
		e.now = time.Now
	}
	if e.shared {
		// Its attempts may be settled on another node, so a lapsed place here proves nothing.
		e.memory = memory.New(memory.Config{Capacity: standInCapacity, Now: config.Memory.Now, ForgiveLapsed: true})
	} else {
		e.memory = memory.New(config.Memory)
		e.store = e.memory
	}
	e.entries = entries.New(e.store, e.now)
	if err := e.SetPolicy(p); err != nil {
		return nil, err
	}

	ctx, stop := context.WithCancel(context.Background())
	e.stop = stop
	e.sync(ctx)
	e.every(ctx, syncInterval, e.sync)
	e.every(ctx, filewatch.Interval, e.reloadFiles)
	if e.shared {
		e.every(ctx, retryInterval, e.retry)
	}
	return e, nil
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

// sync follows the entries, which also shows an idle node whether the store is there.
func (e *Engine) sync(ctx context.Context) {
	if err := e.entries.Sync(ctx); err != nil && ctx.Err() == nil {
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
		if err := e.entries.Sync(ctx); err != nil {
			e.log.Warn("site-wide bans made just now may not have reached the store", "error", err)
		}
		e.hooks.close(closeGrace)
	})
}
