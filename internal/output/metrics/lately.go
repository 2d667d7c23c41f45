package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/axiomhq/hyperloglog"

	"github.com/iplock/iplock/internal/events"
)

const slice = 10 * time.Minute

// lately estimates the different addresses of the last hour, in a fixed size.
type lately struct {
	mu       sync.Mutex
	sketches map[time.Time]*hyperloglog.Sketch
}

func (l *lately) add(event events.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	start := event.Time.Truncate(slice)
	if l.sketches[start] == nil {
		l.forget(start)
		l.sketches[start] = hyperloglog.New()
	}
	l.sketches[start].Insert(event.IP.AsSlice())
}

func (l *lately) forget(now time.Time) {
	maps.DeleteFunc(l.sketches, func(start time.Time, _ *hyperloglog.Sketch) bool { return now.Sub(start) > time.Hour })
}

func (l *lately) count(now time.Time) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forget(now)
	all := hyperloglog.New()
	for _, sketch := range l.sketches {
		_ = all.Merge(sketch) // they have one precision
	}
	return int64(all.Estimate())
}
