package events

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// queueLength events may wait for each subscriber. Later ones are dropped and counted.
	queueLength = 4096
	maxBatch    = 500
)

// Bus carries events to subscribers. Delivery is not guaranteed: a subscriber that falls behind loses events.
type Bus struct {
	log    *slog.Logger
	stats  *Stats
	inline bool

	subscribing sync.Mutex
	subscribers atomic.Pointer[[]*subscriber]
	// outage is the Degraded event of an outage that has not ended.
	outage atomic.Pointer[Event]
}

// subscriber has a queue and a goroutine of its own, so that it delays neither a decision nor another subscriber.
type subscriber struct {
	kinds  []Kind
	handle func(context.Context, []Event)
	queue  chan Event
	stop   context.CancelFunc
	done   chan struct{}
}

// NewBus returns a bus that delivers in the background. It must be closed.
func NewBus(log *slog.Logger, stats *Stats) *Bus {
	b := &Bus{log: log, stats: stats}
	b.subscribers.Store(new([]*subscriber))
	return b
}

// NewInlineBus returns a bus whose Publish calls the subscribers itself, for a replay on a clock of its own.
func NewInlineBus(log *slog.Logger, stats *Stats) *Bus {
	b := NewBus(log, stats)
	b.inline = true
	return b
}

// Subscribe calls handle, one event at a time, for the given kinds. A panic in it is logged.
func (b *Bus) Subscribe(handle func(Event), kinds ...Kind) {
	deliver := func(event Event) {
		defer func() {
			if cause := recover(); cause != nil {
				b.log.Error("an event hook panicked", "panic", cause)
			}
		}()
		handle(event)
	}
	b.SubscribeBatches(func(_ context.Context, batch []Event) {
		for _, event := range batch {
			deliver(event)
		}
	}, kinds...)
}

// SubscribeBatches is Subscribe for all the events that are waiting. The context
// ends when the bus is closing, which is the time for a last try and no more.
// A subscriber that joins during an outage is told of it.
func (b *Bus) SubscribeBatches(handle func(context.Context, []Event), kinds ...Kind) {
	s := &subscriber{kinds: kinds, handle: handle}
	if !b.inline {
		s.start()
	}
	if outage := b.outage.Load(); outage != nil {
		b.deliver(s, *outage)
	}
	b.subscribing.Lock()
	defer b.subscribing.Unlock()
	all := append(slices.Clone(*b.subscribers.Load()), s)
	b.subscribers.Store(&all)
}

// Publish hands the event to those who subscribed to its kind.
func (b *Bus) Publish(event Event) {
	switch event.Kind {
	case Degraded:
		b.outage.Store(new(event))
	case Recovered:
		b.outage.Store(nil)
	}
	for _, s := range *b.subscribers.Load() {
		b.deliver(s, event)
	}
}

func (b *Bus) deliver(s *subscriber, event Event) {
	if !slices.Contains(s.kinds, event.Kind) {
		return
	}
	if b.inline {
		s.handle(context.Background(), []Event{event})
		return
	}
	select {
	case s.queue <- event:
	default:
		b.stats.DroppedEvents.Add(1)
	}
}

// Close lets the subscribers finish their queues, but waits no longer than grace for one that is stuck.
func (b *Bus) Close(grace time.Duration) {
	if b.inline {
		return
	}
	timeout := time.NewTimer(grace)
	defer timeout.Stop()
	all := *b.subscribers.Load()
	for _, s := range all {
		s.stop()
	}
	for _, s := range all {
		select {
		case <-s.done:
		case <-timeout.C:
			return
		}
	}
}

func (s *subscriber) start() {
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.queue = make(chan Event, queueLength)
	s.done = make(chan struct{})
	go s.run(ctx)
}

func (s *subscriber) run(ctx context.Context) {
	defer close(s.done)
	var batch []Event
	for ctx.Err() == nil || len(s.queue) > 0 {
		select {
		case event := <-s.queue:
			batch = append(batch[:0], event)
		case <-ctx.Done():
			continue
		}
		for len(s.queue) > 0 && len(batch) < maxBatch {
			batch = append(batch, <-s.queue)
		}
		s.handle(ctx, batch)
	}
}
