package storetest

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store"
)

func testSet(t *testing.T, s Subject) {
	rule := &store.Rule{Form: store.SlidingDistinct, Window: 1000}
	apply := func(verb store.Verb, value uint64) store.Result {
		op := Hit(rule, "set", 2)
		op.Verb = verb
		op.Value = value
		return Apply(s, op)
	}
	members := func() (values []uint64) {
		found, err := s.Members(t.Context(), "set")
		expect.NoError(t, err)
		for _, member := range found {
			values = append(values, member.Value)
		}
		return values
	}
	expect.Equal(t, "an absent value", apply(store.CheckAbsent, 1).Status, store.OK)
	for i, value := range []uint64{1, 2, 1, math.MaxUint64} {
		expect.Equal(t, "found", apply(store.Remember, value).Found, i == 2)
		s.Advance(100 * time.Millisecond)
	}
	expect.Equal(t, "members", fmt.Sprint(members()), "[1 18446744073709551615]")
	expect.Equal(t, "a member", apply(store.CheckAbsent, 1).Status, store.Limited)
	expect.Equal(t, "an absent value in a full set", apply(store.CheckAbsent, 2).Status, store.OK)
	apply(store.Forget, math.MaxUint64)
	expect.Equal(t, "members after forgetting", fmt.Sprint(members()), "[1]")
	s.Advance(800 * time.Millisecond)
	expect.Equal(t, "a member that has left the window", apply(store.Read, 1).Found, false)
}

func testMemos(t *testing.T, s Subject) {
	for i := range store.MaxMemos + 1 {
		expect.NoError(t, s.AddMemo(t.Context(), "memos", fmt.Sprintf("%03d", i), time.Hour))
	}
	var taken atomic.Int64
	expect.Together(8, func(int) bool {
		texts, err := s.TakeMemos(t.Context(), "memos")
		taken.Add(int64(len(texts)))
		expect.Equal(t, "the oldest is there", slices.Contains(texts, "000"), false)
		return err == nil
	})
	expect.Equal(t, "taken", taken.Load(), store.MaxMemos)
}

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
