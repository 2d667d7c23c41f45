// Package recent remembers the latest values under their keys, within a fixed size.
package recent

import "sync"

// Map holds at least the last Size keys that were put, and at most twice as many.
// It is safe for concurrent use.
type Map[K comparable, V any] struct {
	size         int
	mu           sync.Mutex
	newer, older map[K]V
}

// New returns an empty map.
func New[K comparable, V any](size int) *Map[K, V] {
	return &Map[K, V]{size: size, newer: map[K]V{}, older: map[K]V{}}
}

// Get returns the key's value, if it is remembered.
func (m *Map[K, V]) Get(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.get(key)
}

func (m *Map[K, V]) get(key K) (V, bool) {
	value, ok := m.newer[key]
	if !ok {
		value, ok = m.older[key]
	}
	return value, ok
}

// Put sets the key's value and reports whether the key is new.
func (m *Map[K, V]) Put(key K, value V) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, known := m.get(key)
	m.put(key, value)
	return !known
}

// Keep sets the key's value unless it has one, and returns the value that it has now.
func (m *Map[K, V]) Keep(key K, value V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	if earlier, known := m.get(key); known {
		return earlier
	}
	m.put(key, value)
	return value
}

func (m *Map[K, V]) put(key K, value V) {
	if len(m.newer) >= m.size {
		clear(m.older)
		m.newer, m.older = m.older, m.newer
	}
	m.newer[key] = value
}

// Take returns the key's value and forgets it.
func (m *Map[K, V]) Take(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.get(key)
	delete(m.newer, key)
	delete(m.older, key)
	return value, ok
}
