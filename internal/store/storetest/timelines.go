package storetest

import (
	"cmp"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// timeline is a series of ops on one key. Times are in milliseconds.
type timeline struct {
	rule         store.Rule
	limit, burst int64
	steps        []step
}

type step struct {
	at     int64
	reload func(rule *store.Rule, limit *int64)

	verb         store.Verb
	cost         int64
	place, value uint64

	status      store.Status
	count, wait int64
}

func (tl timeline) play(t *testing.T, s Subject) {
	var now int64
	for i, st := range tl.steps {
		s.Advance(time.Duration(st.at-now) * time.Millisecond)
		now = st.at
		if st.reload != nil {
			st.reload(&tl.rule, &tl.limit)
		}
		ops := []store.Op{{
			Rule: &tl.rule, Key: []byte("scene:rule:subject"), Verb: st.verb, Limit: tl.limit, Capacity: cmp.Or(tl.burst, tl.limit),
			Cost: cmp.Or(st.cost, 1), Place: st.place, Value: st.value,
		}}
		s.Apply(ops)
		if got := ops[0].Result; got.Err != nil || got.Status != st.status || got.Count != st.count || got.Wait != st.wait {
			t.Fatalf("step %d at %d: got %+v, want status %d, count %d, wait %d", i, st.at, got, st.status, st.count, st.wait)
		}
	}
}

const (
	hit, reserve, cancel  = store.Hit, store.Reserve, store.Cancel
	busy, limited, banned = store.Busy, store.Limited, store.Banned
)

var failures = store.Rule{Form: store.Fixed, Window: 10_000, Ban: []int64{5000}, Forget: 60_000, Timeout: 1000, Holds: true}

var timelines = map[string]timeline{
	"a fixed window opens at the first event and is not stretched": {store.Rule{Form: store.Fixed, Window: 1000}, 2, 0, []step{
		{at: 300, verb: hit, count: 1},
		{at: 500, verb: hit, count: 2, wait: 800},
		{at: 1299, verb: hit, status: limited, count: 2, wait: 1},
		{at: 1300, verb: hit, count: 1},
	}},
	"a refused cost is not spent": {store.Rule{Form: store.Fixed, Window: 1000}, 5, 0, []step{
		{verb: hit, cost: 3, count: 3, wait: 1000},
		{verb: hit, cost: 3, status: limited, count: 3, wait: 1000},
		{verb: hit, cost: 2, count: 5, wait: 1000},
	}},
	"a refund gives the latest events back": {store.Rule{Form: store.Sliding, Window: 1000}, 3, 0, []step{
		{verb: hit, count: 1},
		{at: 600, verb: hit, cost: 2, count: 3, wait: 1000},
		{at: 600, verb: store.Refund, cost: 2, count: 1},
		{at: 1000, verb: store.Read},
		{at: 1000, verb: store.Refund},
	}},
	"a place lapses into nothing, unless it is renewed": {store.Rule{Form: store.Fixed, Timeout: 1000, Holds: true}, 1, 0, []step{
		{verb: reserve, place: 1},
		{at: 900, verb: store.Renew, place: 1},
		{at: 1899, verb: reserve, place: 2, status: busy},
		{at: 1900, verb: reserve, place: 2},
	}},
	"a sliding window frees events one by one": {store.Rule{Form: store.Sliding, Window: 1000}, 3, 0, []step{
		{verb: hit, count: 1},
		{verb: hit, count: 2}, // in the same millisecond
		{at: 600, verb: hit, count: 3, wait: 400},
		{at: 999, verb: hit, cost: 3, status: limited, count: 3, wait: 601},
		{at: 1000, verb: hit, cost: 2, count: 3, wait: 1000},
		{at: 1000, verb: hit, status: limited, count: 3, wait: 600},
	}},
	"a bucket refills without rounding": {store.Rule{Form: store.Bucket, Window: 1000}, 3, 5, []step{
		{verb: hit, cost: 5, count: 5, wait: 1667},
		{at: 333, verb: hit, status: limited, count: 5, wait: 1},
		{at: 334, verb: hit, count: 5, wait: 333},
		{at: 1000, verb: hit, cost: 2, count: 5, wait: 667},
		{at: 60_000, verb: hit, count: 1},
	}},
	"a clock that goes back refills nothing twice": {store.Rule{Form: store.Bucket, Window: 1000}, 1, 2, []step{
		{at: 100_000, verb: hit, cost: 2, count: 2, wait: 2000},
		{at: 99_000, verb: hit, status: limited, count: 2, wait: 2000},
		{at: 100_000, verb: hit, status: limited, count: 2, wait: 1000},
	}},
	"the ladder climbs, repeats and is forgotten": {store.Rule{Form: store.Fixed, Window: 9000, Ban: []int64{100, 500}, Forget: 1000}, 1, 0, []step{
		{verb: hit, count: 1, wait: 9000},
		{verb: hit, status: banned, wait: 100},
		{at: 40, verb: hit, status: banned, wait: 60},
		{at: 100, verb: store.Record, status: banned, wait: 500},
		{at: 1599, verb: store.Record, status: banned, wait: 500},
		{at: 3099, verb: store.Record, status: banned, wait: 100},
		{at: 3099, verb: store.Clear},
		{at: 3099, verb: store.Record, status: banned, wait: 100},
	}},
	"a rolling ban restarts at a try, not at a peek": {store.Rule{Form: store.Fixed, Window: 1000, Ban: []int64{100}, Rolling: true}, 1, 0, []step{
		{verb: store.Record, status: banned, wait: 100},
		{at: 60, verb: store.CheckOnly, status: banned, wait: 100},
		{at: 150, verb: store.Read, status: banned, wait: 10},
		{at: 160, verb: store.CheckOnly},
	}},
	"distinct values count once": {store.Rule{Form: store.FixedDistinct, Window: 1000}, 2, 0, []step{
		{verb: hit, value: 7, count: 1},
		{verb: hit, value: 7, count: 1},
		{at: 10, verb: hit, value: 8, count: 2},
		{at: 10, verb: hit, value: 9, status: limited, count: 2, wait: 990},
		{at: 20, verb: hit, value: 7, count: 2},
		{at: 1000, verb: hit, value: 9, count: 1},
	}},
	"a sliding distinct value lasts from its last sighting": {store.Rule{Form: store.SlidingDistinct, Window: 1000}, 2, 0, []step{
		{verb: hit, value: 7, count: 1},
		{at: 100, verb: hit, value: 8, count: 2},
		{at: 200, verb: hit, value: 7, count: 2},
		{at: 300, verb: hit, value: 9, status: limited, count: 2, wait: 800},
	}},
	"a place takes room until it is given back, once": {store.Rule{Form: store.Fixed, Timeout: 1000, Holds: true}, 2, 0, []step{
		{verb: reserve, place: 1},
		{verb: reserve, place: 2},
		{verb: reserve, place: 3, status: busy},
		{verb: cancel, place: 1},
		{verb: cancel, place: 1},
		{verb: reserve, place: 4},
		{verb: reserve, place: 5, status: busy},
	}},
	"a reload applies to existing counts": {store.Rule{Form: store.Fixed, Window: 60_000}, 5, 0, []step{
		{verb: hit, cost: 2, count: 2},
		{verb: hit, reload: func(_ *store.Rule, limit *int64) { *limit = 2 }, status: limited, count: 2, wait: 60_000},
		{verb: hit, reload: func(r *store.Rule, _ *int64) { r.Window = 1000 }, status: limited, count: 2, wait: 1000},
		{at: 1000, verb: hit, count: 1},
	}},
	"a ban outlives a change of algorithm": {failures, 1, 0, []step{
		{verb: store.Record, status: banned, wait: 5000},
		{verb: reserve, reload: func(r *store.Rule, _ *int64) { r.Form = store.Sliding }, status: banned, wait: 5000},
	}},
	"a shadow ban does not come into force": {store.Rule{Form: store.Fixed, Window: 1000, Ban: []int64{100, 900}, Forget: 1000, Shadow: true}, 1, 0, []step{
		{verb: store.Record, status: banned, wait: 100},
		{verb: store.CheckOnly, reload: func(r *store.Rule, _ *int64) { r.Shadow = false }},
		{verb: store.Record, status: banned, wait: 100},
	}},
}
