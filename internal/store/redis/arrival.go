package redis

import (
	"context"
	"time"
)

// arrival is what the callers of a shared batch wait for. They share one timer,
// since starting and stopping one for each is a large part of a decision's work in the node.
type arrival struct {
	done chan struct{}
	// alarm is closed after done, or at alarmAt if that comes first.
	alarm   <-chan struct{}
	alarmAt time.Time
	ring    context.CancelFunc
}

func newArrival(alarmAt time.Time) arrival {
	ctx, ring := context.WithDeadline(context.Background(), alarmAt)
	return arrival{done: make(chan struct{}), alarm: ctx.Done(), alarmAt: alarmAt, ring: ring}
}

func (a *arrival) announce() {
	close(a.done)
	a.ring()
}

func (a *arrival) hasCome() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// waitUntil reports whether the results have come by then.
func (a *arrival) waitUntil(deadline time.Time) bool {
	if !deadline.Before(a.alarmAt) {
		<-a.alarm
	}
	if a.hasCome() {
		return true
	}
	select {
	case <-a.done:
		return true
	case <-time.After(time.Until(deadline)):
		return false
	}
}
