package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

// Redis is one redis-server.
type Redis struct {
	*Process
	Address string

	t       testing.TB
	command []string
}

// StartRedis starts Debian's Redis, without persistence, with extra arguments.
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	return StartServer(t, "redis-server", args...)
}

// StartServer starts another build of Redis or Valkey.
func StartServer(t testing.TB, program string, args ...string) *Redis {
	t.Helper()
	return launch(t, []string{Program(t, program)}, append([]string{"--save", "", "--repl-diskless-sync-delay", "0"}, args...))
}

func launch(t testing.TB, command, args []string) *Redis {
	t.Helper()
	r := &Redis{Address: Address(t), t: t}
	r.command = append(append(command, "--bind", "127.0.0.1", "--port", Port(r.Address), "--dir", t.TempDir()), args...)
	r.Start()
	return r
}

// Start starts the server again after Kill, empty.
func (r *Redis) Start() {
	r.t.Helper()
	r.Process = Start(r.t, r.Address, exec.Command(r.command[0], r.command[1:]...))
}

// URL is how iplock reaches the server.
func (r *Redis) URL() string { return "redis://" + r.Address }

// Do runs one command through redis-cli and returns what it prints.
func (r *Redis) Do(command ...string) string {
	r.t.Helper()
	return redisCLI(r.t, append([]string{"-p", Port(r.Address)}, command...)...)
}

// Pipe runs several commands on one connection, and returns what redis-cli prints.
func (r *Redis) Pipe(commands ...string) string {
	r.t.Helper()
	cli := exec.CommandContext(r.t.Context(), Program(r.t, "redis-cli"), "-p", Port(r.Address))
	cli.Stdin = strings.NewReader(strings.Join(commands, "\n"))
	out, err := cli.CombinedOutput()
	expect.NoError(r.t, err)
	return string(out)
}

func redisCLI(t testing.TB, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), Program(t, "redis-cli"), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("redis-cli %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Await waits until the command's answer contains want.
func (r *Redis) Await(want string, command ...string) {
	r.t.Helper()
	expect.Eventually(r.t, fmt.Sprintf("%v says %s", command, want), func() bool {
		// A call that fails is tried again: in a failover, Sentinel drops a server's clients.
		out, err := exec.CommandContext(r.t.Context(), Program(r.t, "redis-cli"), append([]string{"-p", Port(r.Address)}, command...)...).Output()
		return err == nil && strings.Contains(string(out), want)
	})
}

// Sentinel is a primary, its replica and the sentinel that watches them.
type Sentinel struct{ Primary, Replica, Watcher *Redis }

// StartSentinel starts the three and waits until a failover could succeed.
func StartSentinel(t testing.TB) Sentinel {
	t.Helper()
	s := Sentinel{Primary: StartRedis(t)}
	s.Replica = StartRedis(t, "--replicaof", "127.0.0.1", Port(s.Primary.Address))
	s.Replica.Await("master_link_status:up", "info", "replication")
	config := filepath.Join(t.TempDir(), "sentinel.conf")
	settings := "sentinel monitor main 127.0.0.1 " + Port(s.Primary.Address) + " 1\n" +
		"sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 3000\n"
	if err := os.WriteFile(config, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Watcher = launch(t, []string{Program(t, "redis-server"), config, "--sentinel"}, nil)
	s.Watcher.Await("master-link-status\nok", "sentinel", "replicas", "main")
	return s
}

// URL is how iplock reaches the set.
func (s Sentinel) URL() string { return s.Watcher.URL() + "?master_set=main" }

// Cluster is the primaries of a Redis Cluster.
type Cluster []*Redis

func startClusterNode(t testing.TB, program string) *Redis {
	t.Helper()
	return StartServer(t, program, "--cluster-enabled", "yes", "--cluster-port", Port(Address(t)),
		"--cluster-node-timeout", "2000", "--cluster-require-full-coverage", "no")
}

// StartCluster starts three primaries that share the slots evenly.
func StartCluster(t testing.TB) Cluster {
	t.Helper()
	return StartClusterOf(t, "redis-server")
}

// StartClusterOf starts a Cluster of another build of Redis or Valkey.
func StartClusterOf(t testing.TB, program string) Cluster {
	t.Helper()
	c := Cluster{startClusterNode(t, program), startClusterNode(t, program), startClusterNode(t, program)}
	redisCLI(t, "--cluster", "create", c[0].Address, c[1].Address, c[2].Address, "--cluster-yes")
	for _, node := range c {
		node.Await("cluster_state:ok", "cluster", "info")
	}
	return c
}

// AddReplica gives a primary a replica, and waits until every node knows of it.
func (c Cluster) AddReplica(primary *Redis) *Redis {
	t := primary.t
	t.Helper()
	replica := startClusterNode(t, primary.command[0])
	redisCLI(t, "--cluster", "add-node", replica.Address, primary.Address, "--cluster-slave", "--cluster-master-id", primary.Do("cluster", "myid"))
	replica.Await("master_link_status:up", "info", "replication")
	for _, node := range c {
		node.Await("slave", "cluster", "nodes")
	}
	return replica
}

// Reshard moves slots from one primary to another, keys and all.
func (c Cluster) Reshard(from, to *Redis, slots int) {
	from.t.Helper()
	redisCLI(from.t, "--cluster", "reshard", from.Address, "--cluster-from", from.Do("cluster", "myid"),
		"--cluster-to", to.Do("cluster", "myid"), "--cluster-slots", fmt.Sprint(slots), "--cluster-yes")
}

// URL is how iplock reaches the cluster.
func (c Cluster) URL() string { return c[0].URL() + "?addr=" + c[1].Address + "&addr=" + c[2].Address }
