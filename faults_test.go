package iplock_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/redisstore"
)

// load is a bounded stream of requests, all on one counter.
type load struct {
	sent, shared atomic.Int64
	stop         func()
}

func (s site) startLoad() *load {
	l, done := &load{}, make(chan struct{})
	var callers sync.WaitGroup
	l.stop = sync.OnceFunc(func() { close(done); callers.Wait() })
	s.t.Cleanup(l.stop)
	for range 8 {
		callers.Go(func() {
			for range 20_000 {
				select {
				case <-done:
					return
				case <-time.After(2 * time.Millisecond):
				}
				start := time.Now()
				d := s.check("load", from(home))
				if took := time.Since(start); took > 2*outageTimeout || !d.Allowed() {
					s.t.Errorf("after %v: %+v", took, d)
				}
				if l.sent.Add(1); !d.Degraded {
					l.shared.Add(1)
				}
			}
		})
	}
	l.await(s.t, 50)
	return l
}

func (l *load) await(t testing.TB, more int64) {
	goal := l.sent.Load() + more
	expect.Eventually(t, "requests are answered", func() bool { return l.sent.Load() >= goal })
}

func TestFaultsUnderLoad(t *testing.T) {
	do := func(command ...string) func(*testserver.Redis) { return func(r *testserver.Redis) { r.Do(command...) } }
	for name, fault := range map[string]struct {
		begin, end func(*testserver.Redis)
		forgets    bool
	}{
		"killed and restarted empty": {func(r *testserver.Redis) { r.Kill() }, (*testserver.Redis).Start, true},
		"frozen": {
			func(r *testserver.Redis) { r.Signal(syscall.SIGSTOP) }, func(r *testserver.Redis) { r.Signal(syscall.SIGCONT) }, false,
		},
		"full":           {do("config", "set", "maxmemory", "1"), do("config", "set", "maxmemory", "0"), false},
		"made a replica": {do("replicaof", "127.0.0.1", testserver.Port(testserver.Address(t))), do("replicaof", "no", "one"), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testserver.StartRedis(t)
			s := outageSite(t, server.URL())
			l := s.startLoad()
			server.Do("script", "flush")
			l.await(t, 50)
			expect.Equal(t, "degraded by a lost script", s.check("count", from(home)).Degraded, false)

			fault.begin(server)
			guesses := expect.Together(40, func(i int) bool { return s.try(as("ann", nth(i)), iplock.Failure).Allowed() })
			if name == "full" { // it still shows what it has counted
				expect.Equal(t, "guesses at the limit", guesses, 3)
			} else {
				expect.Equal(t, "guesses at twice the limit", guesses, 6)
			}
			l.await(t, 50)
			fault.end(server)
			s.awaitRecovery()
			l.await(t, 50)
			l.stop()

			counted, _ := strconv.ParseInt(server.Do("get", "iplock:1:load:r:all"), 10, 64)
			if counted > l.sent.Load() || counted < l.shared.Load() && !fault.forgets {
				t.Errorf("Redis counted %d of %d requests, %d of them confirmed", counted, l.sent.Load(), l.shared.Load())
			}
		})
	}
}

func TestAnAttemptSettlesAcrossAnOutage(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	s := outageSite(t, server.URL())
	s.reload(login("{name: account, by: [account], limit: 3, window: 1h}"))
	before := s.begin(as("ann", home))
	begun := server.Do("strlen", "iplock:2:login:account:ann")
	server.Do("config", "set", "maxmemory", "1")
	s.must(before.Fail(t.Context()))
	during := s.begin(as("bob", home))
	expect.Equal(t, "degraded", during.Degraded, true)
	server.Do("config", "set", "maxmemory", "0")

	s.allowed(s.must(during.Succeed(t.Context())))
	expect.Eventually(t, "the failure reaches Redis", func() bool {
		return server.Do("strlen", "iplock:2:login:account:ann") != begun
	})
	expect.Equal(t, "left for ann, beside this try", s.probe(as("ann", home)).Remaining, 1)
	expect.Equal(t, "left for bob, beside this try", s.probe(as("bob", home)).Remaining, 2)
}

// lockOut bans 30 accounts, which Cluster spreads over its shards.
func (s site) lockOut() {
	for i := range 30 {
		s.fail(3, as("user"+strconv.Itoa(i), nth(i)))
	}
}

// awaitBans asks a node that has seen none of them, so only Redis can know.
func awaitBans(t *testing.T, s site) {
	for i := range 30 {
		expect.Eventually(t, "the ban is found", func() bool {
			d := s.probe(as("user"+strconv.Itoa(i), elsewhere))
			return !d.Degraded && d.Reason == iplock.ReasonBanned
		})
	}
}

func awaitReplica(primary, replica *testserver.Redis) {
	primary.Do("set", "{"+primary.Do("randomkey")+"}last", "1")
	replica.Await("last", "keys", "*last")
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	set := testserver.StartSentinel(t)
	s, bystander := outageSite(t, set.URL()), outageSite(t, set.URL())
	s.lockOut()
	awaitReplica(set.Primary, set.Replica)
	l := s.startLoad()
	set.Primary.Kill()
	set.Replica.Await("role:master", "info", "replication")
	s.awaitRecovery()
	l.stop()
	awaitBans(t, bystander)
}

