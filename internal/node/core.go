// Package node assembles a guard from its parts, and runs its background work.
package node

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/callsites"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/state/keyring"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/policy"
)

// Config is optional in every field.
type Config struct {
	// Shared is a store that other nodes use too.
	Shared store.Store
	// Local is a store in the process, such as one that is kept on disk.
	Local Local
	// Memory configures the store that is used if neither is given. Its clock is the node's.
	Memory memory.Config
	Logger *slog.Logger
	// EntryCopy is a file in which to keep the operators' entries, beside a shared store.
	EntryCopy string
	// Downloads is a folder for the copies of lists that have a URL. The default is in the user's cache folder.
	Downloads string
	Demo      bool
	// AwaitsPolicy means that the policy is a stand-in, until [Node.DescribePolicy] says otherwise.
	AwaitsPolicy bool
	// Warnings are what was found wrong before the start, for the log and doctor.
	Warnings []string
	// Name is the node's, for people. The default is the host's.
	Name string
}

// Local is a store in the process.
type Local interface {
	store.Store
	Usage() (subjects, evictions int64)
}

// Core is an engine with all its parts, and nothing that runs by itself.
type Core struct {
	// Engine has the verbs. A way in takes those that it needs as an interface of its own.
	Engine *engine.Engine
	engine.Parts
	Store store.Store
	// Shared means that other nodes may use the store.
	Shared bool
	Log    *slog.Logger

	// inProcess is the store itself or, beside a shared store, its local fallback.
	inProcess Local
	entryCopy *entryCopy // nil if there is none
	callSites callSites
}

// NewCore returns a core for work on a clock of its own. It has no audit trail,
// calls subscribers at once, needs [Core.Sync] now and then, and needs no closing.
func NewCore(p policy.Policy, config Config) (*Core, error) {
	return assemble(p, config, events.NewInlineBus)
}

func assemble(p policy.Policy, config Config, newBus func(*slog.Logger, *events.Stats) *events.Bus) (*Core, error) {
	c := &Core{Shared: config.Shared != nil, Log: cmp.Or(config.Logger, slog.Default())}
	stats := new(events.Stats)
	plans := plan.NewLoader(c.Log, stats)
	plans.Downloads = config.Downloads
	if err := plans.Load(p); err != nil {
		return nil, err
	}
	now := config.Memory.Now
	if now == nil {
		now = time.Now
	}
	c.Store, c.inProcess = config.stores()
	c.callSites.Table = callsites.New(c.Store, now)
	bus := newBus(c.Log, stats)
	counters := failover.New(failover.Config{Store: c.Store, Shared: c.Shared, Events: bus, Stats: stats, Log: c.Log, Now: now})
	if c.Shared {
		c.inProcess = counters.Fallback()
	}
	c.Parts = engine.Parts{
		Plans:    plans,
		Counters: counters,
		Entries:  entries.New(c.Store, now),
		Keys:     keyring.New(c.Store, now),
		Events:   bus,
		Stats:    stats,
		Now:      now,
	}
	c.Engine = engine.New(c.Parts)
	bus.Subscribe(c.Engine.CountBan, events.Ban)
	if config.EntryCopy != "" {
		c.entryCopy = &entryCopy{path: config.EntryCopy, core: c}
		c.entryCopy.load()
	}
	c.Sync(context.Background())
	return c, nil
}

// stores returns the store, and the same again if it is in the process.
func (c Config) stores() (store.Store, Local) {
	if c.Shared != nil {
		return c.Shared, nil
	}
	if c.Local != nil {
		return c.Local, c.Local
	}
	local := memory.New(c.Memory)
	return local, local
}

// Sync follows the entries and the keys, which also shows an idle node whether the store is there.
func (c *Core) Sync(ctx context.Context) {
	err := c.Entries.Sync(ctx)
	if err == nil && c.Plan().NeedsKeys {
		err = c.Keys.Renew(ctx)
	}
	if err == nil {
		err = c.callSites.Sync(ctx)
		c.compileCallSites()
	}
	if err == nil {
		err = c.writeBackBans(ctx)
	}
	if err != nil && ctx.Err() == nil {
		c.Counters.NoteError(err)
	}
	c.Counters.CheckRecovery(ctx)
	c.Engine.WatchAttacks()
}

// Plan returns the compiled policy that is in force.
func (c *Core) Plan() *plan.Plan { return c.Plans.Current() }

// Policy returns a copy of the policy in force.
func (c *Core) Policy() policy.Policy { return plan.Clone(c.Plan().Source) }

// Outage returns why the node is deciding without its store, or nil.
func (c *Core) Outage() error { return c.Counters.Outage() }

// Usage returns how many subjects the process tracks, and how many it has evicted.
func (c *Core) Usage() (subjects, evictions int64) { return c.inProcess.Usage() }

// Resolve finds the client of guarded traffic behind its peer, and watches for a wrong proxy set-up.
func (c *Core) Resolve(peer string, header http.Header) clientip.Client {
	client := c.Plan().Resolver.Resolve(peer, header)
	c.Stats.Proxies.Resolved(client, header)
	if client.Addr == clientip.Unknown && !client.IsProxy {
		c.Stats.UnknownClients.Add(1)
	}
	return client
}
