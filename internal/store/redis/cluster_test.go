package redis

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/storetest"
	"github.com/iplock/iplock/internal/testserver"
)

var scriptCalls = regexp.MustCompile(`cmdstat_evalsha:calls=(\d+)`)

// Undeclared keys are where the builds of Redis differ, so each has to count them exactly: while slots move, and on a replica.
func TestCallersShareCallsOnAClusterWhoseSlotsMove(t *testing.T) {
	// Each moves the slots 1000 to 4000 from the first primary to the second in the newer, atomic way.
	for program, migrate := range map[string]func(from, to *testserver.Redis){
		"redis-server":  nil,
		"redis8-server": func(_, to *testserver.Redis) { to.Do("cluster", "migration", "import", "1000", "4000") },
		"valkey-server": func(from, to *testserver.Redis) {
			from.Do("cluster", "migrateslots", "slotsrange", "1000", "4000", "node", to.Do("cluster", "myid"))
		},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			cluster := testserver.StartClusterOf(t, program)
			replica := cluster.AddReplica(cluster[1])
			s := openStore(t, Config{URL: cluster.URL()})
			rules := []*store.Rule{{Form: store.Fixed, Window: 3_600_000}, {Form: store.Sliding, Window: 3_600_000}}
			const subjects, cost = 300, 2
			var rounds int64
			round := func() {
				rounds++
				expect.Equal(t, "exact counts", expect.Together(subjects, func(i int) bool {
					op := storetest.Hit(rules[i%2], fmt.Sprint("k", i), 5000)
					op.Cost = cost
					result := storetest.Apply(s, op)
					return result.Err == nil && result.Count == cost*rounds
				}), subjects)
			}

			for range 10 {
				round()
			}
			var calls int64
			for _, primary := range cluster {
				calls += number(scriptCalls.FindStringSubmatch(primary.Do("info", "commandstats"))[1])
			}
			expect.Equal(t, fmt.Sprint(calls, " calls are fewer than the ops"), calls < rounds*subjects, true)

			moved := make(chan struct{})
			go func() {
				defer close(moved)
				cluster.Reshard(cluster[0], cluster[1], 400)
				if migrate != nil {
					migrate(cluster[0], cluster[1])
					cluster[2].Await(" 0-399 1000-4000 ", "cluster", "nodes")
				}
			}()
			for moving := true; moving && rounds < 2000; round() {
				select {
				case <-moved:
					moving = false
				default:
				}
			}
			<-moved
			expect.Equal(t, "the digest has keys", regexp.MustCompile(`^OK\s+\d\d+ \w{40}\s*$`).MatchString(contentOf(cluster[1])), true)
			expect.Eventually(t, "the replica has the same counts", func() bool {
				return contentOf(replica) == contentOf(cluster[1])
			})
		})
	}
}

// contentOf is a digest of the test's keys and their values.
func contentOf(server *testserver.Redis) string {
	return server.Pipe("READONLY", `EVAL "local keys = redis.call('KEYS', 'iplock:1:k*'); table.sort(keys); `+
		`for i, key in ipairs(keys) do keys[i] = key .. redis.call('GET', key) end; return #keys .. ' ' .. redis.sha1hex(table.concat(keys))" 0`)
}

func TestKeysAreDeclaredWhereAPrimaryCannotShowThatItGuardsItsSlots(t *testing.T) {
	t.Parallel()
	lone := testserver.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", testserver.Port(testserver.Address(t)))
	lone.Do("cluster", "addslotsrange", "0", "16383")
	lone.Await("cluster_state:ok", "cluster", "info")
	s := openStore(t, Config{URL: lone.URL()})
	const subjects = 200
	expect.Equal(t, "exact counts", expect.Together(subjects, func(i int) bool {
		return storetest.Apply(s, storetest.Hit(minute, fmt.Sprint("k", i), 5)).Count == 1
	}), subjects)
	calls := number(scriptCalls.FindStringSubmatch(lone.Do("info", "commandstats"))[1])
	expect.Equal(t, fmt.Sprint(calls, " calls are one for each op"), calls >= subjects, true)
}
