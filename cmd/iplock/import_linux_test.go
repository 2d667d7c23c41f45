package main

import (
	"fmt"
	"io/fs"
	"net/textproto"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// fail2banFolder is Debian's with a user's eight jails, whose logs are in the returned folder.
func fail2banFolder(t testing.TB) (dir, logs string) {
	dir, logs = t.TempDir(), t.TempDir()
	expect.NoError(t, os.CopyFS(dir, os.DirFS("/etc/fail2ban")))
	jails, err := os.ReadFile("testdata/jail.local")
	expect.NoError(t, err)
	writeFile(t, filepath.Join(dir, "jail.local"), string(jails))
	writeFile(t, filepath.Join(dir, "filter.d/vaultwarden.local"), "[Definition]\nfailregex = ^.*Username or password is incorrect\\. Try again\\. IP: <ADDR>\\. Username:.*$\n")
	var moved strings.Builder
	for _, jail := range []string{"sshd", "postfix-sasl", "nginx-http-auth", "vsftpd", "exim", "mysqld-auth", "vaultwarden", "recidive"} {
		path := filepath.Join(logs, jail+".log")
		appendLines(t, path, 0, "")
		fmt.Fprintf(&moved, "[%s]\nlogpath = %s\nbackend = auto\n", jail, path)
	}
	writeFile(t, filepath.Join(dir, "jail.d/zz.local"), moved.String())
	return dir, logs
}

func contentOf(t testing.TB, dir string) (all string) {
	expect.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(filepath.Join(dir, path))
		all += path + "\n" + string(text)
		return nil
	}))
	return all
}

func guessFTP(network *testserver.Network, from string) {
	raw, err := network.Dial(from, 21, time.Second)
	if err != nil {
		return
	}
	conn := textproto.NewConn(raw)
	defer conn.Close()
	_, _, _ = conn.ReadResponse(0)
	for _, command := range []string{"USER nobody", "PASS wrong"} {
		_ = conn.PrintfLine("%s", command)
		_, _, _ = conn.ReadResponse(0) // it is a refusal
	}
}

func TestEightJailsAreImportedAndRun(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"fail2ban-server", "sshd", "vsftpd", "aiosmtpd"} {
		testserver.Program(t, program)
	}
	network := testserver.InNetwork(t)
	if network == nil {
		return
	}
	dir, logs := fail2banFolder(t)
	before := contentOf(t, dir)
	etc := t.TempDir()
	code, stdout, stderr := run("import", "fail2ban", dir, "--to", etc)
	expect.Equal(t, "the exit code, with "+stderr, code, 0)
	expect.Contains(t, stdout, "20-21, 40000-40100", "3 bans in 24h", "without whois")
	expect.Equal(t, "a jail is left out", strings.Contains(stdout, "left out"), false)
	expect.Equal(t, "fail2ban's files are as they were", contentOf(t, dir) == before, true)
	_, _, stderr = run("import", "fail2ban", dir, "--to", etc)
	expect.Contains(t, stderr, "exists, and nothing was written")

	mailbox := filepath.Join(t.TempDir(), "mail")
	testserver.Start(t, "127.0.0.1:25", exec.Command("aiosmtpd", "-n", "-l", "127.0.0.1:25", "-c", "aiosmtpd.handlers.Mailbox", mailbox))
	sshd := startSSHD(t, network, 2222)
	go relayAsSyslog(t, sshd.log, filepath.Join(logs, "sshd.log"))
	testserver.Start(t, "127.0.0.1:21", exec.Command("vsftpd", writeFile(t, "vsftpd.conf", "listen=YES\nbackground=NO\nlocal_enable=YES\nanonymous_enable=NO\npam_service_name=vsftpd\n"+
		"xferlog_enable=YES\nseccomp_sandbox=NO\nisolate=NO\nisolate_network=NO\ndelay_failed_login=0\nsecure_chroot_dir="+t.TempDir()+"\nvsftpd_log_file="+logs+"/vsftpd.log\n")))
	config := filepath.Join(etc, "iplock.yaml")
	_, wanted, _ := run("config", "get", config, "firewall")
	expect.Equal(t, "the firewall is wanted", wanted, "true\n")
	d := serve(t, "--config", config)
	d.firewall()
	awaitBlock := func(ip string, port int) {
		t.Helper()
		expect.Eventually(t, fmt.Sprint(ip, " is blocked on ", port), func() bool { return !network.Reaches(ip, port) })
	}

	sshd.guess(6, elsewhere)
	sshd.guess(5, home)
	awaitBlock(home, 2222)
	expect.Equal(t, "an address of ignoreip", network.Reaches(elsewhere, 2222), true)
	expect.Equal(t, "another jail's port", network.Reaches(home, 21), true)
	expect.Eventually(t, "a mail arrives", func() bool { return strings.Contains(contentOf(t, mailbox), "banned "+home+" (sshd)") })
	expect.Contains(t, contentOf(t, mailbox), "X-RcptTo: root@example.org")

	expect.Together(5, func(int) bool { guessFTP(network, home); return true })
	awaitBlock(home, 21)
	expect.Equal(t, "within and past the range", [3]bool{network.Reaches(home, 40000), network.Reaches(home, 40100), network.Reaches(home, 40101)}, [3]bool{false, false, true})

	appendLines(t, filepath.Join(logs, "vaultwarden.log"), 5,
		time.Now().Format("[2006-01-02 15:04:05.000]")+"[vaultwarden::api::identity][ERROR] Username or password is incorrect. Try again. IP: "+home+". Username: a#@example.org.")
	awaitBlock(home, 443)
	awaitBlock(home, 40101) // the third ban makes a repeat offender
	expect.Contains(t, d.iplock("status", home), "recidive")
	expect.Equal(t, "connections are tracked", strings.Contains(nft(t, "list", "ruleset"), "ct state"), false)
	d.iplock("unban", home)
	expect.Eventually(t, "the way back", func() bool { return network.Reaches(home, 2222) && network.Reaches(home, 443) })
}

// relayAsSyslog stands in for syslog, which would put a time and the program before each of sshd's lines.
func relayAsSyslog(t *testing.T, from, to string) {
	for relayed := 0; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		text, _ := os.ReadFile(from)
		lines := strings.Split(string(text), "\r\n")
		for ; relayed < len(lines)-1; relayed++ {
			var process int // one for each connection
			_, port, _ := strings.Cut(lines[relayed], " port ")
			_, _ = fmt.Sscanf(port, "%d", &process)
			appendLines(t, to, 1, fmt.Sprintf("%s host sshd[%d]: %s", time.Now().Format(time.Stamp), process, lines[relayed]))
		}
	}
}
