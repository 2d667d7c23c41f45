package main

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/redisstore"
)

func redisLogin(l *lab) float64 {
	guard, client := l.onRedis()
	return ratio(l.race(callers, failedLogins(guard, regular), fourScripts(client, regular, failureRecord)))
}

func defaultLogin(l *lab) float64 {
	client := l.startRedis()
	guard := l.guardOf(policy.Default(), urlOf(client))
	return ratio(l.race(callers, failedLogins(guard, strangers()), fourScripts(client, strangers(), failureRecord)))
}

func clusterLogin(l *lab) float64 {
	url, client := l.startClusterClient()
	guard := l.guardOf(policy.Default(), url)
	return ratio(l.race(callers, failedLogins(guard, strangers()), fourScripts(client, strangers(), failureRecord)))
}

// owner is a regular who gives the right password.
func owner(i int) login {
	who := regular(i)
	who.password = "right " + who.account
	return who
}

func defaultSuccess(l *lab) float64 {
	client := l.startRedis()
	logins := rightLogins(l.guardOf(policy.Default(), urlOf(client)), owner)
	each(subjects, logins.decide) // which makes their networks familiar
	return ratio(l.race(callers, logins, fourScripts(client, owner, failureClear)))
}

// each decides for the numbers below n, with the usual callers.
func each(n int, decide func(int) bool) {
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			for i := caller; i < n; i += callers {
				decide(i)
			}
		})
	}
	running.Wait()
}

// loginBytes returns the bytes for a failure with a new account, address and password.
func loginBytes(l *lab) float64 {
	const logins = 200_000
	guard := l.guardOf(policy.Default(), urlOf(l.startRedis()), redisstore.WithTimeout(10*time.Second))
	before := l.info("used_memory")
	each(logins, failedLogins(guard, strangers()).decide)
	time.Sleep(2 * time.Second) // until Redis has freed the tables that it grew out of
	return (l.info("used_memory") - before) / logins
}

// loginCommands returns the Redis commands of a failure or of a familiar success, whichever has more.
func loginCommands(l *lab) (most float64) {
	const owners, logins = 1000, 48_000 // so that each owner's records are rewritten four times
	client := l.startRedis()
	guard := l.guardOf(policy.Default(), urlOf(client), redisstore.WithTimeout(10*time.Second))
	successes := rightLogins(guard, func(i int) login { return owner(i % owners) })
	each(owners, successes.decide)
	for _, c := range []struct {
		name string
		contender
	}{{"a familiar success", successes}, {"a failure", failedLogins(guard, strangers())}} {
		check(client.ConfigResetStat(ctx).Err())
		each(logins, c.decide)
		perLogin := commandsOf(client) / logins
		l.printf("  %-22s %.2f\n", c.name, perLogin)
		most = max(most, perLogin)
	}
	return most
}

// commandsOf leaves out the scripts' own calls, and their look at the clock.
func commandsOf(client *goredis.Client) (sum float64) {
	for line := range strings.Lines(must(client.Info(ctx, "commandstats").Result())) {
		name, stats, found := strings.Cut(strings.TrimPrefix(line, "cmdstat_"), ":calls=")
		if found && name != "time" && name != "evalsha" {
			calls, _, _ := strings.Cut(stats, ",")
			sum += must(strconv.ParseFloat(calls, 64))
		}
	}
	return sum
}

// fullestLogins are successes at a few addresses whose records have all the accounts and history that they can hold.
func (l *lab) fullestLogins(url string) contender {
	const exits, people = 4, 1000
	p := policy.Default()
	p.Lists.Allow = []string{"203.100.100.0/24"} // or the failures would be refused long before the records are full
	guard := l.guardOf(p, url, redisstore.WithTimeout(10*time.Second), redisstore.WithNamespace("fullest"))
	at := func(name string) func(int) login {
		return func(i int) login {
			return login{ip: addresses[i%exits], account: fmt.Sprint(name, i%(exits*people), "@example.org")}
		}
	}
	successes := rightLogins(guard, at("user"))
	each(exits*people, successes.decide)
	each(exits*people, failedLogins(guard, at("other")).decide)
	return successes
}
