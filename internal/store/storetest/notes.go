package storetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store"
)

func testNotes(t *testing.T, s Subject) {
	put := func(text string, life time.Duration) {
		expect.NoError(t, s.PutNotes(t.Context(), []store.Note{{Box: "box", Text: text, Life: life}}))
		s.Advance(time.Millisecond)
	}
	for i := range store.BoxSize + 1 {
		put(fmt.Sprint(i), time.Hour)
	}
	put("1", time.Hour)
	put("2", 0)
	notes, err := s.Notes(t.Context(), "box", "empty")
	expect.NoError(t, err)
	expect.Equal(t, "notes, the first and the last", fmt.Sprint(len(notes), " ", notes[0].Text, " ", notes[len(notes)-1].Text), "99 3 1")
	s.Advance(time.Hour)
	put("new", time.Hour)
	notes, _ = s.Notes(t.Context(), "box")
	expect.Equal(t, "after an hour", len(notes), 1)
}

func testRemove(t *testing.T, s Subject) {
	expect.NoError(t, s.Append(t.Context(), store.BanStream, "a", "b", "c"))
	lines, _ := s.Read(t.Context(), store.BanStream, store.Page{Limit: 9})
	expect.NoError(t, s.Remove(t.Context(), store.BanStream, lines[1].ID))
	left, _ := s.Read(t.Context(), store.BanStream, store.Page{Limit: 9})
	expect.Equal(t, "lines", fmt.Sprint(left), fmt.Sprint([]store.Line{lines[0], lines[2]}))
}
