package engine

import "sync"

// The fuller the room for waiters, the fewer one subject may have, so that an attack on some leaves room for the rest.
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
