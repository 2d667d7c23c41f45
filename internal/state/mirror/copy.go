package mirror

import "slices"

// Copy is a table's precious values, for a node to keep across a restart. Its JSON is a stored format.
type Copy[V any] struct {
	// Epoch is the table's. If the store has another one after the restart, it has lost these values.
	Epoch  string `json:"epoch"`
	Values []V    `json:"values"`
}

// Edition differs whenever a [Copy] would.
type Edition struct {
	epoch string
	edits int64
}

// Edition returns the zero value until the store has been read.
func (m *Mirror[T, V]) Edition() Edition {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	m.RLock()
	defer m.RUnlock()
	if m.cursor.Epoch == "" {
		return Edition{}
	}
	return Edition{m.cursor.Epoch, m.edits}
}

// Copy returns the live precious values.
func (m *Mirror[T, V]) Copy() Copy[V] {
	return Copy[V]{Epoch: m.Edition().epoch, Values: slices.DeleteFunc(m.All(), func(value V) bool { return !isPrecious(value) })}
}

// Adopt puts a copy in force, before the first Sync. That drops the values which the
// store lacks, or with writeBack restores them if the store has been emptied since.
func (m *Mirror[T, V]) Adopt(kept Copy[V], writeBack bool) {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	m.Lock()
	defer m.Unlock()
	for _, value := range kept.Values {
		if Live(value, m.now()) {
			m.set(value.Key(), value)
		}
	}
	if writeBack {
		m.earlierEpoch = kept.Epoch
	}
}