func TestClusterFailover(t *testing.T) {
	t.Parallel()
	cluster := testserver.StartCluster(t)
	replica := cluster.AddReplica(cluster[0])
	s, bystander := outageSite(t, cluster.URL()), outageSite(t, cluster.URL())
	s.lockOut()
	awaitReplica(cluster[0], replica)
	cluster[0].Kill()
	replica.Await("role:master", "info", "replication")
	awaitBans(t, bystander)
}

func TestADeadShardDegradesOnlyItsOwnSubjects(t *testing.T) {
	t.Parallel()
	cluster := testserver.StartCluster(t)
	s := outageSite(t, cluster.URL())
	onFirstShard := make([]bool, 60)
	for i := range onFirstShard {
		slot, _ := strconv.Atoi(cluster[0].Do("cluster", "keyslot", "iplock:1:open:r:"+nth(i)))
		onFirstShard[i] = slot <= 5460
	}
	cluster[0].Signal(syscall.SIGSTOP)
	for range 3 {
		expect.Together(len(onFirstShard), func(i int) bool {
			expect.Equal(t, "degraded for "+nth(i), s.check("open", from(nth(i))).Degraded, onFirstShard[i])
			return true
		})
		time.Sleep(time.Second) // into the breaker's pause, and a redial
	}
}

func TestReshardingUnderLoad(t *testing.T) {
	t.Parallel()
	cluster := testserver.StartCluster(t)
	s := newSite(t, api("{name: a, by: [ip], limit: 5000, window: 1h}, {name: b, by: [ip], limit: 5000, window: 1h, algorithm: sliding}"), onRedis(t, cluster.URL()))
	const subjects = 200
	var rounds int
	done := make(chan struct{})
	go func() {
		defer close(done)
		cluster.Reshard(cluster[0], cluster[1], 1500)
	}()
	for resharding := true; resharding && rounds < 5000; {
		select {
		case <-done:
			resharding = false
		default:
		}
		rounds++
		expect.Equal(t, "exact answers", expect.Together(subjects, func(i int) bool {
			d := s.check("api", from(nth(i)))
			return d.Allowed() && !d.Degraded && d.Remaining == 5000-rounds
		}), subjects)
	}
	<-done
}

func TestACoarseRuleSparesRedisAFlood(t *testing.T) {
	server := testserver.StartRedis(t)
	s := newSite(t, api("{name: coarse, by: [subnet], limit: 10, window: 1h}, {name: fine, by: [ip], limit: 5, window: 1h}"), onRedis(t, server.URL()))
	for i := range 250 {
		s.check("api", from(nth(i)))
	}
	expect.Equal(t, "keys", len(strings.Fields(server.Do("keys", "iplock:1:api:*"))), 1+10)
}

func TestAPlannedFailoverBansNobody(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) (url string, failOver func()){
		"sentinel": func(t *testing.T) (string, func()) {
			set := testserver.StartSentinel(t)
			return set.URL(), func() {
				set.Watcher.Do("sentinel", "failover", "main")
				set.Watcher.Await(testserver.Port(set.Replica.Address), "sentinel", "get-master-addr-by-name", "main")
			}
		},
		"cluster": func(t *testing.T) (string, func()) {
			cluster := testserver.StartCluster(t)
			replica := cluster.AddReplica(cluster[0])
			return cluster.URL(), func() {
				replica.Do("cluster", "failover")
				replica.Await("role:master", "info", "replication")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, failOver := start(t)
			const accounts, timeout = 10, 8 * time.Second
			s := newSite(t, "scenes: {login: {count: failures, attempt_timeout: 8s, rules: [{name: account, by: [account], limit: 5, window: 1h, ban: [1h]}]}}",
				onRedis(t, url, redisstore.WithTimeout(outageTimeout)))
			var done atomic.Bool
			var stored atomic.Int64
			awaitLogins := func() {
				enough := stored.Load() + 20*accounts
				expect.Eventually(t, "Redis takes logins", func() bool { return stored.Load() >= enough })
			}
			var callers sync.WaitGroup
			for i := range 8 * accounts {
				callers.Go(func() {
					for round := 0; round < 2000 && !done.Load(); round++ {
						if attempt := s.begin(as(fmt.Sprint("user", i%accounts), home)); attempt.Allowed() {
							time.Sleep(50 * time.Millisecond) // the password is checked
							if !s.must(attempt.Succeed(t.Context())).Degraded {
								stored.Add(1)
							}
						}
					}
				})
			}
			awaitLogins()
			failOver()
			awaitLogins()
			done.Store(true)
			callers.Wait()
			time.Sleep(timeout) // on Redis's clock, whatever was not settled lapses
			for i := range accounts {
				d := s.probe(as(fmt.Sprint("user", i), home))
				s.allowed(d)
				expect.Equal(t, "guesses left", d.Remaining, 4)
			}
		})
	}
}

// A Cluster of one node that hides its CLUSTER command answers as a sharded service behind one endpoint does.
func TestAShardedRedisBehindOneEndpoint(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", testserver.Port(testserver.Address(t)), "--rename-command", "CLUSTER", "HIDDEN")
	server.Do("hidden", "addslotsrange", "0", "16383")
	server.Await("cluster_state:ok", "hidden", "info")
	s := newSite(t, "", onRedis(t, server.URL()))
	checked := expect.Together(50, func(i int) bool {
		d := s.try(as("ann", nth(i)), iplock.Failure)
		return d.Allowed() || d.Degraded
	})
	expect.Equal(t, "guesses checked", checked, 5)
}
