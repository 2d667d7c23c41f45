package redis

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
)

const (
	redialInterval = time.Second
	linkTick       = 250 * time.Millisecond
)

// link keeps a client connected. It replaces the whole client after trouble, which
// drops every stale connection at once and resolves the primary's name afresh.
type link struct {
	option  rueidis.ClientOption
	newLane func() *lane
	main    *lane // the only lane, unless clustered

	state    atomic.Pointer[linkState]
	slots    atomic.Pointer[slotMap] // nil unless clustered
	troubled atomic.Bool

	stop    context.CancelFunc
	stopped <-chan struct{}
	workers sync.WaitGroup
}

type linkState struct {
	client rueidis.Client
	err    error // why there is no client
}

func newLink(option rueidis.ClientOption, newLane func() *lane) *link {
	ctx, stop := context.WithCancel(context.Background())
	l := &link{option: option, newLane: newLane, main: newLane(), stop: stop, stopped: ctx.Done()}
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
	l.state.Store(&linkState{client: client})
	if old != nil {
		l.workers.Go(func() { l.retire(old) })
	}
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
