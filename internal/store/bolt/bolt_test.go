package bolt

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/internal/store/storetest"
)

func open(t *testing.T, dir string, clock *storetest.Clock) *Store {
	t.Helper()
	s, err := Open(dir, memory.Config{Now: clock.Now}, slog.Default())
	expect.NoError(t, err)
	return s
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Subject {
		var clock storetest.Clock
		s := open(t, t.TempDir(), &clock)
		t.Cleanup(func() { expect.NoError(t, s.Close()) })
		return storetest.Subject{Store: s, Advance: clock.Advance}
	})
}

func TestBansLevelsAndRecordsSurviveARestart(t *testing.T) {
	var clock storetest.Clock
	dir := t.TempDir()
	rule := &store.Rule{Form: store.Fixed, Window: 1000, Ban: []int64{60_000, 3_600_000}, Forget: 600_000}
	exceed := func(s *Store, key string) store.Result {
		storetest.Apply(s, storetest.Hit(rule, key, 1))
		return storetest.Apply(s, storetest.Hit(rule, key, 1))
	}
	s := open(t, dir, &clock)
	exceed(s, "served")
	clock.Advance(50 * time.Second)
	exceed(s, "running")
	exceed(s, "lifted")
	expect.NoError(t, s.Append(t.Context(), store.OperatorStream, "a line"))
	storetest.Apply(s, store.Op{Rule: rule, Key: []byte("lifted"), Verb: store.Clear, Limit: 1, Capacity: 1, Cost: 1})
	for key, ttl := range map[string]time.Duration{"permanent": 0, "passing": time.Minute, "gone": time.Second} {
		_, err := s.Swap(t.Context(), "t", store.Item{Key: key, Value: "v", TTL: ttl})
		expect.NoError(t, err)
	}
	expect.NoError(t, s.Close())

	clock.Advance(20 * time.Second)
	s = open(t, dir, &clock)
	defer s.Close()
	expect.Equal(t, "a running ban", exceed(s, "running").Wait, 40_000)
	expect.Equal(t, "the next ban of one that was served", exceed(s, "served").Wait, 3_600_000)
	expect.Equal(t, "the next ban of one that was lifted", exceed(s, "lifted").Wait, 60_000)
	changes, err := s.Changes(t.Context(), "t", store.Cursor{})
	expect.NoError(t, err)
	records := map[string]string{}
	for _, item := range changes.Items {
		records[item.Key] = item.Value + " " + item.TTL.String()
	}
	expect.Equal(t, "records", fmt.Sprint(records), "map[passing:v 40s permanent:v 0s]")
}

func TestAFolderThatCannotBeUsedSaysWhy(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, &storetest.Clock{})
	_, err := Open(dir, memory.Config{}, slog.Default())
	expect.Contains(t, fmt.Sprint(err), "in use by another iplock")
	expect.NoError(t, update(s.db, func(w *writer) error { return w.put(metaBucket, versionKey, []byte("3")) }))
	expect.NoError(t, s.Close())
	_, err = Open(dir, memory.Config{}, slog.Default())
	expect.Contains(t, fmt.Sprint(err), `version "3"`)
}

func TestADamagedFileIsNamedAndLeftAlone(t *testing.T) {
	var clock storetest.Clock
	dir := t.TempDir()
	s := open(t, dir, &clock)
	for i := range 300 {
		s.SetBan(fmt.Append(nil, "login:ip:", i), memory.Ban{Level: 1, Left: 60_000})
	}
	_, err := s.Swap(t.Context(), "entries", store.Item{Key: "deny 192.0.2.1", Value: `{"limit":777}`})
	expect.NoError(t, err)
	expect.NoError(t, s.Close())
	sound, err := os.ReadFile(filepath.Join(dir, fileName))
	expect.NoError(t, err)

	const page = 4096
	zeroed := bytes.Clone(sound)
	inUse := bytes.Index(sound, []byte("login:ip:150")) / page * page
	clear(zeroed[inUse : inUse+page])
	for name, damaged := range map[string][]byte{
		"cut off":       sound[:3*page],
		"empty":         {},
		"cut off early": sound[:100],
		"a zeroed page": zeroed,
		"a bad entry":   bytes.ReplaceAll(sound, []byte(":777}"), []byte(":7?7}")),
		"a bad value":   bytes.ReplaceAll(sound, []byte(`{"level"`), []byte(`?"level"`)),
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, fileName)
		expect.NoError(t, os.WriteFile(path, damaged, 0o600))
		_, err := Open(dir, memory.Config{Now: clock.Now}, slog.Default())
		expect.Contains(t, fmt.Sprint(name, err), path, "damaged", "iplock restore")
		after, _ := os.ReadFile(path)
		expect.Equal(t, name+" is unchanged", bytes.Equal(after, damaged), true)
	}
}

