package policy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/policy"
)

func TestDefaultIsValidAndFresh(t *testing.T) {
	policy.Default().Scenes["login"].Rules[0].Limit = 0
	if err := policy.Default().Validate(); err != nil {
		t.Fatal(err)
	}
}

func TestRulesThatMakeNoSense(t *testing.T) {
	for _, tc := range []struct {
		scene  string
		change func(*policy.Rule)
		want   string
	}{
		{"login", func(r *policy.Rule) { r.Algorithm = policy.Bucket }, "cannot count failures"},
		{"login", func(r *policy.Rule) { r.By = []string{"scene"} }, "lock everyone out"},
		{"login", func(r *policy.Rule) { r.By = []string{"ip", "ip"} }, "named twice"},
		{"login", func(r *policy.Rule) { r.By = nil }, "by: it is missing"},
		{"login", func(r *policy.Rule) { r.Name = "a:b" }, "not a name"},
		{"login", func(r *policy.Rule) { r.Distinct = "ip" }, "only one ip"},
		{"login", func(r *policy.Rule) { r.Burst = 3 }, "only a bucket"},
		{"login", func(r *policy.Rule) { r.Window = -time.Second }, "out of range"},
		{"login", func(r *policy.Rule) { r.Algorithm, r.Limit = policy.Sliding, 5001 }, "use 1 to 5000"},
		{"login", func(r *policy.Rule) { r.By, r.BanScope = []string{"account"}, policy.BanAll }, "only an address"},
		{"scanner", func(r *policy.Rule) { r.Rolling = true }, "never rolling"},
		{"scanner", func(r *policy.Rule) { r.Limit = 1001 }, "use 1 to 1000"},
		{"api", func(r *policy.Rule) { r.Rolling = true }, "has no ban"},
		{"api", func(r *policy.Rule) { r.Match.Status = []int{404} }, "only responses"},
		{"api", func(r *policy.Rule) { r.Match.Paths = []string{"/users/{id}"} }, "not a path glob"},
		{"api", func(r *policy.Rule) { r.Match.Hosts = []string{"example.org:443"} }, "not a host name"},
		{"api", func(r *policy.Rule) { r.Algorithm, r.Limit, r.Window = policy.Bucket, 1e9, 8000*time.Hour }, "out of range"},
		{"traps", func(r *policy.Rule) { r.Limit = 1 }, "counts nothing"},
		{"sms", func(r *policy.Rule) { r.Trap = true }, "ban every visitor"},
	} {
		p := policy.Default()
		tc.change(&p.Scenes[tc.scene].Rules[0])
		if err := p.Validate(); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"250ms": 250 * time.Millisecond, "10s": 10 * time.Second, "1m30s": 90 * time.Second, "10m": 10 * time.Minute,
		"1h30m": 90 * time.Minute, "24h": 24 * time.Hour, "7d": 7 * 24 * time.Hour,
	} {
		if got, err := policy.ParseDuration(text); got != want || err != nil || policy.FormatDuration(want) != text {
			t.Errorf("%s: parsed %v, %v; formatted %s", text, got, err, policy.FormatDuration(want))
		}
	}
	for _, text := range []string{"", "d", "5", "1y", "999999d", "1d1"} {
		if _, err := policy.ParseDuration(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestASlipInANameIsRefusedUnlessTheNameIsDeclared(t *testing.T) {
	for name, meant := range map[string]string{
		"acount": "account", "accounts": "account", "acocunt": "account", "ips": "ip", "subnt": "subnet", "Phone": "phone", "phome": "phone",
		"amount": "", "id": "", "zip": "", "tenant": "", "scope": "",
	} {
		p := policy.Default()
		p.Scenes["login"].Rules[1].By = []string{name}
		err := p.Validate()
		if meant == "" && err != nil || meant != "" && !strings.Contains(fmt.Sprint(err), "write "+meant+", or declare") {
			t.Errorf("%s: got %v, want a suggestion of %q", name, err, meant)
		}
		p.Attributes[name] = policy.Attribute{}
		if err := p.Validate(); err != nil {
			t.Errorf("%s, declared: %v", name, err)
		}
	}
}
