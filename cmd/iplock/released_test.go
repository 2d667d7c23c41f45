package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// release is the commit of the first release. testdata/released/README.md says what its files hold.
const (
	release        = "ab9b5a3"
	releasedFiles  = "../../testdata/released/" + release + "/"
	releasedPolicy = releasedFiles + "policy.yaml"
)

func releasedToken(t *testing.T, name string) string {
	text, err := os.ReadFile(releasedFiles + "tokens.json")
	expect.NoError(t, err)
	var tokens map[string]string
	expect.NoError(t, json.Unmarshal(text, &tokens))
	return tokens[name]
}

func (d daemon) beginOnDevice(account, ip, token string) answer {
	d.t.Helper()
	return d.post("/v1/attempts", fmt.Sprintf(`{"scene":"login","ip":%q,"account":%q,"device_token":%q}`, ip, account, token))
}

// expectReleasedState checks what both stores keep.
func (d daemon) expectReleasedState(deviceToken string) {
	t := d.t
	expect.Equal(t, "the locked account", d.probe("ann", home).Reason, "banned")
	onDevice := d.beginOnDevice("ann", home, deviceToken)
	expect.Equal(t, "its known device", onDevice.Verdict+" "+onDevice.Rule, "allow _device")
	expect.Equal(t, "the scanner", d.probe("fay", "203.0.113.9").Rule, "probes")
	expect.Equal(t, "the banned account", d.probe("eve", home).Reason, "banned")
	expect.Equal(t, "the denied range", d.probe("fay", "203.0.113.200").Reason, "denylist")
	expect.Equal(t, "the raised limit", d.check("forms", "203.0.113.21").Rule, "sliding")
	expect.Contains(t, d.iplock("allow"), "203.0.113.20", "monitor")
	expect.Contains(t, d.iplock("shared"), "203.0.113.50", "2001:db8::/48")
	expect.Contains(t, d.iplock("status", "account:carl"), "revoked")
	expect.Contains(t, d.iplock("bans"), "account:ann", "account:eve", "203.0.113.9")
	expect.Contains(t, d.iplock("bans", "--shadow"), "203.0.113.8")
	expect.Contains(t, d.iplock("audit"), "account:ann", "would_ban", "reset", "fraud")
	expect.Contains(t, d.iplock("policy", "history"), "ops", "first")
}

func TestAReleasedDataFolderOpens(t *testing.T) {
	t.Parallel()
	packed, err := os.Open(releasedFiles + "iplock.db.gz")
	expect.NoError(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	expect.NoError(t, err)
	database, err := io.ReadAll(unpacked)
	expect.NoError(t, err)
	folder := t.TempDir()
	writeFile(t, filepath.Join(folder, "iplock.db"), string(database))

	d := serve(t, "--policy", releasedPolicy, "--data", folder)
	d.expectReleasedState(releasedToken(t, "folder_device"))
}

func TestReleasedRedisKeysOpen(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	commands, err := os.Open(releasedFiles + "redis.txt")
	expect.NoError(t, err)
	defer commands.Close()
	load := exec.Command(testserver.Program(t, "redis-cli"), "-p", testserver.Port(server.Address))
	load.Stdin = commands
	expect.NoError(t, load.Run())

	d := serve(t, "--policy", releasedPolicy, "--redis", server.URL())
	var status struct {
		Rules []struct {
			Scene, Rule string
			Count       int
		}
	}
	counts := map[string]int{}
	for _, subject := range []string{home, "api_key:k", home + ",account:dora"} {
		expect.NoError(t, json.Unmarshal([]byte(d.iplock("status", "--json", subject)), &status))
		for _, rule := range status.Rules {
			if rule.Scene == "forms" {
				counts[rule.Rule] = rule.Count
			}
		}
	}
	expect.Equal(t, "counts of every form", fmt.Sprint(counts), "map[bucket:3 fixed:3 fixed_distinct:3 sliding:3 sliding_distinct:3]")

	expect.Contains(t, d.settle(answer{Attempt: releasedToken(t, "redis_attempt")}, "success").body, "not a token")
	expect.Equal(t, "tries left after two failures, beside this one", d.probe("bob", elsewhere).Remaining, 2)
	expect.Equal(t, "those of the device, after one", d.settle(d.beginOnDevice("ann", home, releasedToken(t, "redis_device")), "cancel").Remaining, 4)
	expect.Equal(t, "keys of logins in format 1", server.Do("keys", "iplock:1:login:*"), "")
	d.expectReleasedState(releasedToken(t, "redis_device"))
	expect.Contains(t, d.metrics(), "iplock_store_repairs_total 0")
}

func TestTheReleasedPolicyUsesEveryKey(t *testing.T) {
	t.Parallel()
	code, stdout, stderr := run("policy", "check", releasedPolicy)
	expect.Equal(t, "exit code, with "+stderr, code, 0)
	expect.Contains(t, stdout, "is valid: 6 scenes, 11 rules")
}

// buildRelease builds a released binary from the repository's history.
func buildRelease(t *testing.T, release string) string {
	source := t.TempDir()
	archive := filepath.Join(t.TempDir(), "source.tar")
	if exec.Command(testserver.Program(t, "git"), "-C", "../..", "archive", "-o", archive, release).Run() != nil {
		testserver.Missing(t, "the commit "+release)
	}
	binary := filepath.Join(source, "iplock")
	for _, command := range [][]string{
		{"tar", "-C", source, "-xf", archive},
		{"go", "-C", source, "build", "-trimpath", "-o", binary, "./cmd/iplock"},
	} {
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, out)
		}
	}
	return binary
}

