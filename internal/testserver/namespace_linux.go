package testserver

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/iplock/iplock/internal/expect"
)

// The addresses of the machine in a [Network].
const (
	Server4 = "198.18.0.1"
	Server6 = "2001:db8::1"
)

const outerNamespace = "IPLOCK_TEST_OUTER_NAMESPACE"

// Network is a network namespace for a test and all that it starts, joined to a second one in which clients have any address.
type Network struct {
	t       testing.TB
	clients *os.File
}

// InNetwork runs the test again in a network namespace of its own, so that it cannot touch the machine's firewall.
// It returns nil outside, once that run has ended: the caller then returns.
func InNetwork(t testing.TB) *Network {
	t.Helper()
	own, err := os.Readlink("/proc/self/ns/net")
	expect.NoError(t, err)
	if outer := os.Getenv(outerNamespace); outer == "" || outer == own {
		runInNamespace(t, own)
		return nil
	}
	holder := exec.Command("sleep", "3600")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	expect.NoError(t, holder.Start())
	t.Cleanup(func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	})
	n := &Network{t: t}
	n.clients, err = os.Open(fmt.Sprintf("/proc/%d/ns/net", holder.Process.Pid))
	expect.NoError(t, err)
	t.Cleanup(func() { _ = n.clients.Close() })
	n.configure(exec.Command("ip", "-batch", "-"),
		"link set lo up", fmt.Sprint("link add inner type veth peer name outer netns ", holder.Process.Pid), "link set inner up",
		"addr add "+Server4+"/24 dev inner", "addr add "+Server6+"/64 dev inner nodad",
		"route add default via 198.18.0.2", "route add default via 2001:db8::2")
	n.configure(exec.Command("nsenter", "--net=/proc/"+fmt.Sprint(holder.Process.Pid)+"/ns/net", "ip", "-batch", "-"),
		"link set lo up", "link set outer up", "addr add 198.18.0.2/24 dev outer", "addr add 2001:db8::2/64 dev outer nodad",
		"route add local 203.0.113.0/24 dev lo", "route add local 198.51.100.0/24 dev lo", "route add local 2001:db8:1::/48 dev lo")
	expect.Eventually(t, "the link is up", func() bool { return n.Reaches("2001:db8:1::1", 1) && n.Reaches("203.0.113.1", 1) })
	return n
}

func runInNamespace(t testing.TB, own string) {
	t.Helper()
	Program(t, "ip")
	Program(t, "nft")
	if os.Geteuid() != 0 || exec.Command(Program(t, "unshare"), "--net", "true").Run() != nil {
		Missing(t, "the right to make a network namespace")
	}
	selection := []string{"-test.run=^" + t.Name() + "$"}
	if strings.HasPrefix(t.Name(), "Benchmark") {
		selection = []string{"-test.run=-", "-test.bench=^" + t.Name() + "$", "-test.benchtime=1x"}
	}
	again := exec.Command("unshare", append([]string{"--net", os.Args[0], "-test.timeout=10m"}, selection...)...)
	again.Env = append(os.Environ(), outerNamespace+"="+own)
	output, err := again.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if len(selection) > 1 {
		fmt.Printf("%s", output)
	}
}

func (n *Network) configure(ip *exec.Cmd, commands ...string) {
	ip.Stdin = strings.NewReader(strings.Join(commands, "\n"))
	if output, err := ip.CombinedOutput(); err != nil {
		n.t.Fatalf("%v: %s", err, output)
	}
}

// Dial connects to a port of the machine, from an address in 203.0.113.0/24, 198.51.100.0/24 or 2001:db8:1::/48.
func (n *Network) Dial(from string, port int, timeout time.Duration) (conn net.Conn, err error) {
	server := Server4
	if strings.Contains(from, ":") {
		server = Server6
	}
	dialer := net.Dialer{Timeout: timeout, LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}, Control: bindFreely}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for good, so that the thread ends with this goroutine
		if err = unix.Setns(int(n.clients.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = dialer.Dial("tcp", net.JoinHostPort(server, fmt.Sprint(port)))
		}
	}()
	<-done
	return conn, err
}

func bindFreely(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_FREEBIND, 1) }) // or else the bind says so
}

// Reaches reports whether the machine answers a connection at all. A closed port answers too, and a firewall does not.
func (n *Network) Reaches(from string, port int) bool {
	conn, err := n.Dial(from, port, 300*time.Millisecond)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil || strings.Contains(err.Error(), "connection refused")
}
