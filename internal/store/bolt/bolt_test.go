package bolt

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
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
	expect.NoError(t, s.db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(versionKey, []byte("3")) }))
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
