package mirror

import (
	"slices"

	"github.com/iplock/iplock/internal/store"
)

const maxReplacedInCopy = 1000

// Copy is a table's precious values, for a node to keep across a restart. Its JSON is a stored format.
type Copy[V any] struct {
	// Epoch and Revision are the table's.
	Epoch    string `json:"epoch"`
	Revision int64  `json:"revision"`
	Values   []V    `json:"values"`
	// Replaced are hashes of the records that were last replaced or deleted.
	Replaced []uint64 `json:"replaced"`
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
	m.syncing.Lock()
	defer m.syncing.Unlock()
	precious := slices.DeleteFunc(m.All(), func(value V) bool { return !isPrecious(value) })
	return Copy[V]{Epoch: m.cursor.Epoch, Revision: m.cursor.Revision, Values: precious, Replaced: slices.Clone(m.lastReplaced)}
}

// Adopt puts a copy in force before the first Sync. That Sync drops the values which the store
// lacks or, with writeBack, repairs a store that has been emptied or rolled back since.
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
		m.adopted = &store.Cursor{Epoch: kept.Epoch, Revision: kept.Revision}
		for _, hash := range kept.Replaced {
			m.noteReplaced(hash)
		}
	}
}

// isBehindCopy reports whether the store has lost what the adopted copy holds.
// An emptied table that another node has refilled is newer than the copy.
func (m *Mirror[T, V]) isBehindCopy(snapshot store.Changes) bool {
	if snapshot.Next.Epoch == m.adopted.Epoch {
		return snapshot.Next.Revision < m.adopted.Revision
	}
	return !slices.ContainsFunc(snapshot.Items, func(item store.Item) bool { return isPrecious(m.read(item)) })
}
