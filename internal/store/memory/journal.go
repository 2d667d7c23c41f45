package memory

import (
	"context"
	"slices"
	"sync"

	"github.com/iplock/iplock/internal/store"
)

type journal struct {
	mu      sync.Mutex
	streams map[store.Stream][]store.Line
}

// Append implements [store.Journal].
func (s *Store) Append(_ context.Context, stream store.Stream, texts ...string) error {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	lines := s.journal.streams[stream]
	var id store.LineID
	if len(lines) > 0 {
		id = lines[len(lines)-1].ID
	}
	for _, text := range texts {
		id = id.Next(s.now())
		lines = append(lines, store.Line{ID: id, Text: text})
	}
	s.journal.streams[stream] = lines[max(0, len(lines)-store.JournalLength):]
	return nil
}

// Read implements [store.Journal].
func (s *Store) Read(_ context.Context, stream store.Stream, page store.Page) ([]store.Line, error) {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	lines := s.journal.streams[stream]
	at, found := slices.BinarySearchFunc(lines, page.From, func(line store.Line, id store.LineID) int { return line.ID.Compare(id) })
	if !page.Backward {
		if found {
			at++
		}
		return slices.Clone(lines[at:min(len(lines), at+page.Limit)]), nil
	}
	if page.From == (store.LineID{}) {
		at = len(lines)
	}
	lines = slices.Clone(lines[max(0, at-page.Limit):at])
	slices.Reverse(lines)
	return lines, nil
}

// Remove implements [store.Journal].
func (s *Store) Remove(_ context.Context, stream store.Stream, ids ...store.LineID) error {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	s.journal.streams[stream] = slices.DeleteFunc(s.journal.streams[stream], func(line store.Line) bool { return slices.Contains(ids, line.ID) })
	return nil
}
