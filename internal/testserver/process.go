// Package testserver starts real programs for tests, on free loopback ports.
package testserver

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
)

// Program returns the path of an installed program, or ends the test as [Missing] does.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Missing ends a test that needs something which this machine lacks. In CI
// that is a failure. Elsewhere the test is skipped, and scripts/test names it.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("IPLOCK_TEST_STRICT") != "" {
		t.Fatalf("%s is missing", what)
	}
	if path := os.Getenv("IPLOCK_TEST_SKIPPED"); path != "" {
		list, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		expect.NoError(t, err)
		defer list.Close()
		fmt.Fprintf(list, "%s: needs %s\n", t.Name(), what)
	}
	t.Skipf("%s is missing; see scripts/test", what)
}

// Output collects what a process writes.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Process is a running program that ends with its test.
type Process struct {
	Output
	cmd    *exec.Cmd
	exited chan struct{}
}

// Launch runs the command.
func Launch(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout = &p.Output
	cmd.Stderr = &p.Output
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // ExitCode tells
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if output := p.String(); t.Failed() {
			t.Logf("%s:\n%s", strings.Join(cmd.Args, " "), output[max(0, len(output)-1000):])
		}
	})
	return p
}

// Start runs the command and waits until it accepts connections at address.
func Start(t testing.TB, address string, cmd *exec.Cmd) *Process {
	t.Helper()
	p := Launch(t, cmd)
	expect.Eventually(t, cmd.Path+" listens", func() bool {
		if p.HasExited() {
			t.Fatalf("%s exited", cmd.Path)
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return p
}

// HasExited reports whether the process has ended.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// ID returns the process id.
func (p *Process) ID() int { return p.cmd.Process.Pid }

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends the process at once and waits until it is gone.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// ExitCode waits for the process to end.
func (p *Process) ExitCode() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// PeakMemory returns the most bytes that the running process has had resident. It needs Linux.
func (p *Process) PeakMemory(t testing.TB) (bytes int64) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.ID()))
	expect.NoError(t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	_, err = fmt.Sscan(peak, &kilobytes)
	expect.NoError(t, err)
	return kilobytes << 10
}

// CPU returns the processor time that the running process and its ended children have used. It needs Linux.
func (p *Process) CPU(t testing.TB) (used time.Duration) {
	t.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.ID()))
	expect.NoError(t, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	const firstTime, times, tick = 11, 4, 10 * time.Millisecond
	for _, field := range strings.Fields(afterName)[firstTime : firstTime+times] {
		ticks, err := strconv.Atoi(field)
		expect.NoError(t, err)
		used += time.Duration(ticks) * tick
	}
	return used
}
