package storetest

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/iplock/iplock/internal/store"
)

// Hit is a request on a key, with cost 1.
func Hit(rule *store.Rule, key string, limit int64) store.Op {
	return store.Op{Rule: rule, Key: []byte(key), Verb: store.Hit, Limit: limit, Capacity: limit, Cost: 1}
}

// Apply runs one op.
func Apply(s store.Counters, op store.Op) store.Result {
	ops := []store.Op{op}
	s.Apply(ops)
	return ops[0].Result
}

func testChain(t *testing.T, s Subject) {
	rule := &store.Rule{Form: store.Fixed, Window: 1000}
	advisory := &store.Rule{Form: store.Fixed, Window: 1000, Advisory: true}
	ops := []store.Op{Hit(advisory, "a", 1), Hit(rule, "b", 9), Hit(rule, "c", 2), Hit(rule, "d", 9)}
	for range 4 {
		s.Apply(ops)
	}
	for i, want := range []int64{1, 4, 2, 2} {
		if ops[i].Err != nil || ops[i].Count != want {
			t.Errorf("op %d: got %+v, want count %d", i, ops[i].Result, want)
		}
	}
}

func testConcurrency(t *testing.T, s Subject) {
	for _, form := range []store.Form{store.Fixed, store.Sliding, store.Bucket} {
		rule := &store.Rule{Form: form, Window: 3_600_000}
		var allowed atomic.Int64
		var callers sync.WaitGroup
		for range 64 {
			callers.Go(func() {
				for range 4 {
					if result := Apply(s, Hit(rule, fmt.Sprint("form", form), 100)); result.Err != nil {
						t.Error(result.Err)
					} else if result.Status == store.OK {
						allowed.Add(1)
					}
				}
			})
		}
		if callers.Wait(); allowed.Load() != 100 {
			t.Errorf("form %d allowed %d of limit 100", form, allowed.Load())
		}
	}
}

func testOddKeys(t *testing.T, s Subject) {
	rule := &store.Rule{Form: store.Fixed, Window: 1000}
	var ops []store.Op
	for _, key := range []string{"}ann", "{}", "{a}1", "{b}1", "a:b", "a", "\x00\xff"} {
		ops = append(ops, Hit(rule, key, 5))
	}
	s.Apply(ops)
	for _, op := range ops {
		if op.Err != nil || op.Count != 1 {
			t.Errorf("%q: got %+v, want count 1", op.Key, op.Result)
		}
	}
}
