package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/sethvargo/go-limiter/memorystore"
	ululememory "github.com/ulule/limiter/v3/drivers/store/memory"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/redisstore"
)

func (l *lab) onRedis() (*iplock.Guard, *goredis.Client) {
	client := l.startRedis()
	return l.newGuard(urlOf(client)), client
}

func redisFixed(l *lab) float64 {
	guard, client := l.onRedis()
	return ratio(l.race(callers, checks(guard, "api", subjects, true), ululeOn(client)))
}

func redisBucket(l *lab) float64 {
	guard, client := l.onRedis()
	return ratio(l.race(callers, checks(guard, "bucket", subjects, true), redisRate(client)))
}

func redisSliding(l *lab) float64 {
	guard, client := l.onRedis()
	return ratio(l.race(callers, checks(guard, "sliding", subjects, true), ululeOn(client)))
}

func redisLatency(l *lab) float64 {
	guard, client := l.onRedis()
	turns := l.race(1, checks(guard, "api", subjects, true), ululeOn(client))
	return pairedRatio(turns[0].medians, turns[1].medians)
}

func (l *lab) onCluster() (*iplock.Guard, *goredis.ClusterClient) {
	url, client := l.startClusterClient()
	return l.newGuard(url), client
}

func (l *lab) startClusterClient() (url string, client *goredis.ClusterClient) {
	nodes := l.startCluster()
	client = goredis.NewClusterClient(&goredis.ClusterOptions{Addrs: nodes, PoolSize: callers})
	l.later(client.Close)
	return "redis://" + strings.Join(nodes[:2], "?addr="), client
}

func clusterFixed(l *lab) float64 {
	guard, client := l.onCluster()
	return ratio(l.race(callers, checks(guard, "api", subjects, true), ululeOn(client)))
}

func clusterBucket(l *lab) float64 {
	guard, client := l.onCluster()
	return ratio(l.race(callers, checks(guard, "bucket", subjects, true), redisRate(client)))
}

func bannedFlood(l *lab) float64 {
	const banned = 100
	guard, client := l.onRedis()
	ours, peer := checks(guard, "flood", banned, false), ulule(must(ululeredis.NewStore(client)), 1, banned, false)
	for i := range banned {
		ours.decide(i)
		peer.decide(i)
	}
	turns := l.race(callers, ours, peer)
	var reached int64
	stats := node.Of(guard).Stats
	for i := range stats.StoreCalls {
		reached += stats.StoreCalls[i].Load()
	}
	l.printf("  %.3f%% of iplock's requests reached Redis\n", 100*float64(reached)/float64(turns[0].calls))
	return ratio(turns)
}

func inMemory(l *lab) float64 {
	other := must(memorystore.New(&memorystore.Config{Tokens: 1e9, Interval: time.Hour}))
	l.later(func() error { return other.Close(ctx) })
	return ratio(l.race(callers, checks(l.newGuard(""), "exempting", subjects, true), ulule(ululememory.NewStore(), 1e9, subjects, true),
		contender{"sethvargo/go-limiter", subjects, func(i int) bool {
			_, _, _, ok, err := other.Take(ctx, names[i])
			return ok && err == nil
		}}))
}

// tenTimes returns the speed on Redis with ten times the subjects, against that with the usual number.
func tenTimes(l *lab) float64 {
	compare := func(where string, open func() *iplock.Guard) float64 {
		many, usual := checks(open(), "api", 10*subjects, true), checks(open(), "api", subjects, true)
		many.name = where + ", 100,000"
		usual.name = where + ", 10,000"
		return ratio(l.race(callers, many, usual))
	}
	compare("memory", func() *iplock.Guard { return l.newGuard("") })
	return compare("Redis", func() *iplock.Guard { guard, _ := l.onRedis(); return guard })
}

// redisBytes returns the bytes for each of a million addresses.
func redisBytes(l *lab) float64 {
	const million = 1_000_000
	guard := l.newGuard(urlOf(l.startRedis()), redisstore.WithTimeout(10*time.Second))
	before := l.info("used_memory")
	each(million, func(i int) bool { return must(guard.Check(ctx, "api", iplock.Request{IP: addressOf(i)})).Allowed() })
	time.Sleep(2 * time.Second) // until Redis has freed the tables that it grew out of
	l.printf("  %d keys such as iplock:1:api:minute:%s\n", l.servers[0].DBSize(ctx).Val(), addressOf(million))
	return (l.info("used_memory") - before) / million
}

// slowestScript returns the highest 99th percentile, in milliseconds, among the heaviest kinds of call.
func slowestScript(l *lab) (worst float64) {
	const full = 16
	client := l.startRedis("--slowlog-max-len", "20000")
	guard := l.newGuard(urlOf(client))
	widest := contender{"", full * 1000, func(i int) bool {
		return must(guard.Check(ctx, "widest", iplock.Request{IP: addresses[i%full], Path: fmt.Sprint("/", i/full)})).Allowed()
	}}
	for i := range full {
		must(guard.Check(ctx, "longest", iplock.Request{IP: addresses[i], Cost: 3000}))
	}
	for _, c := range []struct {
		name string
		contender
	}{
		{"fixed", checks(guard, "api", subjects, true)}, {"bucket", checks(guard, "bucket", subjects, true)}, {"login", failedLogins(guard, regular)},
		{"sliding log of 5,000", checks(guard, "longest", full, true)}, {"1,000 distinct values", widest}, {"the fullest records", l.fullestLogins(urlOf(client))},
	} {
		check(client.Do(ctx, "slowlog", "reset").Err())
		check(client.ConfigSet(ctx, "slowlog-log-slower-than", "20").Err())
		l.drive(c.contender, callers, l.turn)
		var took []float64
		for _, entry := range must(client.SlowLogGet(ctx, 20000).Result()) {
			if strings.EqualFold(entry.Args[0], "evalsha") {
				took = append(took, entry.Duration.Seconds()*1000)
			}
		}
		slices.Sort(took)
		worst = max(worst, took[len(took)*99/100])
		l.printf("  %-22s median %.2f ms  p99 %.2f ms  longest %.2f ms\n", c.name, median(took), took[len(took)*99/100], slices.Max(took))
	}
	return worst
}
