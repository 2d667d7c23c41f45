package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// The more attempts wait in all, the fewer may wait on one subject, so that an attack on some leaves room for the rest.
const (
	maxWaiters       = 4096
	maxWaitersPerKey = 256
	// A subject may have 1/waiterShare of the room that is left.
	waiterShare = 8
)

// waiters counts the attempts that wait for room.
type waiters struct {
	mu    sync.Mutex
	byKey map[string]int
	total int
}

func (w *waiters) enter(key string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byKey[key] >= min(maxWaitersPerKey, (maxWaiters-w.total)/waiterShare) {
		return false
	}
	if w.byKey == nil {
		w.byKey = map[string]int{}
	}
	w.byKey[key]++
	w.total++
	return true
}

func (w *waiters) leave(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.total--
	w.byKey[key]--
	if w.byKey[key] == 0 {
		delete(w.byKey, key)
	}
}

// A waiting attempt asks again after pauses in this range, since room may be freed on another node.
const (
	firstPause = 4 * time.Millisecond
	lastPause  = 40 * time.Millisecond
)

// tryUntilRoom tries again while only others in flight keep the call out: until they
// have ended, or the scene's busy_wait is over and it stays busy.
func (e *Engine) tryUntilRoom(ctx context.Context, c *call, scene *plan.Scene, try func() error) error {
	err := try()
	if !c.waitsForOthers() {
		return err
	}
	busy := slices.IndexFunc(c.ops, func(op store.Op) bool { return op.Status == store.Busy })
	key := string(c.ops[busy].Key)
	if mayWait := e.waiters.enter(key); !mayWait { // too many wait already, so it stays busy
		return nil
	}
	defer e.waiters.leave(key)

	deadline := time.Now().Add(scene.BusyWait)
	for pause := firstPause; c.waitsForOthers() && time.Now().Before(deadline); pause = min(2*pause, lastPause) {
		jittered := pause/2 + rand.N(pause)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(jittered, time.Until(deadline))):
		}
		c.clearDecision()
		err = try()
	}
	return err
}

// waitsForOthers is false if the node is overloaded, which trying again would only make worse.
func (c *call) waitsForOthers() bool {
	return c.decision.Reason == decision.Busy && !slices.ContainsFunc(c.ops, func(op store.Op) bool { return op.Shed })
}
