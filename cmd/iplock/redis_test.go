package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store/redis"
	"github.com/iplock/iplock/internal/testserver"
)

// guardedRedis speaks TLS to the user iplock, who has the least ACL.
func guardedRedis(t *testing.T) (server *testserver.Redis, flags []string) {
	t.Helper()
	cert, key := testserver.Certificate(t)
	address := testserver.Address(t)
	server = testserver.StartRedis(t, "--tls-port", testserver.Port(address), "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no")
	server.Do(strings.Fields("acl setuser iplock on >hunter2 " + redis.LeastACL("iplock"))...)
	return server, []string{"--redis", "rediss://iplock@" + address, "--redis-ca", cert, "--redis-password-file", writeFile(t, "password", "hunter2\r\n")}
}

func TestTLSAndTheLeastACL(t *testing.T) {
	t.Parallel()
	server, flags := guardedRedis(t)
	d := serve(t, flags...)
	d.fail(5, "ann", home)
	got := serve(t, flags...).probe("ann", elsewhere)
	expect.Equal(t, "on another node", got.Reason, "banned")
	expect.Equal(t, "degraded", got.Degraded, false)
	expect.Equal(t, "commands that were denied", server.Do("acl", "log"), "")
	expect.Equal(t, "the password is in the log", strings.Contains(d.String(), "hunter2"), false)
}

func doctor(t *testing.T, wantCode int, flags []string, says ...string) {
	t.Helper()
	code, stdout, stderr := run(append([]string{"doctor", "--redis-timeout", "5s"}, flags...)...)
	expect.Equal(t, "exit code of "+stdout+stderr, code, wantCode)
	expect.Contains(t, stdout, says...)
	expect.Equal(t, "the password is shown", strings.Contains(stdout+stderr, "hunter2"), false)
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	server, flags := guardedRedis(t)
	plain := []string{"--redis", server.URL()}
	doctor(t, 0, flags, "the scripts run", "latency")
	doctor(t, 0, plain, "has no persistence", "appendonly yes")
	doctor(t, 1, flags[:2], "--redis-ca")
	doctor(t, 1, []string{"--redis", "redis://nobody:hunter2@" + server.Address}, "right user and password")
	server.Do("acl", "setuser", "iplock", "-hset")
	doctor(t, 1, flags, "ACL SETUSER name ~iplock:*")
	server.Do("config", "set", "maxmemory", "100mb", "maxmemory-policy", "volatile-lru")
	doctor(t, 1, plain, "volatile-lru", "noeviction")
	server.Do("replicaof", "127.0.0.1", testserver.Port(testserver.Address(t)))
	doctor(t, 1, plain, "this is a replica")
	server.Kill()
	doctor(t, 1, plain, "check that Redis is running")
}

func TestDoctorOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testserver.StartCluster(t)
	doctor(t, 0, []string{"--redis", cluster.URL()}, "every slot has a primary")
	for _, node := range cluster {
		node.Do("cluster", "delslots", "0")
	}
	doctor(t, 1, []string{"--redis", cluster.URL()}, "only 16383 of 16384 slots")
}

func TestStartingWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	server.Kill()
	d := serve(t, "--redis", server.URL())
	expect.Equal(t, "a fresh node's /readyz", d.get("/readyz").code, http.StatusServiceUnavailable)
	expect.Equal(t, "degraded", d.check("sms", home).Degraded, true)
	server.Start()
	expect.Eventually(t, "the node is whole", func() bool {
		ready := d.get("/readyz")
		return ready.code == http.StatusOK && !ready.Degraded && !d.check("sms", home).Degraded
	})

	d.stop()
	server.Kill()
	ready := d.restart().get("/readyz")
	expect.Equal(t, "once it has seen the store", fmt.Sprint(ready.code, ready.Degraded), "200 true")
}
