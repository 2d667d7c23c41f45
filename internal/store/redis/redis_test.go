package redis

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/storetest"
	"github.com/iplock/iplock/internal/testserver"
)

func TestConformance(t *testing.T) {
	for name, start := range map[string]func(*testing.T) string{
		"standalone": func(t *testing.T) string { return testserver.StartRedis(t).URL() },
		"valkey":     func(t *testing.T) string { return testserver.StartServer(t, "valkey-server").URL() },
		"redis 8":    func(t *testing.T) string { return testserver.StartServer(t, "redis8-server").URL() },
		"sentinel":   func(t *testing.T) string { return testserver.StartSentinel(t).URL() },
		"cluster":    func(t *testing.T) string { return testserver.StartCluster(t).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := start(t)
			storetest.Run(t, func(t *testing.T) storetest.Subject {
				_, subject := onFakeClock(t, url)
				return subject
			})
		})
	}
}

var minute = &store.Rule{Form: store.Fixed, Window: 60_000}

func TestAFixedRequestCounterIsAPlainInteger(t *testing.T) {
	server := testserver.StartRedis(t)
	s := openStore(t, Config{URL: server.URL()})
	for range 5 {
		storetest.Apply(s, storetest.Hit(minute, "api:minute:203.0.113.7", 3))
	}
	const key = "iplock:1:api:minute:203.0.113.7"
	if value, ttl := server.Do("get", key), number(server.Do("ttl", key)); value != "3" || ttl < 1 || ttl > 60 {
		t.Errorf("got %q with TTL %d", value, ttl)
	}
}

func TestEveryRuleKeyIsRepaired(t *testing.T) {
	server := testserver.StartRedis(t)
	s := openStore(t, Config{URL: server.URL()})
	const key = "iplock:1:k"
	for _, form := range []store.Form{store.Fixed, store.Sliding, store.Bucket} {
		rule := &store.Rule{Form: form, Window: 600_000, Ban: []int64{60_000}}
		for _, damage := range []struct {
			hitsBefore int
			command    []string
			wantCount  int64
			wantStatus store.Status
		}{
			{2, []string{"persist", key}, 3, store.OK},
			{6, []string{"persist", key}, 0, store.Banned},
			{0, []string{"set", key, "garbage"}, 1, store.OK},
			{0, []string{"set", key, strings.Repeat("\xb1\x01", 40)}, 1, store.OK},
			{0, []string{"eval", "redis.call('set', KEYS[1], struct.pack('<ddddddc8', 433, 0/0, 1, 0, 0, 1, '12345678'))", "1", key}, 1, store.OK},
			{0, []string{"set", key, ""}, 1, store.OK},
			{0, []string{"set", key, "-7"}, 1, store.OK},
			{0, []string{"set", key, "9223372036854775807"}, 1, store.OK},
			{0, []string{"rpush", key, "a"}, 1, store.OK},
		} {
			server.Do("del", key)
			for range damage.hitsBefore {
				storetest.Apply(s, storetest.Hit(rule, "k", 5))
			}
			server.Do(damage.command...)
			got := storetest.Apply(s, storetest.Hit(rule, "k", 5))
			if ttl := number(server.Do("pttl", key)); got.Err != nil || got.Count != damage.wantCount || got.Status != damage.wantStatus || ttl <= 0 {
				t.Errorf("form %d after %q: got %+v with TTL %d", form, damage.command, got, ttl)
			}
		}
	}
}

func TestALostScriptCacheCountsNothingTwice(t *testing.T) {
	server := testserver.StartRedis(t)
	s := openStore(t, Config{URL: server.URL()})
	for range 3 {
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() {
				if result := storetest.Apply(s, storetest.Hit(minute, "k", 1000)); result.Err != nil {
					t.Error(result.Err)
				}
			})
		}
		callers.Wait()
		server.Do("script", "flush")
	}
	if got := server.Do("get", "iplock:1:k"); got != "300" {
		t.Errorf("300 hits were counted as %s", got)
	}
}

func TestAScriptErrorIsAFaultOfItsOwnOpOnly(t *testing.T) {
	s := openStore(t, Config{URL: testserver.StartRedis(t).URL()})
	s.useClock(clockLua + "\nexpire_in = function(key) if key:find('bad') then error('bug') end end")
	if err := storetest.Apply(s, storetest.Hit(minute, "bad", 5)).Err; err == nil || errors.Is(err, store.ErrUnavailable) {
		t.Errorf("alone: got %v", err)
	}
	keys := []string{"good1", "bad2", "good3", "bad4", "good5"}
	var ops []store.Op
	for _, key := range keys {
		ops = append(ops, storetest.Hit(minute, key, 5))
	}
	s.Apply(ops)
	for i, op := range ops {
		isFault := op.Err != nil && !errors.Is(op.Err, store.ErrUnavailable)
		if isFault != strings.HasPrefix(keys[i], "bad") || !isFault && op.Count != 1 {
			t.Errorf("%s: got count %d and %v", keys[i], op.Count, op.Err)
		}
	}
}

func TestAnEmptiedTableIsToldFromDeletions(t *testing.T) {
	server := testserver.StartRedis(t)
	s := openStore(t, Config{URL: server.URL()})
	write := func(key string) store.Cursor {
		if _, err := s.Swap(t.Context(), "t", store.Item{Key: key, Value: "v", TTL: time.Hour}); err != nil {
			t.Fatal(err)
		}
		changes, _ := s.Changes(t.Context(), "t", store.Cursor{})
		return changes.Next
	}
	expectLost := func(what string, cursor store.Cursor) {
		if changes, err := s.Changes(t.Context(), "t", cursor); err != nil || !changes.Lost {
			t.Errorf("%s: got %+v, %v", what, changes, err)
		}
	}
	write("a")
	if number(server.Do("ttl", "iplock:1:_t")) <= 0 {
		t.Error("a table of passing records is permanent")
	}
	server.Do("copy", "iplock:1:_t", "replica")
	cursor := write("b")
	server.Do("rename", "replica", "iplock:1:_t")
	expectLost("after a failover", cursor)
	write("c")
	expectLost("after the revision was used again", cursor)
	server.Do("flushall")
	expectLost("after a flush", cursor)
}

func TestABadConfigNeverShowsThePassword(t *testing.T) {
	for _, config := range []Config{
		{URL: "redis://:hunter2@host:port"},
		{URL: "redis://user:1/hunter2@host"},
		{URL: "http://:hunter2@host"},
		{URL: "localhost:6379"},
		{URL: "redis://:hunter2@127.0.0.1", Namespace: "{a}"},
		{URL: "redis://:hunter2@127.0.0.1", Timeout: -1},
	} {
		if _, err := Open(config); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v", config, err)
		}
	}
}

func BenchmarkApply(b *testing.B) {
	s := openStore(b, Config{URL: testserver.StartRedis(b).URL()})
	for name, form := range map[string]store.Form{"fixed": store.Fixed, "sliding": store.Sliding, "bucket": store.Bucket} {
		b.Run(name, func(b *testing.B) {
			rule := &store.Rule{Form: form, Window: 60_000}
			b.SetParallelism(32)
			b.RunParallel(func(pb *testing.PB) {
				for i := 0; pb.Next(); i++ {
					storetest.Apply(s, storetest.Hit(rule, name+strconv.Itoa(i%10_000), 1000))
				}
			})
		})
	}
}
