package main

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func TestEightOutagesInARowAddUp(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	d := serve(t, "--redis", server.URL(), "--redis-timeout", "1s")
	d.fail(5, "bob", elsewhere) // a node that has seen no ban keeps none in step
	checked, address := 0, 0
	guess := func() {
		for range 12 {
			address++
			if begun := d.begin("ann", fmt.Sprint("198.18.0.", address)); begun.Verdict == "allow" {
				checked++
				d.settle(begun, "failure")
			}
		}
	}
	for range 8 {
		server.Do("config", "set", "min-replicas-to-write", "1") // every write is refused, at once
		guess()
		server.Do("config", "set", "min-replicas-to-write", "0")
		expect.Eventually(t, "the outage ends", func() bool { return strings.Contains(d.metrics(), "iplock_degraded 0") })
		d.probe("ann", home)
	}
	guess()
	expect.Equal(t, "guesses checked", checked, 15)
}

func TestAnOutagesAttemptsAreSettledWhereTheyBegan(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	policy := writeFile(t, "policy.yaml", `
scenes:
  login: {count: failures, attempt_timeout: 1h, busy_wait: 10ms, rules: [{name: account, by: [account], limit: 5, window: 1h, ban: [1h]}]}
`)
	a, b := serve(t, "--redis", server.URL(), "--policy", policy), serve(t, "--redis", server.URL(), "--policy", policy)
	server.Kill()
	for range 30 {
		begun := a.begin("ann", home)
		expect.Equal(t, "a right login", begun.Verdict, "allow")
		b.settle(begun, "success")
	}
	for range 10 {
		b.settle(a.begin("bob", elsewhere), "failure")
	}
	expect.Equal(t, "the eleventh guess", a.begin("bob", elsewhere).Reason, "banned")

	orphan := a.begin("cat", home)
	a.Kill()
	expect.Equal(t, "tries left, once the first node is gone", b.settle(orphan, "failure").Remaining, 9)
}

func TestOperatorsEntriesOutliveARestartWithoutRedis(t *testing.T) {
	t.Parallel()
	server, data := testserver.StartRedis(t), t.TempDir()
	start := func() daemon { return serve(t, "--redis", server.URL(), "--data", data) }
	d := start()
	d.iplock("deny", "192.0.2.66")
	d.iplock("deny", "192.0.2.67")
	d.stop()
	other := serve(t, "--redis", server.URL())
	other.iplock("deny", "192.0.2.67", "--remove")
	other.stop()

	d = start()
	expect.Equal(t, "an entry that was removed meanwhile", d.check("sms", "192.0.2.67").Verdict, "allow")
	d.stop()
	server.Kill()
	d = start()
	expect.Equal(t, "while Redis is down", d.check("sms", "192.0.2.66").Reason, "denylist")
	server.Start()
	server.Await("192.0.2.66", "hkeys", "iplock:1:_entries")
}

func TestARolledBackRedisBringsNothingBack(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	d := serve(t, "--redis", server.URL())
	d.iplock("allow", "192.0.2.66")
	server.Await("r:", "hkeys", "iplock:1:_keys")
	var oldKey string
	for field := range strings.FieldsSeq(server.Do("hkeys", "iplock:1:_keys")) {
		if strings.HasPrefix(field, "r:") {
			oldKey = field
		}
	}
	server.Do("save")
	d.iplock("rotate-keys", "--revoke")
	d.iplock("allow", "192.0.2.66", "--remove")
	d.iplock("deny", "192.0.2.67")

	d.Signal(syscall.SIGSTOP)
	server.Kill()
	server.Start()
	server.Await("r:allow 192.0.2.66", "hkeys", "iplock:1:_entries")
	d.Signal(syscall.SIGCONT)
	server.Await("0", "hexists", "iplock:1:_entries", "r:allow 192.0.2.66")
	server.Await("0", "hexists", "iplock:1:_keys", oldKey)
	server.Await("1", "hexists", "iplock:1:_entries", "r:deny 192.0.2.67")
}

func TestADaemonThatRestartsWithARolledBackRedisRepairsIt(t *testing.T) {
	t.Parallel()
	server, data := testserver.StartRedis(t), t.TempDir()
	d := serve(t, "--redis", server.URL(), "--data", data)
	d.iplock("allow", "192.0.2.66")
	server.Do("save")
	d.iplock("allow", "192.0.2.66", "--remove")
	d.iplock("deny", "192.0.2.67")
	d.stop()
	server.Kill()
	server.Start()
	server.Await("r:allow 192.0.2.66", "hkeys", "iplock:1:_entries")
	serve(t, "--redis", server.URL(), "--data", data)
	server.Await("0", "hexists", "iplock:1:_entries", "r:allow 192.0.2.66")
	server.Await("1", "hexists", "iplock:1:_entries", "r:deny 192.0.2.67")
}

func TestAStaleDataFolderYieldsToARefilledRedis(t *testing.T) {
	t.Parallel()
	server, data := testserver.StartRedis(t), t.TempDir()
	stale := serve(t, "--redis", server.URL(), "--data", data)
	stale.iplock("deny", "192.0.2.66")
	stale.stop()
	server.Do("flushall")
	serve(t, "--redis", server.URL()).iplock("deny", "192.0.2.67")
	expect.Equal(t, "the old deny", serve(t, "--redis", server.URL(), "--data", data).check("sms", "192.0.2.66").Verdict, "allow")
}

func TestWhatWouldBeSilentlyWrongIsAnError(t *testing.T) {
	t.Setenv("IPLOCK_WEBHOOK_SECRET", "whsec_abcd!!")
	for why, args := range map[string][]string{
		`option "ssl"`: {"--redis", "redis://" + testserver.Address(t) + "?ssl=true"},
		"not base64":   {"--webhook", "http://" + testserver.Address(t)},
	} {
		_, _, stderr := run(append([]string{"serve", "--data", t.TempDir(), "--listen", testserver.Address(t), "--admin-listen", testserver.Address(t)}, args...)...)
		expect.Contains(t, stderr, why)
	}
	_, stdout, _ := run("doctor", "--redis", testserver.StartRedis(t).URL()+"?pool_size=5")
	expect.Contains(t, stdout, `"pool_size" is ignored`)
}

func TestADiskThatTakesNoMoreIsReportedAndLosesNoBan(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	d := serve(t, "--data", data)
	limitFiles := func(size string) {
		expect.NoError(t, exec.Command(testserver.Program(t, "prlimit"), "--pid", fmt.Sprint(d.ID()), "--fsize="+size+":").Run())
	}
	limitFiles("1")
	d.fail(5, "ann", home)
	d.awaitLog("Changes cannot be saved")
	_, diagnosis, _ := run("doctor", "--admin", d.admin)
	expect.Contains(t, diagnosis, "Changes cannot be saved")
	limitFiles("unlimited")
	d.stop()
	expect.Equal(t, "after a restart", serve(t, "--data", data).probe("ann", elsewhere).Reason, "banned")
}
