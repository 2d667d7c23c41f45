package policyfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

const sample = `version: 1
networks:
  office: [198.51.100.128/25] # the VPN
scenes:
  login:
    count: failures
    rules:
      - {name: ip, by: [ip], limit: 10, window: 15m, ban: &ladder [10m, 1d12h],
         limit_for: {office: 30}}
      - name: account
        by: [account]
        limit: 5
        window: 15m
        ban: *ladder
`

func samplePolicy() policy.Policy {
	ladder := []time.Duration{10 * time.Minute, 36 * time.Hour}
	return policy.Policy{
		Version:  1,
		Networks: map[string][]string{"office": {"198.51.100.128/25"}},
		Scenes: map[string]policy.Scene{"login": {Count: policy.Failures, Rules: []policy.Rule{
			{Name: "ip", By: []string{"ip"}, Limit: 10, Window: 15 * time.Minute, Ban: ladder, LimitFor: map[string]int{"office": 30}},
			{Name: "account", By: []string{"account"}, Limit: 5, Window: 15 * time.Minute, Ban: ladder},
		}}},
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":           sample,
		"BOM and CRLF":    "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":          utf16,
		"no last newline": strings.TrimSpace(sample),
		"title":           "# ours\n---\n\n" + sample,
		"JSON": `{"version": 1, "networks": {"office": ["198.51.100.128/25"]}, "scenes": {"login": {"count": "failures", "rules": [
	{"name": "ip", "by": ["ip"], "limit": 10, "window": "15m", "ban": ["10m", "36h"], "limit_for": {"office": 30}},
	{"name": "account", "by": ["account"], "limit": 5, "window": "15m", "ban": ["10m", "1.5d"]}]}}}`,
	} {
		got, err := policyfile.Parse([]byte(text))
		if diff := cmp.Diff(samplePolicy(), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestProblemsNameLineKeyAndFix(t *testing.T) {
	for _, tc := range []struct{ old, replacement, want string }{
		{"limit: 5", "limit: 0", `line 12: scenes.login.rules[1].limit: "0" is not a whole number above zero; write one such as 10`},
		{"limit: 5", "limit: -5", `line 12: scenes.login.rules[1].limit: "-5" is not`},
		{"limit: 5", "limit: 1.5", `line 12: scenes.login.rules[1].limit: "1.5" is not`},
		{"limit: 5", "limit: 2000000000", "line 12: scenes.login.rules[1].limit: 2000000000 is out of range; use 1 to"},
		{"limit: 5", "limt: 5", "line 12: scenes.login.rules[1].limt: the key is unknown; use one of name, by,"},
		{"limit: 5", "limit:", "line 12: scenes.login.rules[1].limit: it has no value"},
		{"        limit: 5\n", "", "line 10: scenes.login.rules[1].limit: it is missing"},
		{"limit: 5", "limit: 5\n        limit: 6", `line 13: mapping key "limit" already defined`},
		{"limit: 10,", "limit: 10, limit: 11,", `line 8: mapping key "limit" already defined`},
		{"window: 15m,", "window: 0,", `line 8: scenes.login.rules[0].window: "0" is not a duration above zero`},
		{"window: 15m,", "window: 15,", `line 8: scenes.login.rules[0].window: "15" is not a duration`},
		{"window: 15m,", "window: 9999d,", "line 8: scenes.login.rules[0].window: 9999d is out of range"},
		{"*ladder", "[0s]", `line 14: scenes.login.rules[1].ban[0]: "0s" is not a duration above zero`},
		{"*ladder", "30m", "line 14: scenes.login.rules[1].ban: a list is expected"},
		{"*ladder", "*rope", "line 14: scenes.login.rules[1].ban: the alias has no anchor"},
		{"{office: 30}", "{ofice: 30}", `line 9: scenes.login.rules[0].limit_for.ofice: there is no network "ofice"`},
		{"name: account", "name: ip", `line 10: scenes.login.rules[1].name: the scene already has a rule "ip"`},
		{"by: [ip]", "by: [IP]", `line 8: scenes.login.rules[0].by[0]: "IP" is in the wrong letter case; write ip`},
		{"by: [ip]", "by: [ip], distinct: Account", `line 8: scenes.login.rules[0].distinct: "Account" is in the wrong letter case`},
		{"scenes:", "attributes: {Account: {normalize: exact}}\nscenes:", `line 4: attributes.Account: "Account" is in the wrong letter case`},
		{"128/25", "128/33", "line 3: networks.office[0]:"},
		{"failures", "failure", `line 6: scenes.login.count: "failure" is unknown; use one of failures, requests, responses`},
		{"version: 1", "version: 2", "line 1: version: version 2 is unknown"},
		{"scenes:", "---\nscenes:", "line 5: a second YAML document"},
		{sample, "# nothing\n", "line 1: the policy is empty"},
		{sample, sample[:150], "line 8:"},
		{sample, strings.Repeat("[", 100_000), "nested too deeply"},
		{sample, strings.Repeat("- ", 100_000), "nested too deeply"},
		{sample, strings.Repeat("# comment\n", 200_000), "over 1 MiB"},
	} {
		_, err := policyfile.Parse([]byte(strings.Replace(sample, tc.old, tc.replacement, 1)))
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.40q:\n got %v\nwant %s", tc.replacement, err, tc.want)
		}
	}
}

func TestLoadNamesTheFileAndAnchorsListFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	load := func(text string) (policy.Policy, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return policyfile.Load(path)
	}
	if _, err := load(sample + "outage: maybe\n"); err == nil || !strings.HasPrefix(err.Error(), path+":15: outage:") {
		t.Errorf("got %v", err)
	}
	p, err := load(sample + "lists: {deny_files: [drop.txt]}\n")
	if err != nil || p.Lists.DenyFiles[0] != filepath.Join(filepath.Dir(path), "drop.txt") {
		t.Errorf("got %v, %v", p.Lists, err)
	}
}

func TestMarshalRoundTrips(t *testing.T) {
	awkward := policy.Default()
	awkward.Lists.Deny = []string{"::1", "2001:db8::", "2001:db8::/32"}
	awkward.ClientIP.TrustedProxies = []string{"@"}
	awkward.Scenes["api"].Match.Hosts = []string{"*.example.org", "null"}
	awkward.Scenes["api"].Match.Except = []string{"/a,b"}
	awkward.Scenes["all"] = policy.Scene{Count: policy.Requests, Match: &policy.Match{}, Rules: awkward.Scenes["sms"].Rules}
	for _, want := range []policy.Policy{policy.Default(), samplePolicy(), awkward} {
		text, err := policyfile.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		got, err := policyfile.Parse(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s\n%s", err, text, diff)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := policyfile.Parse(data); err == nil && p.Validate() != nil {
			t.Errorf("accepted a bad policy: %v", p.Validate())
		}
	})
}

