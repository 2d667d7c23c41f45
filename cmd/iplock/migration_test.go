package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/redis"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/policy"
)

// writeFormat1 gives each account three keys, as eb22f8e wrote them: a ban at level 2, three failures of the day, and a familiar network.
const writeFormat1 = `
local now = redis.call('TIME')[1] * 1000
local function set(key, form, level, count, ban_until, marks)
  local expires = now + 86400000
  redis.call('SET', 'iplock:1:login:' .. key, struct.pack('<ddddddd', 177 + form * 2^8 + level * 2^16, count, 0, 0, ban_until, expires, 0) .. marks, 'PXAT', string.format('%d', expires))
end
local at = struct.pack('>I6', now)
for i = ARGV[1] + 0, ARGV[2] + 0 do
  set('account:user' .. i, 1, 2, 0, now + 3600000, '')
  set('daily:user' .. i, 2, 0, 3, 0, at .. at .. at)
  set('_familiar:user' .. i, 5, 0, 1, 0, at .. struct.pack('>I4I4', 1, 3405803783))
end`

func TestAMigrationThatIsKilledLosesNothing(t *testing.T) {
	t.Parallel()
	killMigration(t, 30_000)
}

func BenchmarkMigratingAMillionKeys(b *testing.B) {
	for b.Loop() {
		killMigration(b, 333_334)
	}
}

// killMigration kills a daemon early in its migration. It unbans and fails on some accounts while the next one
// migrates, kills that halfway unless it is done by then, and lets a third finish.
func killMigration(t testing.TB, accounts int) {
	server := testserver.StartRedis(t)
	const atOnce = 10_000
	for first := 0; first < accounts; first += atOnce {
		server.Do("eval", writeFormat1, "0", strconv.Itoa(first), strconv.Itoa(min(first+atOnce, accounts)-1))
	}
	// Of a sample of the old keys, so that looking does not hold Redis up.
	left := func() int {
		sample := []string{"exists"}
		for i := range 100 {
			sample = append(sample, fmt.Sprint("iplock:1:login:daily:user", accounts-1-i))
		}
		n, _ := strconv.Atoi(server.Do(sample...))
		return n
	}
	started := time.Now()
	d := newDaemon(t, os.Args[0], "--redis", server.URL())
	starting := d.start(d.args...)
	expect.Within(t, 10*time.Minute, "some keys have moved", func() bool { return left() <= 90 })
	starting.Kill()
	t.Logf("killed with about %d%% of the keys left", left())
	d = d.restart()

	// The first accounts are unbanned, and each then fails once. Strangers keep the daemon busy meanwhile.
	const unbanned = 20
	var stop atomic.Bool
	var load sync.WaitGroup
	load.Go(func() {
		for i := 0; !stop.Load(); i++ {
			d.settle(d.begin(fmt.Sprint("stranger", i), fmt.Sprintf("198.18.%d.%d", i/256%256, i%256)), "failure")
		}
	})
	for i := range unbanned {
		d.iplock("unban", fmt.Sprint("account:user", i))
		d.fail(1, fmt.Sprint("user", i), fmt.Sprint("198.51.100.", i))
	}
	expect.Within(t, 10*time.Minute, "half of the keys have moved", func() bool { return left() <= 50 })
	stop.Store(true)
	load.Wait()
	d.Kill()
	t.Logf("killed with about %d%% of the keys left", left())

	d = d.restart()
	expect.Within(t, 10*time.Minute, "the migration is done", func() bool { return strings.Contains(server.Do("hkeys", "iplock:1:_migrated"), "login") })
	t.Logf("%d keys took %v", 3*accounts, time.Since(started).Round(time.Second))
	expect.Equal(t, "keys of format 1", server.Do("keys", "iplock:1:login:[ad]*"), "")

	found := countStates(t, server.URL(), accounts)
	expect.Equal(t, "accounts as they were", found["level 2, banned true, daily 3, networks 1"], accounts-unbanned)
	expect.Equal(t, "accounts that were unbanned", found["level 0, banned false, daily 1, networks 1"], unbanned)
}

// countStates counts the accounts by what their records have.
func countStates(t testing.TB, url string, accounts int) map[string]int {
	shared, err := redis.Open(redis.Config{URL: url, Timeout: 10 * time.Second})
	expect.NoError(t, err)
	defer shared.Close()
	core, err := node.NewCore(policy.Default(), node.Config{Shared: shared})
	expect.NoError(t, err)
	scene := core.Plan().Scenes["login"]
	found := map[string]int{}
	reads := make([]ledger.Edit, accounts)
	for i := range reads {
		reads[i] = ledger.Edit{Kind: scene.Attempts.Account, Subject: fmt.Sprint("user", i), Change: func(r *attempt.Record) {
			lock, daily := store.Op{Limit: 5}, store.Op{Limit: 20}
			r.Inspect(&scene.Rule("account").Login, &lock)
			r.Inspect(&scene.Rule("daily").Login, &daily)
			found[fmt.Sprintf("level %d, banned %t, daily %d, networks %d", lock.Level, lock.Status == store.Banned, daily.Count, len(r.Networks()))]++
		}}
	}
	expect.NoError(t, core.Engine.Ledger.Read(reads...))
	return found
}
