package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func TestABackupMovesFromADataFolderToRedisAndBack(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	d := serve(t, "--data", data)
	_, builtIn, _ := run("policy", "default")
	d.iplock("policy", "apply", writeFile(t, "policy.yaml", strings.Replace(builtIn, "limit: 100\n", "limit: 777\n", 1)), "--reason", "the app polls more")
	d.iplock("deny", "192.0.2.66", "--reason", "abuse")
	_, token, _ := strings.Cut(d.guess("Ann", home, "right", "success").body, `"device_token":"`)
	token, _, _ = strings.Cut(token, `"`)
	d.fail(5, "ann", elsewhere)

	file := filepath.Join(t.TempDir(), "iplock.backup")
	for _, store := range [][]string{{"--redis", testserver.StartRedis(t).URL()}, {"--redis", testserver.StartCluster(t).URL()}, nil} {
		expect.Eventually(t, "the ban is in the audit", func() bool { return strings.Contains(d.iplock("audit"), "account:ann") })
		d.iplock("backup", file)
		info, err := os.Stat(file)
		expect.NoError(t, err)
		expect.Equal(t, "mode", info.Mode().Perm(), 0o600)

		d = serve(t, store...)
		d.iplock("restore", file)
		expect.Contains(t, d.iplock("restore", file), "Policy versions: 1, entries: 1, bans: 1,")
		expect.Equal(t, "the denied address", d.probe("bob", "192.0.2.66").Reason, "denylist")
		expect.Equal(t, "a stranger", d.probe("Ann", "192.0.2.1").Reason, "banned")
		expect.Equal(t, "the familiar network", d.probe("Ann", home).Verdict, "allow")
		device := d.post("/v1/attempts", fmt.Sprintf(`{"scene":"login","ip":"192.0.2.2","account":"Ann","device_token":%q}`, token))
		expect.Equal(t, "the known device", device.Verdict, "allow")
		d.settle(device, "cancel")
		expect.Contains(t, d.iplock("bans"), "account:ann")
		expect.Contains(t, d.iplock("policy", "show"), "limit: 777")
		expect.Equal(t, "the deny in the audit", strings.Count(d.iplock("audit"), "abuse"), 1)
	}
	serve(t, "--data", data, "--redis", testserver.StartRedis(t).URL()).awaitLog("iplock backup FILE")
}

func TestARestoreBringsNothingBackThatWasUndone(t *testing.T) {
	t.Parallel()
	for name, store := range map[string][]string{"data folder": nil, "redis": {"--redis", testserver.StartRedis(t).URL()}} {
		t.Run(name, func(t *testing.T) {
			d := serve(t, store...)
			_, token, _ := strings.Cut(d.guess("ann", home, "right", "success").body, `"device_token":"`)
			token, _, _ = strings.Cut(token, `"`)
			for _, account := range []string{"reset", "forgotten", "erased", "kept"} {
				d.guess(account, home, "right", "success")
			}
			d.fail(5, "erased", "198.18.0.1")
			d.fail(5, "unbanned", "198.18.1.1")
			d.iplock("allow", "192.0.2.1")
			d.iplock("ban", "192.0.2.130", "--for", "1h")
			d.iplock("deny", "192.0.2.66")
			d.awaitOutput("account:erased", "audit")
			file := filepath.Join(t.TempDir(), "iplock.backup")
			d.iplock("backup", file)

			d.iplock("rotate-keys", "--revoke")
			d.post("/v1/reset", `{"scene":"login","account":"reset"}`)
			d.iplock("forget", "account:forgotten", home)
			d.iplock("erase", "account:erased")
			d.iplock("unban", "account:unbanned")
			d.iplock("allow", "192.0.2.1", "--remove")
			d.iplock("unban", "192.0.2.128/25")
			expect.Contains(t, d.iplock("restore", file), "entries: 1, bans: 0, keys: 0, lists of networks: 2,")

			device := d.post("/v1/attempts", fmt.Sprintf(`{"scene":"login","ip":%q,"account":"ann","device_token":%q}`, elsewhere, token))
			expect.Contains(t, d.settle(device, "success").body, "new_client")
			expect.Equal(t, "the allow entry is back", strings.Contains(d.iplock("allow"), "192.0.2.1"), false)
			expect.Equal(t, "the erased name is back", strings.Contains(d.iplock("audit")+d.iplock("bans"), "account:erased"), false)
			expect.Equal(t, "the unbanned address", d.probe("unbanned", "192.0.2.130").Verdict, "allow")
		})
	}
}

func TestABackupIsWrittenFromAFullRedis(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	d := serve(t, "--redis", server.URL())
	d.iplock("deny", "192.0.2.66")
	server.Do("config", "set", "maxmemory", "1")
	file := filepath.Join(t.TempDir(), "iplock.backup")
	d.iplock("backup", file)
	expect.Contains(t, d.iplock("audit"), "backup")
	server.Do("replicaof", "127.0.0.1", testserver.Port(testserver.Address(t))) // which takes no write at all
	d.iplock("backup", file)
	d.awaitLog("a backup was made, but is not in the audit trail")

	target := serve(t)
	target.iplock("restore", file)
	expect.Equal(t, "the denied address", target.probe("bob", "192.0.2.66").Reason, "denylist")
}

func TestARestoreShortensNoBan(t *testing.T) {
	t.Parallel()
	banned := func(length string) daemon {
		d := serve(t, "--policy", writeFile(t, "policy.yaml", "scenes: {login: {count: failures, rules: [{name: a, by: [account], limit: 1, window: 1h, ban: ["+length+"]}]}}"))
		d.fail(1, "ann", home)
		return d
	}
	file := filepath.Join(t.TempDir(), "iplock.backup")
	banned("5m").iplock("backup", file)
	target := banned("24h")
	target.iplock("restore", file)
	expect.Equal(t, "the longer ban holds", target.probe("ann", home).RetryAfter > 3600, true)
}

func TestABadBackupChangesNothing(t *testing.T) {
	t.Parallel()
	source, target := serve(t), serve(t)
	source.iplock("deny", "192.0.2.66")
	file := filepath.Join(t.TempDir(), "iplock.backup")
	source.iplock("backup", file)
	whole, err := os.ReadFile(file)
	expect.NoError(t, err)
	code, _, stderr := run("restore", writeFile(t, "cut", string(whole[:len(whole)-4])), "--admin", target.admin)
	expect.Equal(t, "exit code", code, 1)
	expect.Contains(t, stderr, "cut off", "Nothing was changed")
	expect.Equal(t, "the address", target.probe("bob", "192.0.2.66").Verdict, "allow")

	_, _, stderr = run("backup", writeFile(t, "policy.yaml", "scenes: {}"), "--admin", source.admin)
	expect.Contains(t, stderr, "will not be replaced")
	expect.Equal(t, "a backup by support", call(t, "POST", "http://"+source.admin+"/v1/backup", "{}", "Authorization: Bearer help-token").code, 403)
}
