package storetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store"
)

func testJournal(t *testing.T, s Subject) {
	read := func(page store.Page) (texts string, last store.LineID) {
		lines, err := s.Read(t.Context(), store.BanStream, page)
		expect.NoError(t, err)
		for _, line := range lines {
			texts, last = texts+line.Text, line.ID
		}
		return texts, last
	}
	empty, _ := read(store.Page{Backward: true, Limit: 9})
	expect.Equal(t, "an empty stream", empty, "")
	expect.NoError(t, s.Append(t.Context(), store.BanStream, "a", "b", "c"))
	expect.NoError(t, s.Append(t.Context(), store.OperatorStream, "x"))
	s.Advance(-time.Hour)
	expect.NoError(t, s.Append(t.Context(), store.BanStream, "d"))
	for backward, want := range map[bool]string{false: "abc d", true: "dcb a"} {
		first, from := read(store.Page{Backward: backward, Limit: 3})
		second, _ := read(store.Page{Backward: backward, Limit: 3, From: from})
		expect.Equal(t, "two pages", first+" "+second, want)
	}
}

func testBanIndex(t *testing.T, s Subject) {
	ban := func(key string, length time.Duration, shadow bool) {
		rule := &store.Rule{Form: store.Fixed, Window: 1000, Ban: []int64{length.Milliseconds()}, Shadow: shadow}
		Apply(s, Hit(rule, key, 1))
		Apply(s, Hit(rule, key, 1))
		expect.NoError(t, s.IndexBans(t.Context(), shadow, []store.IndexedBan{{Key: key, Left: length}}))
	}
	for i := range 5 {
		ban(fmt.Sprint("tied", i), time.Hour, false)
	}
	ban("longest", 2*time.Hour, false)
	ban("ended", time.Minute, false)
	ban("shadow", time.Hour, true)
	s.Advance(time.Minute)

	var all []string
	scan := store.BanScan{Limit: 2, Keep: func(key string) bool { return key != "tied2" }}
	for first := true; first || scan.From != (store.BanCursor{}); first = false {
		keys, next, err := s.ScanBans(t.Context(), scan)
		expect.NoError(t, err)
		all, scan.From = slices.Concat(all, keys), next
	}
	expect.Equal(t, "keys", strings.Join(all, " "), "longest tied4 tied3 tied1 tied0")
	for shadow, want := range map[bool]int64{false: 6, true: 1} {
		count, err := s.CountBans(t.Context(), shadow)
		expect.NoError(t, err)
		expect.Equal(t, "count", count, want)
	}
}

func testLook(t *testing.T, s Subject) {
	rule := &store.Rule{Form: store.Bucket, Window: 1000}
	for range 5 {
		Apply(s, Hit(rule, "k", 10))
	}
	look := Hit(rule, "k", 2)
	look.Verb = store.Inspect
	expect.Equal(t, "count under a lower limit", Apply(s, look).Count, 2)
	expect.Equal(t, "count afterwards", Apply(s, Hit(rule, "k", 10)).Count, 6)
}
