// Package pace puts background work on one beat. Waking an idle process costs more than the work does, so it should wake once for all.
package pace

import (
	"context"
	"time"
)

// Beat divides the intervals of an idle daemon.
const Beat = 500 * time.Millisecond

var start = time.Now()

// Next returns a channel that fires at the next multiple of the interval.
func Next(interval time.Duration) <-chan time.Time {
	elapsed := time.Since(start) % interval
	if elapsed < 0 { // under a test's own clock
		elapsed += interval
	}
	return time.After(interval - elapsed)
}

// Every does the work at each multiple of the interval, until ctx ends.
func Every(ctx context.Context, interval time.Duration, work func(context.Context)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-Next(interval):
			work(ctx)
		}
	}
}

// Sleep returns early when ctx ends or wake, which may be nil, fires.
func Sleep(ctx context.Context, length time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(length):
	}
}
