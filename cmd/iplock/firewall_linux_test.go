package main

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

const sshPort = 22

func nft(t testing.TB, args ...string) string {
	t.Helper()
	output, err := exec.Command("nft", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("nft %v: %v\n%.2000s", args, err, output)
	}
	return string(output)
}

func (d daemon) firewall() daemon {
	f := d.start("firewall", "--admin", d.admin)
	f.awaitLog("the firewall is in step")
	return f
}

// sshServer is a real sshd that lets root in with a key.
type sshServer struct {
	*testserver.Network
	log  string
	key  ssh.Signer
	port int
}

func startSSHD(t *testing.T, network *testserver.Network, port int) sshServer {
	dir := t.TempDir()
	_, private, _ := ed25519.GenerateKey(nil)
	s := sshServer{Network: network, port: port, log: writeFile(t, filepath.Join(dir, "auth.log"), "")}
	s.key, _ = ssh.NewSignerFromKey(private)
	writeFile(t, filepath.Join(dir, "authorized"), string(ssh.MarshalAuthorizedKey(s.key.PublicKey())))
	expect.NoError(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, "host")).Run())
	expect.NoError(t, os.MkdirAll("/run/sshd", 0o755))
	config := writeFile(t, filepath.Join(dir, "config"), strings.ReplaceAll(
		"HostKey DIR/host\nAuthorizedKeysFile DIR/authorized\nPidFile none\nStrictModes no\nPermitRootLogin yes\nUsePAM no\n", "DIR", dir))
	testserver.Start(t, fmt.Sprint("127.0.0.1:", port), exec.Command(testserver.Program(t, "sshd"), "-D", "-p", fmt.Sprint(port), "-f", config, "-E", s.log))
	return s
}

func (s sshServer) logIn(from string, method ssh.AuthMethod) (*ssh.Client, error) {
	conn, err := s.Dial(from, s.port, 300*time.Millisecond)
	if err != nil {
		return nil, err
	}
	session, channels, requests, err := ssh.NewClientConn(conn, "", &ssh.ClientConfig{User: "root", Auth: []ssh.AuthMethod{method}, HostKeyCallback: ssh.InsecureIgnoreHostKey()})
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(session, channels, requests), nil
}

func (s sshServer) guess(times int, from string) {
	for i := range times {
		_, _ = s.logIn(from, ssh.Password(fmt.Sprint("wrong", i))) // each is refused
	}
}

func TestABannedGuesserCannotConnectToSSHD(t *testing.T) {
	t.Parallel()
	testserver.Program(t, "sshd")
	network := testserver.InNetwork(t)
	if network == nil {
		return
	}
	sshd := startSSHD(t, network, sshPort)
	d := serve(t)
	watchLog := func() daemon { return d.watch(sshd.log) }
	watch, firewall := watchLog(), d.firewall()
	awaitBlock := func(ip string) {
		t.Helper()
		expect.Eventually(t, ip+" is blocked", func() bool { return !network.Reaches(ip, sshPort) })
	}
	awaitReturn := func(ip string) {
		t.Helper()
		expect.Eventually(t, ip+" is let back", func() bool { return network.Reaches(ip, sshPort) })
	}

	open, err := sshd.logIn(home, ssh.PublicKeys(sshd.key))
	expect.NoError(t, err)
	defer open.Close()
	for _, guesser := range []string{home, "2001:db8:1:7::1"} {
		sshd.guess(6, guesser) // the login pays for one
		awaitBlock(guesser)
		expect.Equal(t, "another port", network.Reaches(guesser, 80), true)
	}
	expect.Equal(t, "the rest of the IPv6 client", network.Reaches("2001:db8:1:7::2", sshPort), false)
	_, _, err = open.SendRequest("keepalive@openssh.com", true, nil)
	expect.NoError(t, err)
	bystander, err := sshd.logIn(elsewhere, ssh.PublicKeys(sshd.key))
	expect.NoError(t, err)
	expect.NoError(t, bystander.Close())
	expect.Equal(t, "root on the web", d.probe("root", elsewhere).Verdict, "allow")

	firewall.Kill()
	expect.Equal(t, "without the firewall's process", network.Reaches(home, sshPort), false)
	firewall = d.firewall()
	expect.Equal(t, "after its restart", network.Reaches(home, sshPort), false)
	sshd.guess(2, elsewhere)
	d.awaitOutput("2 of 5", "status", elsewhere)
	watch.stop()
	sshd.guess(1, elsewhere)
	watchLog()
	d.awaitOutput("3 of 5", "status", elsewhere)
	d.stop()
	expect.Equal(t, "without the daemon", network.Reaches(home, sshPort), false)
	sshd.guess(5, "203.0.113.9")
	d = d.restart()
	awaitBlock("203.0.113.9")
	expect.Equal(t, "after the daemon's restart", network.Reaches(home, sshPort), false)

	nft(t, "flush", "ruleset")
	awaitBlock(home)
	d.iplock("unban", home)
	awaitReturn(home)

	d.iplock("ban", "203.0.113.20", "--for", "4s")
	awaitBlock("203.0.113.20")
	firewall.Kill()
	awaitReturn("203.0.113.20")
}

