package main

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-redis/redis_rate/v10"
	goredis "github.com/redis/go-redis/v9"
	"github.com/ulule/limiter/v3"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/output/metrics"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
	"github.com/iplock/iplock/redisstore"
)

// No limit is reached, except in the scene flood.
const benchPolicy = `
lists: {allow: [192.0.2.0/28], deny: [198.51.100.66, 198.51.100.128/25]}
scenes:
  api: {count: requests, match: {paths: ["/api/**"]}, rules: [{name: minute, by: [ip], limit: 1000000000, window: 1h}]}
  exempting: {count: requests, rules: [{name: minute, by: [ip], limit: 1000000000, window: 1h, exempt: [shared]}]}
  bucket: {count: requests, rules: [{name: minute, by: [ip], algorithm: bucket, limit: 10000, window: 24h}]}
  sliding: {count: requests, rules: [{name: minute, by: [ip], algorithm: sliding, limit: 100, window: 1s}]}
  flood: {count: requests, rules: [{name: minute, by: [ip], limit: 1, window: 1h, ban: [1h]}]}
  longest: {count: requests, rules: [{name: log, by: [ip], algorithm: sliding, limit: 5000, window: 1h}]}
  widest: {count: requests, rules: [{name: set, by: [ip], distinct: path, limit: 1000, window: 1h}]}
  login:
    count: failures
    devices: {}
    rules:
      - {name: ip, by: [ip], limit: 1000000, window: 1h, ban: [1h], exempt: [shared]}
      - {name: account, by: [account], limit: 1000000, window: 1h, ban: [1h]}
`

// addressOf has as many digits as an address can, since the length of a key counts.
func addressOf(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{203, byte(100 + i/156/156), byte(100 + i/156%156), byte(100 + i%156)})
}

// The peers are spared turning an address into text.
var addresses, names, accounts = func() (addresses []netip.Addr, names, accounts []string) {
	for i := range 10 * subjects {
		addresses = append(addresses, addressOf(i))
		names = append(names, addressOf(i).String())
		accounts = append(accounts, fmt.Sprintf("user%d@example.org", i))
	}
	return addresses, names, accounts
}()

// newGuard has lists, metrics and the default timeout on. Without a URL it is in memory.
func (l *lab) newGuard(url string, storeOptions ...redisstore.Option) *iplock.Guard {
	return l.guardOf(must(policyfile.Parse([]byte(benchPolicy))), url, storeOptions...)
}

func (l *lab) guardOf(p policy.Policy, url string, storeOptions ...redisstore.Option) *iplock.Guard {
	var options []iplock.Option
	if url != "" {
		store := must(redisstore.Open(url, storeOptions...))
		l.later(store.Close)
		options = append(options, iplock.WithStore(store))
	}
	guard := must(iplock.New(p, options...))
	l.later(guard.Close)
	metrics.Handler(node.Of(guard))
	return guard
}

func urlOf(client *goredis.Client) string { return "redis://" + client.Options().Addr }

func checks(guard *iplock.Guard, scene string, subjects int, allowed bool) contender {
	return contender{"iplock", subjects, func(i int) bool {
		d, err := guard.Check(ctx, scene, iplock.Request{IP: addresses[i]})
		return err == nil && d.Allowed() == allowed && !d.Degraded
	}}
}

// login is who tries one, and with what.
type login struct {
	ip                         netip.Addr
	address, account, password string
}

// regular is one of a fixed number of clients, and gives no fingerprint.
func regular(i int) login { return login{ip: addresses[i], address: names[i], account: accounts[i]} }

// strangers gives each login a new subnet, account and password, or the built-in limits would refuse most.
func strangers() func(int) login {
	var made atomic.Uint32
	return func(int) login {
		n := made.Add(1)
		ip := netip.AddrFrom4([4]byte{11 + byte(n>>16), byte(n >> 8), byte(n), 1})
		number := strconv.Itoa(int(n))
		return login{ip, ip.String(), "user" + number + "@example.org", "guess " + number}
	}
}

func failedLogins(guard *iplock.Guard, next func(int) login) contender {
	return settledLogins(guard, next, iplock.Attempt.Fail)
}

func rightLogins(guard *iplock.Guard, next func(int) login) contender {
	return settledLogins(guard, next, iplock.Attempt.Succeed)
}

func settledLogins(guard *iplock.Guard, next func(int) login, settle func(iplock.Attempt, context.Context) (iplock.Decision, error)) contender {
	return contender{"iplock", subjects, func(i int) bool {
		who := next(i)
		attempt, err := guard.Begin(ctx, "login", iplock.Request{IP: who.ip, Account: who.account, PasswordFingerprint: who.password})
		next, alsoErr := settle(attempt, ctx)
		return err == nil && alsoErr == nil && attempt.Allowed() && !attempt.Degraded && !next.Degraded
	}}
}

func ulule(store limiter.Store, limit int64, subjects int, allowed bool) contender {
	rate := limiter.New(store, limiter.Rate{Period: time.Hour, Limit: limit})
	return contender{"ulule/limiter", subjects, func(i int) bool {
		result, err := rate.Get(ctx, names[i])
		return err == nil && result.Reached != allowed
	}}
}

func ululeOn(client ululeredis.Client) contender {
	return ulule(must(ululeredis.NewStore(client)), 1e9, subjects, true)
}

func redisRate(client goredis.UniversalClient) contender {
	rate := redis_rate.NewLimiter(client)
	return contender{"redis_rate", subjects, func(i int) bool {
		result, err := rate.Allow(ctx, names[i], redis_rate.Limit{Rate: 10000, Burst: 10000, Period: 24 * time.Hour})
		return err == nil && result.Allowed == 1
	}}
}

var (
	banCheck      = goredis.NewScript(`return redis.call('PTTL', KEYS[1])`)
	failureRecord = goredis.NewScript(`
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
if count >= tonumber(ARGV[2]) then redis.call('SET', KEYS[2], 1, 'PX', ARGV[1]) end
return count`)
	failureClear = goredis.NewScript(`return redis.call('DEL', KEYS[1])`)
)

// fourScripts is a login guard as people write it by hand. It does not cap parallel guesses.
func fourScripts(client goredis.Scripter, next func(int) login, settle *goredis.Script) contender {
	return contender{"four scripts", subjects, func(i int) bool {
		tried := next(i)
		right, who := true, [...]string{tried.address, tried.account}
		for _, subject := range who {
			right = banCheck.Run(ctx, client, []string{"ban:{" + subject + "}"}).Err() == nil && right
		}
		for _, subject := range who {
			right = settle.Run(ctx, client, []string{"failures:{" + subject + "}", "ban:{" + subject + "}"}, 3_600_000, 1_000_000).Err() == nil && right
		}
		return right
	}}
}