func TestAReleasedNodeSharesRedisWithANewOne(t *testing.T) {
	t.Parallel()
	args := []string{"--policy", releasedPolicy, "--redis", testserver.StartRedis(t).URL()}
	nodes := []daemon{serveProgram(t, buildRelease(t, release), args...), serve(t, args...)}

	allowed := expect.Together(40, func(i int) bool { return nodes[i%2].check("forms", home).Verdict == "allow" })
	expect.Equal(t, "requests allowed by both", allowed, 10)

	for i, node := range nodes {
		other, account := nodes[1-i], fmt.Sprint("user", i)
		var login struct {
			DeviceToken string `json:"device_token"`
		}
		expect.NoError(t, json.Unmarshal([]byte(other.settle(other.begin(account, home), "success").body), &login))
		node.fail(5, account, fmt.Sprint("198.51.100.", i))
		expect.Eventually(t, "the new node has the ban, whichever made it", func() bool { return nodes[1].probe(account, elsewhere).Reason == "banned" })
		expect.Equal(t, "the account on the node that has banned it", node.probe(account, elsewhere).Reason, "banned")
		expect.Eventually(t, "one node's device token works on the other", func() bool {
			return node.beginOnDevice(account, elsewhere, login.DeviceToken).Verdict == "allow"
		})

		denied := fmt.Sprint("203.0.113.10", i)
		node.iplock("deny", denied)
		expect.Eventually(t, "one node's entry holds on the other", func() bool { return other.check("forms", denied).Reason == "denylist" })
	}
}

// lastRelease stored more kinds of state than the first, in the same formats. It writes them afresh for each run.
const lastRelease = "eb22f8e"

func TestWhatTheLastReleaseWroteOpens(t *testing.T) {
	t.Parallel()
	program := buildRelease(t, lastRelease)
	const owner, scanner = "192.0.2.1", "192.0.2.2"
	for name, args := range map[string][]string{"folder": nil, "redis": {"--redis", testserver.StartRedis(t).URL()}} {
		old := serveProgram(t, program, args...)
		var login struct {
			DeviceToken string `json:"device_token"`
		}
		expect.NoError(t, json.Unmarshal([]byte(old.settle(old.begin("ann", owner), "success").body), &login))
		old.fail(5, "ann", elsewhere)
		old.get("/v1/auth/nginx", "X-Real-IP: "+scanner, "X-Original-URI: /.env")
		old.iplock("deny", "198.51.100.128/25")
		old.awaitOutput("account:ann", "bans")
		old.awaitOutput("secrets", "audit")
		backup := filepath.Join(t.TempDir(), "backup")
		old.iplock("backup", backup)
		old.stop()

		old.program = os.Args[0]
		upgraded, restored := old.restart(), serve(t)
		restored.iplock("restore", backup)
		for _, d := range []daemon{upgraded, restored} {
			expect.Equal(t, name+": a stranger", d.probe("ann", home).Reason, "banned")
			expect.Equal(t, name+": the familiar network", d.probe("ann", owner).Verdict, "allow")
			expect.Equal(t, name+": the known device", d.beginOnDevice("ann", home, login.DeviceToken).Verdict, "allow")
			expect.Equal(t, name+": the scanner's ban, now of the web alone", fmt.Sprint(d.blocked()), "[bans 198.51.100.128 web_bans "+scanner+"]")
			expect.Equal(t, name+": bans", fmt.Sprint(d.bans()), "[login/account account:ann traps/secrets "+scanner+"]")
		}
		expect.Contains(t, upgraded.iplock("status", "account:ann"), "5 of 20")
		if name == "redis" { // a data folder had no history
			expect.Contains(t, upgraded.iplock("status", "--json", "account:ann"), `"success"`, `"failure"`)
		}
		upgraded.stop()
		expect.Equal(t, name+": after another start", upgraded.restart().probe("ann", home).Reason, "banned")
	}
}

func TestTheHistoryOutlivesARestartWithoutRedis(t *testing.T) {
	t.Parallel()
	d := serve(t)
	d.settle(d.begin("ann", home), "success")
	d.fail(1, "ann", elsewhere)
	d.stop()
	expect.Contains(t, d.restart().iplock("status", "--json", "account:ann"), `"success"`, `"failure"`, elsewhere)
}
