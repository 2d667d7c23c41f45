package redis

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
)

const (
	redialInterval = time.Second
	linkTick       = 250 * time.Millisecond
	// shardProbes is enough keys that they are unlikely to be all on one shard.
	shardProbes = 16
)

// link keeps a client connected. It replaces the whole client after trouble, which
// drops every stale connection at once and resolves the primary's name afresh.
type link struct {
	option  rueidis.ClientOption
	prefix  string
	newLane func(turns int) *lane
	main    *lane // the only lane, unless clustered

	state    atomic.Pointer[linkState]
	slots    atomic.Pointer[slotMap] // nil unless clustered
	troubled atomic.Bool
	// sharded is set for one endpoint with several shards behind it, which takes one key a call.
	sharded  atomic.Bool
	switches atomic.Int64
	// primaries has the primaries' addresses at the last look.
	primaries string

	stop    context.CancelFunc
	stopped <-chan struct{}
	workers sync.WaitGroup
}

type linkState struct {
	client rueidis.Client
	err    error // why there is no client
}

func newLink(option rueidis.ClientOption, prefix string, newLane func(turns int) *lane) *link {
	ctx, stop := context.WithCancel(context.Background())
	l := &link{option: option, prefix: prefix, newLane: newLane, main: newLane(turnsAlone), stop: stop, stopped: ctx.Done()}
	l.state.Store(&linkState{})
	l.dial(ctx)
	l.workers.Go(func() { l.supervise(ctx) })
	return l
}

func (l *link) current() (rueidis.Client, error) {
	state := l.state.Load()
	return state.client, state.err
}

// noteError asks for a new client if a connection broke or the node is no longer the primary.
func (l *link) noteError(err error) {
	if err != nil && crossSlot.MatchString(err.Error()) {
		l.sharded.Store(true)
	}
	if err != nil && (!answered(err) || demotion.MatchString(err.Error())) {
		l.troubled.Store(true)
	}
}

func (l *link) supervise(ctx context.Context) {
	tick := time.NewTicker(linkTick)
	defer tick.Stop()
	var dialled, mapped time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-tick.C:
			if l.troubled.Load() && now.Sub(dialled) >= redialInterval {
				l.dial(ctx)
				dialled = time.Now()
			} else if client, err := l.current(); err == nil && now.Sub(mapped) >= topologyInterval {
				l.mapSlots(ctx, client)
				mapped = now
			}
			l.watchPrimaries()
		}
	}
}

func (l *link) dial(ctx context.Context) {
	l.troubled.Store(false)
	old := l.state.Load().client
	client, err := rueidis.NewClient(l.option)
	if err != nil {
		l.troubled.Store(true)
		if client != nil {
			client.Close()
		}
		if old == nil {
			l.state.Store(&linkState{err: notSent(err)})
		}
		return
	}
	l.mapSlots(ctx, client)
	l.probeShards(ctx, client)
	l.state.Store(&linkState{client: client})
	if old != nil {
		l.switches.Add(1) // behind one name there may be another server now
		l.workers.Go(func() { l.retire(old) })
	}
}

// watchPrimaries counts a planned failover too, in which no call fails.
func (l *link) watchPrimaries() {
	client, err := l.current()
	if err != nil {
		return
	}
	addresses := slices.Sorted(maps.Keys(client.Nodes()))
	if slots := l.slots.Load(); slots != nil {
		addresses = slices.Sorted(maps.Keys(slots.lanes))
	}
	if now := strings.Join(addresses, " "); now != l.primaries {
		l.primaries = now
		l.switches.Add(1)
	}
}

// probeShards finds out whether a script may have keys of several slots.
func (l *link) probeShards(ctx context.Context, client rueidis.Client) {
	if client.Mode() == rueidis.ClientModeCluster {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, l.option.Dialer.Timeout)
	defer cancel()
	var keys []string
	for n := range int64(shardProbes) {
		keys = append(keys, l.prefix+"_probe:"+text(n))
	}
	err := client.Do(ctx, client.B().Eval().Script("return 1").Numkeys(shardProbes).Key(keys...).Build()).Error()
	l.noteError(err)
}

// retire lets the calls in flight on a replaced client end first.
func (l *link) retire(client rueidis.Client) {
	select {
	case <-time.After(l.option.ConnWriteTimeout):
	case <-l.stopped:
	}
	client.Close()
}

func (l *link) close() {
	l.stop()
	l.workers.Wait()
	if last := l.state.Swap(&linkState{err: notSent(errors.New("the store is closed"))}); last.client != nil {
		last.client.Close()
	}
}
