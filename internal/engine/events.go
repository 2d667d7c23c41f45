package engine

import (
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// hookQueue events may wait for each hook. Later ones are dropped and counted.
const hookQueue = 4096

// EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	EventBan       EventKind = "ban"
	EventWouldBan  EventKind = "would_ban"
	EventDegraded  EventKind = "degraded"
	EventRecovered EventKind = "recovered"
	EventError     EventKind = "error"
)

// Notable are the kinds that people want to hear of.
var Notable = []EventKind{EventBan, EventWouldBan, EventDegraded, EventRecovered, EventError}

// Event is something that happened. The root package documents the fields that it shares.
type Event struct {
	Kind     EventKind
	Time     time.Time
	Scene    string
	Rule     string
	Subject  string
	IP       netip.Addr
	Count    int
	Level    int
	Until    time.Time
	SiteWide bool
	Err      error
}

type hooks struct {
	mu   sync.Mutex
	list atomic.Pointer[[]*hook]
}

// hook has a queue and a goroutine of its own, so that it delays neither a decision nor another hook.
type hook struct {
	kinds      []EventKind
	queue      chan Event
	stop, done chan struct{}
}

// Hook calls handle, one event at a time, for the given kinds until the engine is closed.
func (e *Engine) Hook(handle func(Event), kinds ...EventKind) {
	h := &hook{kinds: kinds, queue: make(chan Event, hookQueue), stop: make(chan struct{}), done: make(chan struct{})}
	deliver := func(event Event) {
		defer func() {
			if cause := recover(); cause != nil {
				e.log.Error("an event hook panicked", "panic", cause)
			}
		}()
		handle(event)
	}
	go func() {
		defer close(h.done)
		for {
			select {
			case event := <-h.queue:
				deliver(event)
			case <-h.stop:
				for len(h.queue) > 0 {
					deliver(<-h.queue)
				}
				return
			}
		}
	}()
	if cause := e.Outage(); cause != nil && slices.Contains(kinds, EventDegraded) {
		h.queue <- Event{Kind: EventDegraded, Time: e.now(), Err: cause}
	}
	e.hooks.mu.Lock()
	defer e.hooks.mu.Unlock()
	e.hooks.list.Store(new(append(slices.Clone(e.hooks.all()), h)))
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
		select {
		case h.queue <- event:
		default:
			e.stats.droppedEvents.Add(1)
		}
	}
}

// close lets the hooks finish their queues, but does not wait for one that is stuck.
func (h *hooks) close(grace time.Duration) {
	timeout := time.NewTimer(grace)
	defer timeout.Stop()
	for _, hook := range h.all() {
		close(hook.stop)
	}
	for _, hook := range h.all() {
		select {
		case <-hook.done:
		case <-timeout.C:
			return
		}
	}
}
