package bolt

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
)

const exportPage = 1000

// ExportCounters implements [store.Exporter].
func (s *Store) ExportCounters(_ context.Context, prefix string, visit func([]store.SavedCounter) error) error {
	type storedCount struct {
		memory.Count
		Spelling uint64 `json:"spelling"`
	}
	found := map[string]store.SavedCounter{}
	err := s.db.View(func(tx *bbolt.Tx) error {
		eachWith(tx.Bucket(countBucket), prefix, func(key string, c storedCount) {
			found[key] = store.SavedCounter{Key: key, Form: c.Form, Count: c.Count.Count, Closes: c.At, Marks: c.Members, Spelling: c.Spelling}
		})
		eachWith(tx.Bucket(banBucket), prefix, func(key string, ban storedBan) {
			saved := found[key]
			saved.Key = key
			saved.Level = ban.Level
			saved.BannedUntil = ban.Until
			saved.Shadow = ban.Shadow
			found[key] = saved
		})
		return nil
	})
	for page := range slices.Chunk(slices.Collect(maps.Values(found)), exportPage) {
		if err == nil {
			err = visit(page)
		}
	}
	return err
}

func eachWith[T any](bucket *bbolt.Bucket, prefix string, visit func(string, T)) {
	cursor := bucket.Cursor()
	for key, text := cursor.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, text = cursor.Next() {
		var value T
		_ = json.Unmarshal(text, &value) // Open has checked it
		visit(string(key), value)
	}
}

// DropCounters implements [store.Exporter].
func (s *Store) DropCounters(_ context.Context, keys []string) error {
	for _, key := range keys {
		s.Apply([]store.Op{{Rule: &store.Rule{Form: store.Fixed, Durable: true}, Key: []byte(key), Verb: store.Clear, Limit: 1, Capacity: 1, Cost: 1}})
	}
	return nil
}
