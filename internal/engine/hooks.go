package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// hookQueue events may wait for each hook. Later ones are dropped and counted.
	hookQueue = 4096
	hookBatch = 500
)

type hooks struct {
	mu   sync.Mutex
	list atomic.Pointer[[]*hook]
}

// hook has a queue and a goroutine of its own, so that it delays neither a decision nor another hook.
type hook struct {
	kinds  []EventKind
	handle func(context.Context, []Event)
	queue  chan Event // nil in a manual engine
	stop   context.CancelFunc
	done   chan struct{}
}

// Hook calls handle, one event at a time, for the given kinds until the engine is closed.
func (e *Engine) Hook(handle func(Event), kinds ...EventKind) {
	deliver := func(event Event) {
		defer func() {
			if cause := recover(); cause != nil {
				e.log.Error("an event hook panicked", "panic", cause)
			}
		}()
		handle(event)
	}
	e.HookBatches(func(_ context.Context, events []Event) {
		for _, event := range events {
			deliver(event)
		}
	}, kinds...)
}

// HookBatches is Hook for all the events that are waiting. The context ends when
// the engine is closing, which is the time for a last try and no more.
func (e *Engine) HookBatches(handle func(context.Context, []Event), kinds ...EventKind) {
	ctx, stop := context.WithCancel(context.Background())
	h := &hook{kinds: kinds, handle: handle, stop: stop, done: make(chan struct{})}
	if e.manual {
		close(h.done)
	} else {
		h.queue = make(chan Event, hookQueue)
		go h.run(ctx)
	}
	if cause := e.Outage(); cause != nil && slices.Contains(kinds, EventDegraded) {
		h.queue <- Event{Kind: EventDegraded, Time: e.now(), Err: cause}
	}
	e.hooks.mu.Lock()
	defer e.hooks.mu.Unlock()
	e.hooks.list.Store(new(append(slices.Clone(e.hooks.all()), h)))
}

func (h *hook) run(ctx context.Context) {
	defer close(h.done)
	var batch []Event
	for ctx.Err() == nil || len(h.queue) > 0 {
		select {
		case event := <-h.queue:
			batch = append(batch[:0], event)
		case <-ctx.Done():
			continue
		}
		for len(h.queue) > 0 && len(batch) < hookBatch {
			batch = append(batch, <-h.queue)
		}
		h.handle(ctx, batch)
	}
}

func (h *hooks) all() []*hook {
	if list := h.list.Load(); list != nil {
		return *list
	}
	return nil
}

func (e *Engine) emit(event Event) {
	for _, h := range e.hooks.all() {
		if !slices.Contains(h.kinds, event.Kind) {
			continue
		}
		if h.queue == nil {
			h.handle(context.Background(), []Event{event})
			continue
		}
		select {
		case h.queue <- event:
		default:
			e.stats.DroppedEvents.Add(1)
		}
	}
}

// close lets the hooks finish their queues, but does not wait for one that is stuck.
func (h *hooks) close(grace time.Duration) {
	timeout := time.NewTimer(grace)
	defer timeout.Stop()
	for _, hook := range h.all() {
		hook.stop()
	}
	for _, hook := range h.all() {
		select {
		case <-hook.done:
		case <-timeout.C:
			return
		}
	}
}
