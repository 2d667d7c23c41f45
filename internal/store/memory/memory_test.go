package memory_test

import (
	"fmt"
	"maps"
	"net/netip"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/internal/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(*testing.T) storetest.Subject {
		var clock storetest.Clock
		return storetest.Subject{Store: memory.New(memory.Config{Now: clock.Now}), Advance: clock.Advance}
	})
}

var banning = &store.Rule{Form: store.Fixed, Window: 3_600_000, Ban: []int64{3_600_000}, Forget: 1000}

func hit(s *memory.Store, key string, limit int64, times int) (last store.Result) {
	for range times {
		last = storetest.Apply(s, storetest.Hit(banning, key, limit))
	}
	return last
}

func TestAFloodEvictsIdleCountersOnly(t *testing.T) {
	const capacity = 6400
	s := memory.New(memory.Config{Capacity: capacity})
	for i := range 500 {
		hit(s, "banned"+strconv.Itoa(i), 10, 11)
		hit(s, "close"+strconv.Itoa(i), 10, 8)
	}
	for i := range 20 * capacity {
		hit(s, strconv.Itoa(i), 10, 1)
	}
	if subjects, evictions := s.Usage(); subjects > capacity || evictions == 0 {
		t.Errorf("%d subjects after %d evictions", subjects, evictions)
	}
	for i := range 500 {
		if banned, near := hit(s, "banned"+strconv.Itoa(i), 10, 1), hit(s, "close"+strconv.Itoa(i), 10, 1); banned.Status != store.Banned || near.Count != 9 {
			t.Fatalf("subject %d: %+v and %+v", i, banned, near)
		}
	}
}

func TestAFloodOfBansLeavesRoomToCount(t *testing.T) {
	s := memory.New(memory.Config{Capacity: 6400})
	for i := range 30_000 {
		hit(s, strconv.Itoa(i), 1, 2)
	}
	for round := range int64(3) {
		for i := range 500 {
			if got := hit(s, "account"+strconv.Itoa(i), 5, 1); got.Count != round+1 {
				t.Fatalf("account %d in round %d has count %d", i, round, got.Count)
			}
		}
	}
}

func TestLongLogsCountAgainstTheCap(t *testing.T) {
	s := memory.New(memory.Config{Capacity: 64_000})
	for i := range 2000 {
		op := storetest.Hit(&store.Rule{Form: store.Sliding, Window: 60_000}, strconv.Itoa(i), 5000)
		op.Cost = 1000
		storetest.Apply(s, op)
	}
	if subjects, _ := s.Usage(); subjects > 800 {
		t.Errorf("%d logs of 16 kB are kept in the room of 64,000 counters", subjects)
	}
}

func TestExpiredCountersAreSweptBelowTheCap(t *testing.T) {
	var clock storetest.Clock
	s := memory.New(memory.Config{Now: clock.Now})
	for i := range 50_000 {
		hit(s, strconv.Itoa(i), 10, 1)
		clock.Advance(time.Minute)
	}
	if subjects, _ := s.Usage(); subjects > 2000 {
		t.Errorf("%d subjects are kept, of which 60 are live", subjects)
	}
}

// Counting takes no lock of the shard, so it runs while others grow the shard, evict from it and list its bans.
func TestCountsAreExactWhileTheShardsChange(t *testing.T) {
	const callers, subjects, limit = 4, 300, 10
	s := memory.New(memory.Config{Capacity: 12_800, TrackChanges: true})
	const before = 6 // over half of the limit, which a flood does not evict
	for i := range subjects {
		hit(s, "subject"+strconv.Itoa(i), limit, before)
	}
	var admitted, bansStarted atomic.Int64
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() {
			for i := range 3 * subjects {
				result := hit(s, "subject"+strconv.Itoa(i/3), limit, 1)
				if result.Status == store.OK {
					admitted.Add(1)
				}
				if result.BanStarted {
					bansStarted.Add(1)
				}
				for j := range 10 {
					hit(s, fmt.Sprintf("flood %d %d %d", caller, i, j), limit, 1)
				}
			}
		})
	}
	reported := map[string]memory.Ban{}
	wg.Go(func() {
		for range 200 {
			maps.Copy(reported, s.ChangedBans())
			runtime.Gosched()
		}
	})
	wg.Wait()
	maps.Copy(reported, s.ChangedBans())

	if admitted.Load() != subjects*(limit-before) || bansStarted.Load() != subjects {
		t.Errorf("%d admitted and %d bans for %d subjects", admitted.Load(), bansStarted.Load(), subjects)
	}
	if listed, _ := s.CountBans(t.Context(), false); listed != subjects || len(reported) != subjects {
		t.Errorf("%d bans are listed and %d were reported", listed, len(reported))
	}
	if kept, evictions := s.Usage(); kept > 12_800 || evictions == 0 {
		t.Errorf("%d subjects after %d evictions", kept, evictions)
	}
}

// A counter that empties leaves its shard, while other callers are about to use it.
func TestNoSlotIsGivenTwiceWhileItsCounterComesAndGoes(t *testing.T) {
	s := memory.New(memory.Config{})
	oneAtATime := &store.Rule{Form: store.Fixed, Window: 3_600_000, Timeout: 3_600_000, Holds: true}
	var holders, granted atomic.Int64
	var wg sync.WaitGroup
	for caller := range uint64(4) {
		wg.Go(func() {
			op := storetest.Hit(oneAtATime, "slot", 1)
			op.Place = caller + 1
			for range 20_000 {
				op.Verb = store.Reserve
				if storetest.Apply(s, op).Status != store.OK {
					continue
				}
				granted.Add(1)
				shared := holders.Add(1) > 1
				holders.Add(-1)
				op.Verb = store.Cancel
				if found := storetest.Apply(s, op).Found; shared || !found {
					t.Errorf("shared with another caller: %t; still held at the end: %t", shared, found)
					return
				}
			}
		})
	}
	wg.Wait()
	if kept, _ := s.Usage(); kept != 0 || granted.Load() == 0 {
		t.Errorf("%d subjects are kept after %d reservations", kept, granted.Load())
	}
}

// BenchmarkFlood sends ten million addresses through the default cap.
func BenchmarkFlood(b *testing.B) {
	for b.Loop() {
		s := memory.New(memory.Config{})
		hit(s, "victim", 10, 11)
		ops := []store.Op{storetest.Hit(banning, "", 10)}
		addr := netip.MustParseAddr("2001:db8:1234:5678::")
		for range 10_000_000 {
			addr = addr.Next()
			ops[0].Key = addr.AppendTo(append(ops[0].Key[:0], "login:ip:"...))
			s.Apply(ops)
		}
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		b.ReportMetric(float64(stats.Sys)/1e6, "MB-peak")
		if hit(s, "victim", 10, 1).Status != store.Banned {
			b.Fatal("the ban was evicted")
		}
	}
}
