package plan_test

import (
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

func TestWhichScenesArePlain(t *testing.T) {
	const rule = "{name: r, by: [ip], limit: 9, window: 1m"
	for text, want := range map[string]bool{
		"scenes: {s: {count: requests, rules: [" + rule + "}]}}":                                true,
		"scenes: {s: {count: requests, outage: closed, rules: [" + rule + ", ban: [1h]}]}}":     true,
		"scenes: {s: {count: requests, rules: [" + rule + ", exempt: [shared]}]}}":              false,
		"scenes: {s: {count: requests, rules: [" + rule + ", distinct: path}]}}":                false,
		"scenes: {s: {count: requests, rules: [" + rule + ", action: challenge}]}}":             false,
		"scenes: {s: {count: requests, rules: [{name: r, by: [ip], limit: 9, calendar: day}]}}": false,
		"scenes: {s: {count: failures, rules: [" + rule + "}]}}":                                false,
		"scenes: {s: {count: requests, shadow: true, rules: [" + rule + "}]}}":                  false,
		"{shadow: true, scenes: {s: {count: requests, rules: [" + rule + "}]}}}":                false,
	} {
		expect.Equal(t, text, loadText(t, text).Current().Scenes["s"].Plain, want)
	}
}