var damages = flag.Int("damages", 200, "how many damaged files TestDamageIsNoticedOrHarmless opens")

// contentOf lists every key and value.
func contentOf(t *testing.T, s *Store) string {
	var text strings.Builder
	expect.NoError(t, s.db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
			return b.ForEach(func(key, _ []byte) error {
				_, err := fmt.Fprintf(&text, "%s %d %q %q\n", name, b.Sequence(), key, b.Get(key))
				return err
			})
		})
	}))
	return text.String()
}

func TestDamageIsNoticedOrHarmless(t *testing.T) {
	var clock storetest.Clock
	dir := t.TempDir()
	path := filepath.Join(dir, fileName)
	s := open(t, dir, &clock)
	for i := range 300 {
		s.SetBan(fmt.Append(nil, "login:ip:", i), memory.Ban{Level: 1, Left: 60_000})
		_, err := s.Swap(t.Context(), "entries", store.Item{Key: fmt.Sprint("deny ", i%200), Value: fmt.Sprint(i), Revision: store.AnyRevision})
		expect.NoError(t, err)
		if i%60 == 0 {
			expect.NoError(t, s.Append(t.Context(), store.OperatorStream, strings.Repeat("a line", i*5), "another"))
		}
	}
	first, err := s.Read(t.Context(), store.OperatorStream, store.Page{Limit: 1})
	expect.NoError(t, errors.Join(err, s.Remove(t.Context(), store.OperatorStream, first[0].ID)))
	want := contentOf(t, s)
	var used int64
	expect.NoError(t, s.db.View(func(tx *bbolt.Tx) error { used = tx.Size(); return nil }))
	expect.NoError(t, s.Close())
	sound, err := os.ReadFile(path)
	expect.NoError(t, err)

	random, page, noticed := rand.New(rand.NewPCG(1, 2)), os.Getpagesize(), 0
	for i := range *damages {
		damaged := bytes.Clone(sound)
		at := random.IntN(int(used))
		start := at / page * page
		switch i % 8 {
		case 0:
			damaged = damaged[:at]
		case 1:
			clear(damaged[start : start+page])
		case 2:
			copy(damaged[start:start+page], sound[random.IntN(int(used))/page*page:])
		case 3, 4:
			damaged[at] ^= 1 << random.IntN(8)
		default: // where the sizes and links are
			damaged[start+random.IntN(80)] ^= 1 << random.IntN(8)
		}
		expect.NoError(t, os.WriteFile(path, damaged, 0o600))
		s, err := Open(dir, memory.Config{Now: clock.Now}, slog.Default())
		if err != nil {
			noticed++
			expect.Contains(t, fmt.Sprint("damage ", i, ": ", err), "damaged", "iplock restore")
			continue
		}
		expect.Equal(t, fmt.Sprint("damage ", i, " has changed nothing"), contentOf(t, s) == want, true)
		expect.NoError(t, errors.Join(s.Append(t.Context(), store.OperatorStream, "one more"), s.Close()))
	}
	t.Logf("%d of %d were refused", noticed, *damages)
	expect.Equal(t, "some were in free pages, and most not", noticed > *damages/2 && noticed < *damages, true)
}

func TestNoChurnLooksLikeDamage(t *testing.T) {
	dir := t.TempDir()
	random := rand.New(rand.NewPCG(3, 4))
	for round := range *damages / 10 {
		s := open(t, dir, &storetest.Clock{})
		first, deletes := random.IntN(3000), round%3 == 2
		for i := range random.IntN(2000) {
			item := store.Item{Key: fmt.Sprintf("%05d", first+i), Revision: store.AnyRevision}
			if !deletes && random.IntN(4) > 0 {
				item.Value = strings.Repeat("v", 1<<random.IntN(14)>>random.IntN(8)+1)
			}
			_, err := s.Swap(t.Context(), "t", item)
			expect.NoError(t, err)
		}
		expect.NoError(t, s.Close())
	}
}