func TestWhatTheFirewallBlocksAndSpares(t *testing.T) {
	t.Parallel()
	network := testserver.InNetwork(t)
	if network == nil {
		return
	}
	redis := testserver.StartRedis(t)
	d := serve(t, "--redis", redis.URL(), "--redis-timeout", "1s", "--policy", writeFile(t, "policy.yaml", `
client_ip: {trusted_proxies: [203.0.113.2]}
lists: {allow: [203.0.113.1], deny: [203.0.113.0/25, 127.0.0.0/8, "2001:db8:1:8::/61"]}
scenes:
  login: {count: failures, firewall: {ports: [22, 25]}, rules: [{name: r, by: [ip], limit: 1, window: 1h, ban: [30d]}]}
  trial: {count: requests, firewall: {ports: [80]}, shadow: true, rules: [{name: r, by: [ip], limit: 1, window: 1h, ban: [1h], ban_scope: all}]}
`))
	d.iplock("allow", "203.0.113.3")
	d.iplock("ban", "198.51.100.128/25")
	d.iplock("deny", "198.51.100.130", "--for", "1h")
	d.fail(1, "ann", elsewhere)
	d.check("trial", "198.51.100.10")
	d.check("trial", "198.51.100.10")
	d.awaitOutput(elsewhere, "bans")
	d.firewall()
	reached := func() (got []string) {
		for _, ip := range []string{"203.0.113.1", "203.0.113.2", "203.0.113.3", "203.0.113.4", "198.51.100.130", "2001:db8:1:9::1", elsewhere, "198.51.100.10"} {
			got = append(got, fmt.Sprint(network.Reaches(ip, 80)))
		}
		return append(got, fmt.Sprint(network.Reaches(elsewhere, 25)))
	}
	const want = "true true true false false false true true false"
	expect.Equal(t, "who reaches a port", strings.Join(reached(), " "), want)

	list := func(query string) string {
		return call(t, "GET", "http://guest:guest-token@"+d.admin+"/v1/blocks.txt"+query, "").body
	}
	expect.Equal(t, "the plain list", strings.Join(strings.Fields(list("")), " "),
		"198.51.100.128/25 203.0.113.0 203.0.113.4/30 203.0.113.8/29 203.0.113.16/28 203.0.113.32/27 203.0.113.64/26 2001:db8:1:8::/61")
	expect.Equal(t, "a scene's", list("?scene=login"), elsewhere+"\n")

	nft(t, "-f", writeFile(t, "dry.nft", d.iplock("firewall", "--dry-run", "--table", "dry")))
	details := regexp.MustCompile(`inet \w+|_a\b|timeout \d\w+ expires \w+|packets \d+ bytes \d+|[{}]`)
	rules := func(table string) string {
		return strings.Join(slices.Sorted(strings.FieldsSeq(details.ReplaceAllString(nft(t, "list", "table", "inet", table), ""))), " ")
	}
	expect.Equal(t, "what --dry-run prints", rules("dry"), rules("iplock"))
	nft(t, "delete", "table", "inet", "dry")

	redis.Kill()
	d.fail(2, "ann", "198.51.100.11")
	expect.Eventually(t, "a ban made in an outage is enforced", func() bool { return !network.Reaches("198.51.100.11", 25) })
	expect.Equal(t, "in the outage", strings.Join(reached(), " "), want)

	unprivileged := d.command("firewall", "--admin", d.admin)
	unprivileged.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER}
	output, _ := unprivileged.CombinedOutput()
	expect.Contains(t, string(output), "needs the capability CAP_NET_ADMIN")
}

// fillFirewall returns how long it takes until the kernel has every entry of a long list, and then a ban beside them.
func fillFirewall(t testing.TB, network *testserver.Network, entries int) (all, one time.Duration) {
	var list strings.Builder
	for i := range entries {
		fmt.Fprintf(&list, "10.%d.%d.%d\n", i>>15, i>>7&255, i&127*2)
	}
	policy := fmt.Sprintf("lists: {deny_files: [%s]}", writeFile(t, "deny.txt", list.String()))
	d := serve(t, "--policy", writeFile(t, "policy.yaml", policy+oneScene))
	start := time.Now()
	d.firewall()
	all = time.Since(start)
	expect.Equal(t, "entries in the kernel", len(regexp.MustCompile(`\b10\.\d+\.\d+\.\d+\b`).FindAllString(nft(t, "list", "ruleset"), -1)), entries)
	start = time.Now()
	d.iplock("ban", home)
	expect.Eventually(t, "the ban is enforced", func() bool {
		one = time.Since(start)
		return !network.Reaches(home, 80)
	})
	return all, one
}

func TestEveryEntryOfALongListReachesTheKernel(t *testing.T) {
	t.Parallel()
	if network := testserver.InNetwork(t); network != nil {
		fillFirewall(t, network, 12_000)
	}
}

func BenchmarkAHundredThousandEntries(b *testing.B) {
	if network := testserver.InNetwork(b); network != nil {
		all, one := fillFirewall(b, network, 100_000)
		b.ReportMetric(all.Seconds(), "s-for-all")
		b.ReportMetric(one.Seconds(), "s-for-one-more")
	}
}
