package jails

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

func convert(t *testing.T, jails string) *Import {
	t.Helper()
	dir := t.TempDir()
	expect.NoError(t, os.Mkdir(filepath.Join(dir, "filter.d"), 0o700))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "filter.d/app.conf"), []byte("[Definition]\nfailregex = ^bad <HOST>$\njournalmatch = _COMM=app\n"), 0o600))
	text := "[DEFAULT]\nenabled = true\nfilter = app\nport = 22\nlogpath = DIR/filter.d/app.conf\n" + jails
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "jail.local"), []byte(strings.ReplaceAll(text, "DIR", dir)), 0o600))
	imported, err := Convert(dir)
	expect.NoError(t, err)
	return imported
}

func TestBanLengths(t *testing.T) {
	for settings, want := range map[string]string{
		"bantime = 600": "10m", "bantime = 1d 12h": "36h", "bantime = 2 Weeks": "14d", "bantime = 24*60*60": "24h", "bantime = -1": "forever", "bantime = 1mo": "730h30m",
		"bantime = 1h\nbantime.increment = true\nbantime.maxtime = 5h":                     "1h 2h 4h 5h",
		"bantime = 1h\nbantime.increment = true\nbantime.factor = 3\nbantime.maxtime = 1d": "1h 6h 12h 24h",
		"bantime = 1m\nbantime.increment = true\nbantime.multipliers = 1 5 30 60":          "1m 5m 30m 1h",
	} {
		var steps []string
		for _, step := range convert(t, "[a]\n"+settings).Policy.Scenes["a"].Rules[0].Ban {
			steps = append(steps, policy.FormatDuration(step))
		}
		expect.Equal(t, settings, strings.Join(steps, " "), want)
	}
}

func TestWhereBansHold(t *testing.T) {
	for settings, want := range map[string]string{
		"port = ssh, 100:102": " &{[22 100 101 102]}", "port = http,https": "web &{[80 443]}", "port = 0:65535": "all <nil>",
		"action = nftables[type=allports]": "all <nil>", "action = ufw": "all <nil>", "action = ufw[application=SSH]": " &{[22]}", "action =": " <nil>", "action = iptables[name=a,\n  port=\"25,587\"]": " &{[25 587]}",
	} {
		scene := convert(t, "[a]\n"+settings).Policy.Scenes["a"]
		expect.Equal(t, settings, fmt.Sprint(scene.Rules[0].BanScope, " ", scene.Firewall), want)
	}
}

func TestOneJailsIgnoreIPSparesNobodyElsewhere(t *testing.T) {
	p := convert(t, "ignoreip = 127.0.0.1/8\n[a]\nignoreip = %(known/ignoreip)s 192.0.2.0/24\n[b]\n").Policy
	expect.Equal(t, "allowed", fmt.Sprint(p.Lists.Allow), "[127.0.0.0/8 ::1]")
	expect.Equal(t, "exempt in a", fmt.Sprint(p.Networks[p.Scenes["a"].Rules[0].Exempt[0]]), "[192.0.2.0/24]")
	expect.Equal(t, "exempt in b", len(p.Scenes["b"].Rules[0].Exempt), 0)
}

func TestWhatIsNotCarriedOverIsListed(t *testing.T) {
	imported := convert(t, `[a]
action = nftables
         cloudflare[cftoken="hush"]
ignorecommand = /bin/true
ignoreregex = 100%% fine
backend = systemd
[missing]
filter = none
[knock]
action = iptables[blocktype=RETURN]
[slip]
bantime = soon
[off]
enabled = false
`)
	notes := strings.Join(imported.Notes, "\n")
	expect.Contains(t, notes, "a: the action cloudflare", "a: ignorecommand", "missing: the whole jail is left out", "no such filter", `slip: the whole jail`, `"soon"`, "it lets addresses in")
	expect.Equal(t, "a secret is shown", strings.Contains(notes, "hush"), false)
	expect.Equal(t, "scenes", len(imported.Policy.Scenes), 1)
	expect.Equal(t, "the journal", imported.Config.Sources[0].Journal, "_COMM=app")
	expect.Contains(t, imported.Filters[imported.Config.Sources[0].FormatFile], "filter.d/app.conf", "ignoreregex = 100%% fine")
}
