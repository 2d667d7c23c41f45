package storetest

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const table store.Table = "things"

func put(t *testing.T, s Subject, key, value string, ttl time.Duration) int64 {
	t.Helper()
	revision, err := s.Swap(t.Context(), table, store.Item{Key: key, Value: value, TTL: ttl, Revision: store.AnyRevision})
	if err != nil {
		t.Fatal(err)
	}
	return revision
}

func testSwap(t *testing.T, s Subject) {
	ctx := t.Context()
	first := put(t, s, "k", "one two\n", time.Minute)
	for _, stale := range []int64{0, first + 1} {
		if _, err := s.Swap(ctx, table, store.Item{Key: "k", Value: "x", Revision: stale}); !errors.Is(err, store.ErrConflict) {
			t.Errorf("swap at revision %d: got %v, want a conflict", stale, err)
		}
	}
	s.Advance(20 * time.Second)
	want := store.Item{Key: "k", Value: "one two\n", TTL: 40 * time.Second, Revision: first}
	if got, err := s.Changes(ctx, table, store.Cursor{}); !slices.Equal(got.Items, []store.Item{want}) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := s.Swap(ctx, table, want); err != nil {
		t.Errorf("swap at the right revision: %v", err)
	}
	s.Advance(40 * time.Second)
	if _, err := s.Swap(ctx, table, store.Item{Key: "k", Value: "again"}); err != nil {
		t.Errorf("an expired record is not absent: %v", err)
	}
}

// follow returns the changes after the cursor as "key=value" words, and moves the cursor.
func follow(t *testing.T, s Subject, cursor *store.Cursor) (string, store.Changes) {
	t.Helper()
	changes, err := s.Changes(t.Context(), table, *cursor)
	if err != nil || changes.Lost {
		t.Fatalf("got %+v, %v", changes, err)
	}
	*cursor = changes.Next
	var words []string
	for _, item := range changes.Items {
		words = append(words, item.Key+"="+item.Value)
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " "), changes
}

func testChanges(t *testing.T, s Subject) {
	var cursor store.Cursor
	expect := func(cursor *store.Cursor, want string) {
		t.Helper()
		if got, _ := follow(t, s, cursor); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect(&cursor, "")
	put(t, s, "a", "1", 0)
	put(t, s, "b", "2", time.Second)
	expect(&cursor, "a=1 b=2")
	expect(&cursor, "")
	put(t, s, "a", "", 0)
	put(t, s, "c", "3", 0)
	expect(&cursor, "a= c=3")
	s.Advance(time.Second)
	expect(&store.Cursor{}, "c=3")
}

func testFarBehind(t *testing.T, s Subject) {
	var near, far store.Cursor
	put(t, s, "gone", "1", 0)
	follow(t, s, &far)
	put(t, s, "gone", "", 0)
	for i := range store.ChangeLogLength {
		if put(t, s, "busy", "1", 0); i == store.ChangeLogLength-250 {
			follow(t, s, &near)
		}
	}
	put(t, s, "last", "1", 0)
	if got, changes := follow(t, s, &far); got != "busy=1 last=1" || !changes.Snapshot {
		t.Errorf("far behind: got %q, snapshot %v", got, changes.Snapshot)
	}
	if got, changes := follow(t, s, &near); got != "busy=1 last=1" || changes.Snapshot {
		t.Errorf("a few pages behind: got %q, snapshot %v", got, changes.Snapshot)
	}
}
