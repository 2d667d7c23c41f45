package node

import (
	"cmp"
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/base/filewatch"
	"github.com/iplock/iplock/internal/base/pace"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

const (
	// Two rounds of sharedSync carry a change from one node to another within a second.
	sharedSync = 400 * time.Millisecond
	// closeGrace is how long Close spends on what is still to be sent or reported.
	closeGrace = 2 * time.Second
)

// Node is a running guard. It is safe for concurrent use.
type Node struct {
	*Core
	// Draining means that the node is about to stop, and should be sent nothing new.
	Draining atomic.Bool
	Name     string
	// Demo means that its traffic is simulated.
	Demo bool
	// Site is the URL of its reverse proxy, if it has one. It is set before the node serves.
	Site string

	started   time.Time
	reporter  reporter
	helpers   helpers
	feeding   feeding
	migration migration
	stop      context.CancelFunc
	stopped   <-chan struct{}
	workers   sync.WaitGroup
	closing   sync.Once
}

// Start returns a node that must be closed. It does not fail for an unreachable store.
func Start(p policy.Policy, config Config) (*Node, error) {
	core, err := assemble(p, config, events.NewBus)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	ctx, stop := context.WithCancel(context.Background())
	n := &Node{Core: core, Name: cmp.Or(config.Name, host), Demo: config.Demo, started: time.Now(), stop: stop, stopped: ctx.Done()}
	for _, warning := range config.Warnings {
		n.SetWarning(warning, warning)
	}
	n.Engine.Recorder = new(history.Recorder)
	if config.AwaitsPolicy {
		n.DescribePolicy(nodes.Policy{Unknown: true})
	}
	n.WriteHistory(ctx) // this also makes the recorder start counting for attack summaries

	n.Events.SubscribeBatches(n.auditTo(store.BanStream), events.Ban, events.WouldBan, events.Reset, events.Trust, events.Suspect, events.ManyFailures, events.AttackStart, events.AttackEnd, events.Quota)
	n.Events.SubscribeBatches(n.auditTo(store.SuspectStream), events.Suspect)
	n.logWarnings(ctx)
	n.every(ctx, n.SyncInterval(), n.Sync)
	n.every(ctx, filewatch.Interval, func(context.Context) { n.Plans.ReloadFiles() })
	n.every(ctx, filewatch.Interval, n.Plans.RefreshRemote)
	n.every(ctx, time.Second, n.logWarnings)
	n.every(ctx, time.Second, func(context.Context) { n.Engine.FlushShares() })
	n.every(ctx, time.Second/2, n.writeReport)
	n.every(ctx, history.FlushInterval, n.WriteHistory)
	n.every(ctx, nodes.Interval, n.SaveTrials)
	if n.Shared {
		n.Events.SubscribeBatches(n.writeBanIndex, events.BanSeen)
		n.every(ctx, failover.RetryInterval, n.Engine.Ledger.Retry)
	}
	if n.entryCopy != nil {
		n.every(ctx, copyInterval, n.entryCopy.save)
	}
	n.startMigration(ctx)
	return n, nil
}

// SyncInterval is how often the store is asked what has changed.
func (c *Core) SyncInterval() time.Duration {
	if c.Shared {
		return sharedSync
	}
	return pace.Beat
}

func (n *Node) every(ctx context.Context, interval time.Duration, work func(context.Context)) {
	n.workers.Go(func() { pace.Every(ctx, interval, work) })
}

// SetPolicy replaces the policy and keeps counts and bans. After an error the old policy stays.
func (n *Node) SetPolicy(p policy.Policy) error {
	if err := n.Plans.Load(p); err != nil {
		return err
	}
	n.Counters.ForgetRefusals()
	n.AwaitMigration()
	return nil
}

// Close stops the background work after a last try at what is pending. It leaves the store open.
func (n *Node) Close() { n.closing.Do(n.close) }

func (n *Node) close() {
	n.stop()
	n.workers.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	n.Engine.Ledger.Retry(ctx)
	n.Engine.FlushShares()
	if err := n.Entries.Sync(ctx); err != nil && n.Entries.HasUnsent() {
		n.Log.Warn("site-wide bans made just now may not have reached the store", "error", err)
	}
	if n.entryCopy != nil {
		n.entryCopy.save(ctx)
	}
	n.WriteHistory(ctx)
	n.SaveTrials(ctx)
	n.writeLastReport(ctx)
	n.Events.Close(closeGrace)
}