func TestAPolicyThatWouldCostTheParserDearIsRefused(t *testing.T) {
	var keys []string
	for i := range 80_000 {
		keys = append(keys, fmt.Sprintf("k%d: 1", i))
	}
	for why, text := range map[string]string{
		"over 5000 keys side by side": strings.Join(keys, "\n"),
		"5000 keys side by side":      "{" + strings.Join(keys, ", ") + "}",
		"a key is over 256 bytes":     strings.Repeat("k", 100_000) + ": [" + strings.Repeat("1,", 30_000) + "]",
		"over 1000 anchors":           strings.Repeat("&a ", 200_000),
	} {
		if _, err := policyfile.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %.200v, want %q", err, why)
		}
	}
}

func TestTextWithAColonNeedsNoQuotesBetweenBraces(t *testing.T) {
	const scenes = "\nscenes: {api: {count: requests, rules: [{name: n, by: [ip], limit: 1, window: 1m}]}}"
	p, err := policyfile.Parse([]byte("lists: {deny: [2001:db8::/32, fe80::1, 192.0.2.1]}" + scenes))
	expect.NoError(t, err)
	expect.Equal(t, "the list", strings.Join(p.Lists.Deny, " "), "2001:db8::/32 fe80::1 192.0.2.1")

	for _, pair := range []string{"{deny: [fe80: 1]}", "{deny: [{fe80:1}]}", "\n  deny:\n    - fe80: 1", "\n  deny:\n    - fe80:"} {
		_, err = policyfile.Parse([]byte("lists: " + pair + scenes))
		expect.Equal(t, pair, strings.Contains(fmt.Sprint(err), "a single value is expected"), true)
	}
}
