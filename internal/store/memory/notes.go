package memory

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/iplock/iplock/internal/store"
)

type boxes struct {
	mu     sync.Mutex
	byName map[string][]note // by their end
}

type note struct {
	text string
	ends int64
}

// PutNotes implements [store.Notes].
func (s *Store) PutNotes(_ context.Context, notes []store.Note) error {
	b, now := &s.boxes, s.now()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byName == nil {
		b.byName = map[string][]note{}
	}
	for _, put := range notes {
		box := slices.DeleteFunc(b.byName[put.Box], func(n note) bool { return n.ends <= now || n.text == put.Text })
		if put.Life > 0 {
			ends := now + put.Life.Milliseconds()
			at, _ := slices.BinarySearchFunc(box, ends, func(n note, ends int64) int { return cmp.Or(cmp.Compare(n.ends, ends), -1) })
			box = slices.Insert(box, at, note{put.Text, ends})
		}
		b.byName[put.Box] = slices.Delete(box, 0, max(0, len(box)-store.BoxSize))
	}
	return nil
}

// Notes implements [store.Notes].
func (s *Store) Notes(_ context.Context, names ...string) (notes []store.Note, err error) {
	s.boxes.mu.Lock()
	defer s.boxes.mu.Unlock()
	for _, name := range names {
		for _, n := range s.boxes.byName[name] {
			notes = append(notes, store.Note{Box: name, Text: n.text})
		}
	}
	return notes, nil
}
