package plan_test

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policyfile"
)

const source = `
scenes:
  api: {count: requests, match: {}, rules: [{name: pair, by: [ip, api_key], limit: 9, window: 1m}]}
  login:
    count: failures
    devices: {}
    rules:
      - {name: net, by: [subnet], limit: 9, window: 1m}
      - {name: account, by: [account], limit: 9, window: 1m}
      - {name: tenant, by: [tenant], limit: 9, window: 1m}
  missing:
    count: responses
    match: {status: [404]}
    rules:
      - {name: here, by: [ip], limit: 9, window: 1m, ban: [1h]}
      - {name: everywhere, by: [ip], limit: 9, window: 1m, ban: [1h], ban_scope: all}
  traps: {count: requests, match: {paths: [/.env]}, rules: [{name: env, by: [ip], trap: true, ban: [1h]}]}
`

func load(t *testing.T) *plan.Loader { return loadText(t, source) }

func loadText(t *testing.T, text string) *plan.Loader {
	p, err := policyfile.Parse([]byte(text))
	expect.NoError(t, err)
	loader := plan.NewLoader(slog.New(slog.DiscardHandler), new(events.Stats))
	expect.NoError(t, loader.Load(p))
	return loader
}

func names(rules []*plan.Rule) (text string) {
	for _, rule := range rules {
		text += rule.Name + " "
	}
	return strings.TrimSpace(text)
}

func TestWhichRulesApplyAndInWhatOrder(t *testing.T) {
	p := load(t).Current()
	expect.Equal(t, "traffic", names(p.TrafficRules), "env here pair")
	expect.Equal(t, "responses", names(p.ResponseRules), "here everywhere")
	sparesDevices := func(rule *plan.Rule) bool { return !rule.Login.Judges.Has(attempt.Device) }
	expect.Equal(t, "a known device", names(slices.DeleteFunc(slices.Clone(p.Scenes["login"].Attempts.Rules), sparesDevices)), "_device _devices tenant _repeats")
	expect.Equal(t, "every rule", names(p.Scenes["login"].EveryRule()), "net account tenant _device _devices _unanswered _repeats")
}

func TestASubjectAndItsKeyNameEachOther(t *testing.T) {
	p := load(t).Current()
	for typed, want := range map[string]string{
		"account:Ann Lee": "login:account:ann%20lee",
		"203.0.113.7":     "login:net:203.0.113.0/24",
		"2001:db8::1":     "missing:here:2001:db8::/64",
	} {
		who, err := p.ParseSubject(typed)
		expect.NoError(t, err)
		rule := p.RuleOfKey(want)
		key, _ := p.KeyOf(rule, who)
		expect.Equal(t, typed, key, want)
		again, err := p.ParseSubject(rule.SubjectOf(key).String())
		expect.NoError(t, err)
		expect.Equal(t, "as printed, it covers "+key, again.Covers(rule, key), true)
	}
	wide, _ := p.ParseSubject("203.0.0.0/16")
	_, ok := p.KeyOf(p.Rule("login", "net"), wide)
	expect.Equal(t, "a wider range has a key", ok, false)
}

func TestAPolicyThatCannotBeLoadedLeavesThePlan(t *testing.T) {
	loader := load(t)
	before := loader.Current()
	broken := plan.Clone(before.Source)
	broken.Lists.DenyFiles = []string{filepath.Join(t.TempDir(), "missing.txt")}
	expect.Contains(t, fmt.Sprint(loader.Load(broken)), "missing.txt")
	expect.Equal(t, "the plan", loader.Current(), before)
}
