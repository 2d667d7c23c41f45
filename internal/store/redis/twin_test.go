package redis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/internal/store/storetest"
	"github.com/iplock/iplock/internal/testserver"
)

// TestStoresAgree plays the same seeded timelines on both stores and compares every result.
func TestStoresAgree(t *testing.T) {
	url := testserver.StartRedis(t).URL()
	for seed := range uint64(90) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			_, shared := onFakeClock(t, url)
			var clock storetest.Clock
			local := memory.New(memory.Config{Now: clock.Now})
			rules := []store.Op{randomRule(random, "a"), randomRule(random, "b")}[:1+seed%2]
			next := randomOps
			if seed%3 == 0 {
				next = calmOps
			}
			isCrowd := seed%5 == 0
			for step := range 250 {
				if random.IntN(4) == 0 {
					pause := time.Duration(pick(random, -100, 1, 99, 100, 250, 333, 1000, 4000)) * time.Millisecond
					if isCrowd { // a step back would revive an idle key that only Redis has dropped
						pause = pause.Abs()
					}
					clock.Advance(pause)
					shared.Advance(pause)
				}
				if i := random.IntN(60); i < len(rules) {
					rules[i] = reloaded(random, rules[i])
				}
				targets := rules
				if isCrowd {
					targets = crowd(rules[0], step)
				}
				inMemory := next(random, targets, step)
				inRedis := slices.Clone(inMemory)
				local.Apply(inMemory)
				shared.Apply(inRedis)
				for i, op := range inMemory {
					if op.Result != inRedis[i].Result {
						t.Fatalf("step %d, %+v on %+v:\nmemory %+v\n redis %+v", step, op, *op.Rule, op.Result, inRedis[i].Result)
					}
				}
			}
		})
	}
}

// crowd is three of seven subjects of one rule, since the script shares work among a call's ops of one kind.
// They stay for two steps.
func crowd(rule store.Op, step int) (ops []store.Op) {
	for _, offset := range []int{0, 1, 4} {
		rule.Key = fmt.Append(nil, "subject ", (step/2+offset)%7)
		ops = append(ops, rule)
	}
	return ops
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomRule(random *rand.Rand, key string) store.Op {
	rule := &store.Rule{
		Form:     pick(random, store.Fixed, store.Fixed, store.Sliding, store.Bucket, store.FixedDistinct, store.SlidingDistinct),
		Window:   pick[int64](random, 100, 1000, 3000),
		Ban:      pick(random, nil, []int64{200}, []int64{100, 1000, 2000}),
		Forget:   pick[int64](random, 500, 5000),
		Timeout:  pick[int64](random, 300, 2000),
		Shadow:   random.IntN(5) == 0,
		Advisory: random.IntN(5) == 0,
		Holds:    random.IntN(3) > 0,
	}
	rule.Rolling = rule.Ban != nil && random.IntN(3) == 0
	op := store.Op{Rule: rule, Key: []byte(key), Limit: 1 + random.Int64N(6)}
	if op.Capacity = op.Limit; rule.Form == store.Bucket {
		op.Capacity = 1 + random.Int64N(9)
	}
	return op
}

func reloaded(random *rand.Rand, old store.Op) store.Op {
	op := randomRule(random, string(old.Key))
	if random.IntN(3) > 0 && (op.Rule.Form == store.Bucket) == (old.Rule.Form == store.Bucket) {
		op.Rule.Form = old.Rule.Form
	}
	return op
}

func randomOps(random *rand.Rand, rules []store.Op, step int) []store.Op {
	verb := pick(random, store.Hit, store.Hit, store.Hit, store.Reserve, store.Reserve, store.Cancel, store.Record, store.Record, store.Read, store.CheckOnly,
		pick(random, store.Read, store.Inspect, store.Clear), pick(random, store.Refund, store.Renew, store.Lift))
	ops := slices.Clone(rules)
	for i := range ops {
		op := &ops[i]
		op.Verb, op.Cost, op.Place, op.Value = verb, 1, uint64(step+10), 1+random.Uint64N(7)
		isPlain := verb == store.Hit || verb == store.Record && random.IntN(2) == 0
		if isPlain && !op.Rule.Form.Distinct() {
			op.Cost, op.Place, op.Value = pick[int64](random, 1, 1, 1, 2, 5), 0, 0
		}
		if verb == store.Cancel || verb == store.Renew {
			op.Place -= random.Uint64N(5)
		}
	}
	return ops
}

// calmOps are requests within their limits, so that the scripts take their fast paths.
func calmOps(_ *rand.Rand, rules []store.Op, step int) []store.Op {
	ops := slices.Clone(rules)
	for i := range ops {
		op := &ops[i]
		op.Limit, op.Capacity, op.Cost, op.Verb = 2*op.Limit, 2*op.Capacity, 1, store.Hit
		switch {
		case op.Rule.Form == store.Bucket:
		case op.Rule.Form == store.Fixed && op.Rule.Advisory:
			op.Verb = store.Record
		case op.Rule.Form.Distinct():
			op.Value = uint64(1 + step%3)
		}
	}
	return ops
}
