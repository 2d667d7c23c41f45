package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

var ctx = context.Background()

// lab holds the settings, and what the running benchmark has started.
type lab struct {
	out               io.Writer
	iplock, ratelimit string
	rounds            int
	turn              time.Duration

	dir      string
	servers  []*goredis.Client
	cleanups []func() error
}

func (l *lab) printf(format string, args ...any) { fmt.Fprintf(l.out, format, args...) }

func (l *lab) run(b benchmark) float64 {
	l.dir = must(os.MkdirTemp("", "iplock-bench"))
	l.servers = nil
	l.cleanups = nil
	defer func() {
		for _, cleanup := range slices.Backward(l.cleanups) {
			_ = cleanup()
		}
		_ = os.RemoveAll(l.dir)
	}()
	return b.run(l)
}

func (l *lab) later(cleanup func() error) { l.cleanups = append(l.cleanups, cleanup) }

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func port(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

func await(what string, condition func() bool) {
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			panic("still waiting until " + what)
		}
	}
}

// start runs a program that listens at address, until the benchmark ends.
func (l *lab) start(address, program string, args ...string) {
	l.startCommand(address, exec.Command(program, args...))
}

func (l *lab) startCommand(address string, cmd *exec.Cmd) {
	check(cmd.Start())
	l.later(func() error { _ = cmd.Process.Kill(); return cmd.Wait() })
	await(cmd.Path+" listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// startRedis returns a client at its best: a connection for each caller, and no retries to set up.
func (l *lab) startRedis(args ...string) *goredis.Client {
	address := freeAddress()
	l.start(address, "redis-server", append([]string{"--bind", "127.0.0.1", "--port", port(address), "--save", "", "--dir", must(os.MkdirTemp(l.dir, ""))}, args...)...)
	client := goredis.NewClient(&goredis.Options{Addr: address, PoolSize: callers, MaxRetries: -1})
	l.later(client.Close)
	l.servers = append(l.servers, client)
	return client
}

func (l *lab) startCluster() (addresses []string) {
	for range 3 {
		addresses = append(addresses, l.startRedis("--cluster-enabled", "yes", "--cluster-port", port(freeAddress())).Options().Addr)
	}
	check(exec.Command("redis-cli", slices.Concat([]string{"--cluster", "create"}, addresses, []string{"--cluster-yes"})...).Run())
	for _, server := range l.servers {
		await("the cluster is up", func() bool { return strings.Contains(server.ClusterInfo(ctx).Val(), "cluster_state:ok") })
	}
	return addresses
}

// info adds up fields of INFO over the servers.
func (l *lab) info(fields ...string) (sum float64) {
	for _, server := range l.servers {
		for line := range strings.Lines(must(server.Info(ctx).Result())) {
			if name, value, _ := strings.Cut(strings.TrimSpace(line), ":"); slices.Contains(fields, name) {
				sum += must(strconv.ParseFloat(value, 64))
			}
		}
	}
	return sum
}
