package engine

import "sync"

// One subject's waiters are capped too, so that an attack on it leaves room for others.
const (
	maxWaiters       = 4096
	maxWaitersPerKey = 256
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
	if w.total >= maxWaiters || w.byKey[key] >= maxWaitersPerKey {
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
