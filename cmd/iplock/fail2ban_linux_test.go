package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// BenchmarkBesideFail2ban gives both the same eight jails and filters, and nftables.
func BenchmarkBesideFail2ban(b *testing.B) {
	testserver.Program(b, "fail2ban-server")
	network := testserver.InNetwork(b)
	if network == nil {
		return
	}
	binary := filepath.Join(b.TempDir(), "iplock")
	expect.NoError(b, exec.Command("go", "build", "-o", binary, ".").Run())
	b.Run("iplock", func(b *testing.B) {
		dir, logs := eightSources(b)
		etc := b.TempDir()
		_, _, stderr := run("import", "fail2ban", dir, "--to", etc)
		expect.Equal(b, "the import's error", stderr, "")
		d := serveProgram(b, binary, "--config", filepath.Join(etc, "iplock.yaml"))
		measureGuard(b, network, filepath.Join(logs, "sshd.log"), d.Process, d.firewall().Process)
	})
	nft(b, "flush", "ruleset")
	b.Run("fail2ban", func(b *testing.B) {
		dir, logs := eightSources(b)
		measureGuard(b, network, filepath.Join(logs, "sshd.log"), startFail2ban(b, dir))
	})
}

// eightSources sends no mail and looks up no name. Dovecot's log is the eighth, since recidive is none for iplock.
func eightSources(b *testing.B) (dir, logs string) {
	dir, logs = fail2banFolder(b)
	writeFile(b, filepath.Join(dir, "jail.d/zzz.local"), "[DEFAULT]\naction = %(action_)s\nbanaction = nftables\nusedns = no\nignoreip =\n[sshd]\nport = 22\n"+
		"[recidive]\nenabled = false\n[dovecot]\nenabled = true\nlogpath = "+writeFile(b, filepath.Join(logs, "dovecot.log"), "")+"\n")
	return dir, logs
}

func startFail2ban(b *testing.B, dir string) *testserver.Process {
	writeFile(b, filepath.Join(dir, "fail2ban.local"), "[Definition]\nlogtarget = STDERR\ndbfile = "+dir+"/bans.db\n")
	server := testserver.Launch(b, exec.Command("fail2ban-server", "-f", "-c", dir, "-s", dir+"/socket", "-p", dir+"/pid", "start"))
	expect.Eventually(b, "the jails have started", func() bool { return strings.Count(server.String(), "' started") == 8 })
	return server
}

// measureGuard lets addresses guess ten times a second, for as long as they can connect. Then it writes a busy day's log at once.
func measureGuard(b *testing.B, network *testserver.Network, path string, processes ...*testserver.Process) {
	log, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	expect.NoError(b, err)
	defer log.Close()
	lines := 0
	fail := func(ip string) {
		lines++
		fmt.Fprintf(log, "%s host sshd[%d]: Failed password for root from %s port 4000 ssh2\n", time.Now().Format(time.Stamp), lines, ip)
	}
	cpu := func() (used time.Duration) {
		for _, p := range processes {
			used += p.CPU(b)
		}
		return used
	}
	var delays []time.Duration
	var guesses []int
	const guessers = 15
	for i := range guessers {
		ip := fmt.Sprint("203.0.113.", 10+i)
		time.Sleep(time.Duration(i) * 137 * time.Millisecond % time.Second) // so that no one's pace is in step with a poll
		var fifth, lastGuess, lastReached time.Time
		own := 0
		for ; ; time.Sleep(5 * time.Millisecond) {
			if lastReached = time.Now(); !network.Reaches(ip, sshPort) {
				break
			}
			if time.Since(lastGuess) >= 100*time.Millisecond {
				fail(ip)
				lastGuess = time.Now()
				own++
			}
			if own == 5 && fifth.IsZero() {
				fifth = lastGuess
			}
		}
		guesses = append(guesses, own)
		delays = append(delays, lastReached.Sub(fifth))
	}
	slices.Sort(delays)
	b.ReportMetric(float64(delays[guessers/2].Milliseconds()), "median-ms-to-block")
	b.ReportMetric(float64(delays[guessers-1].Milliseconds()), "worst-ms-to-block")
	b.ReportMetric(float64(slices.Sorted(slices.Values(guesses))[guessers/2]), "median-guesses")

	before := cpu()
	time.Sleep(20 * time.Second)
	b.ReportMetric(float64((cpu()-before).Milliseconds())/20, "idle-cpu-ms/s")
	before = cpu()
	for i := range 20_000 { // 200 addresses are banned, and the others fail twice
		fail(fmt.Sprintf("10.0.%d.%d", i/2>>8, i/2&255))
		if i%20 == 0 {
			fail(fmt.Sprint("10.1.0.", i/100))
		}
	}
	for range 5 {
		fail(home)
	}
	expect.Within(b, 5*time.Minute, "the last address is blocked", func() bool { return !network.Reaches(home, sshPort) })
	b.ReportMetric((cpu() - before).Seconds(), "busy-cpu-s")
	var peak int64
	for _, p := range processes {
		peak += p.PeakMemory(b)
	}
	b.ReportMetric(float64(peak)/1e6, "peak-MB")
}
