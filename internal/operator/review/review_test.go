package review_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/replay"
	"github.com/iplock/iplock/internal/operator/review"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

func parse(t *testing.T, scene string) policy.Policy {
	t.Helper()
	p, err := policyfile.Parse([]byte("scenes: {login: {" + scene + "}}"))
	expect.NoError(t, err)
	return p
}

// attack makes up to burst guesses at each step of a day, on the real engine.
func attack(t *testing.T, p policy.Policy, step time.Duration, burst int) (checked, bans int) {
	player, err := replay.NewPlayer(p, nil)
	expect.NoError(t, err)
	player.Events.Subscribe(func(events.Event) { bans++ }, events.Ban)
	for at := time.Duration(0); at < 24*time.Hour; at += step {
		guess := logs.Event{Time: time.Unix(1e9, 0).Add(at), Peer: netip.MustParseAddr("203.0.113.7"), Outcome: decision.Failure}
		for i := 0; i < burst && new(player.Play(&guess)).Allowed(); i++ {
			checked++
		}
	}
	return checked, bans
}

func TestTheFiguresHoldInASimulation(t *testing.T) {
	for rule, want := range map[string]review.Guesses{
		"limit: 10, window: 15m, ban: [30m]":                  {IntoBans: 480, Patient: 864},
		"limit: 10, window: 15m, ban: [10m, 1h, 24h]":         {IntoBans: 30, Patient: 864},
		"limit: 5, window: 7h, ban: [5m], algorithm: sliding": {IntoBans: 1440, Patient: 16},
		"limit: 3, window: 1h":                                {IntoBans: 72, Patient: 72},
		"limit: 3, window: 7d, ban: [7d]":                     {IntoBans: 3, Patient: 2},
	} {
		p := parse(t, "count: failures, rules: [{name: r, by: [ip], "+rule+"}]")
		r := p.Scenes["login"].Rules[0]
		expect.Equal(t, rule, review.GuessesOf(r), want)
		greedy, _ := attack(t, p, time.Minute, 100)
		patient, bans := attack(t, p, r.Window, r.Limit-min(1, len(r.Ban)))
		expect.Equal(t, "simulated "+rule, fmt.Sprint(review.Guesses{IntoBans: greedy, Patient: patient}, bans), fmt.Sprint(want, 0))
	}
}

func TestWarnings(t *testing.T) {
	const requests, failures, first = "count: requests, ", "count: failures, ", "rules: [{name: a, by: [ip], limit: 10, window: 1m}, {name: b, "
	for scene, want := range map[string]string{
		requests + first + "by: [ip], limit: 100, window: 1h}]":                                                                          "",
		requests + first + "by: [ip], limit: 610, window: 1h}]":                                                                          "b it can never fire: the rule a lets at most 610",
		requests + first + "by: [ip], limit: 20, window: 1m}]":                                                                           "b it can never fire",
		requests + first + "by: [subnet], limit: 20, window: 1m}]":                                                                       "",
		requests + "match: {methods: [GET]}, " + first + "by: [ip], limit: 1, window: 1m, match: {methods: [PUT]}}]":                     "b it can never fire: nothing fits",
		requests + "match: {paths: [/a/**]}, " + first + "by: [ip], limit: 1, window: 1m, match: {paths: [/b/*]}}]":                      "b it can never fire: nothing fits",
		requests + "match: {paths: [/a/**]}, " + first + "by: [ip], limit: 1, window: 1m, match: {paths: [/a/b]}}]":                      "",
		requests + "match: {}, " + first + "by: [tenant], limit: 1, window: 1m}]":                                                        "b it can never fire on HTTP traffic",
		requests + "match: {}, " + first + "by: [ip], limit: 1, window: 1m, limit_by: {plna: {pro: 2}}}]":                                "b its limit_by never applies",
		requests + first + "by: [ip], limit: 50, window: 1h, ban: [10m]}]":                                                               "b its ban of 10m is shorter than its window of 1h",
		failures + first + "by: [account], limit: 5, window: 15m, ban: [30m]}]":                                                          "b a victim can be kept locked out by anyone who sends 240",
		failures + first + "by: [account], limit: 5, window: 15m, action: challenge}]":                                                   "",
		requests + "rules: [{name: a, by: [ip], limit: 9, window: 1h, action: challenge}, {name: b, by: [phone], limit: 1, window: 1m}]": "b it admits one request",
		failures + first + "by: [account, ip], limit: 5, window: 15m}]":                                                                  "",
	} {
		got := ""
		for _, w := range review.Warnings(parse(t, scene)) {
			got += w.Rule + " " + w.Message
		}
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s\n got %q\nwant %q", scene, got, want)
		}
	}
}
