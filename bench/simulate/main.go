// Command simulate plays a day of each kind of attack against the real engine, on a fake clock.
//
//	go -C bench run ./simulate
package main

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/logs/replay"
	"github.com/iplock/iplock/policy"
)

func main() {
	text, err := table()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(text)
}

var policies = []replay.Named{{Name: "baseline", Policy: baseline()}, {Name: "built-in", Policy: policy.Default()}, {Name: "challenging", Policy: challenging()}}

func baseline() policy.Policy {
	ban := []time.Duration{30 * time.Minute}
	return policy.Policy{Scenes: map[string]policy.Scene{"login": {Count: policy.Failures, Rules: []policy.Rule{
		{Name: "ip", By: []string{policy.ByIP}, Limit: 10, Window: 15 * time.Minute, Ban: ban},
		{Name: "account", By: []string{policy.ByAccount}, Limit: 5, Window: 15 * time.Minute, Ban: ban},
	}}}}
}

// challenging is the built-in policy with the surge rule of the presets.
func challenging() policy.Policy {
	p := policy.Default()
	rules := p.Scenes["login"].Rules
	rules[slices.IndexFunc(rules, func(r policy.Rule) bool { return r.Share > 0 })].Action = policy.ActionChallenge
	return p
}

// score is of the second day. The first is quiet, and lets devices and shared exits become known.
type score struct {
	guesses, checked, noticed int // noticed: flagged or challenged
	logins, refused, bothered int // bothered: flagged or challenged
	takeovers, suspects       int
}

func play(p policy.Policy, build func(*world)) (s score, err error) {
	player, err := replay.NewPlayer(p, nil)
	if err != nil {
		return s, err
	}
	player.Events.Subscribe(func(events.Event) { s.suspects++ }, events.Suspect)
	w := newWorld()
	build(w)
	slices.SortStableFunc(w.tries, func(a, b try) int { return a.Time.Compare(b.Time) })
	tokens := map[string]string{}
	for _, t := range w.tries {
		if t.keepsCookies {
			t.Device = tokens[t.Account]
		}
		if p.Scenes["login"].Familiar == nil { // the baseline stands for a script that knows no fingerprints
			t.Fingerprint = ""
		}
		result := player.Play(&t.Event)
		if t.keepsCookies && result.DeviceToken != "" {
			tokens[t.Account] = result.DeviceToken
		}
		if !t.Time.Before(start) {
			s.add(t, &result)
		}
	}
	return s, nil
}

func (s *score) add(t try, result *replay.Result) {
	count := func(n *int, condition bool) {
		if condition {
			*n++
		}
	}
	guess, login := t.hostile && t.Outcome == decision.Failure, !t.hostile && t.Outcome == decision.Success
	count(&s.guesses, guess)
	count(&s.checked, guess && result.Allowed())
	noticed := result.Challenged || result.Allowed() && result.Flags != ""
	count(&s.noticed, guess && noticed)
	count(&s.takeovers, t.hostile && result.Allowed() && t.Outcome == decision.Success && strings.HasPrefix(t.Account, "user"))
	count(&s.logins, login)
	count(&s.refused, login && result.Refused())
	count(&s.bothered, login && noticed)
}

func table() (string, error) {
	var b strings.Builder
	b.WriteString("| day | guesses sent | policy | guesses checked | flagged or challenged | real logins refused | real logins flagged or challenged | takeovers | suspects |\n")
	b.WriteString("|---|--:|---|--:|--:|--:|--:|--:|--:|\n")
	for _, scenario := range scenarios {
		var above score
		for i, p := range policies {
			s, err := play(p.Policy, scenario.build)
			if err != nil {
				return "", err
			}
			if i == len(policies)-1 && s == above { // a challenge made no difference
				continue
			}
			above = s
			head := "| | "
			if i == 0 {
				head = fmt.Sprintf("| %s | %d ", scenario.name, s.guesses)
			}
			fmt.Fprintf(&b, "%s| %s | %d | %d | %d | %d | %d | %d |\n", head, p.Name, s.checked, s.noticed, s.refused, s.bothered, s.takeovers, s.suspects)
		}
	}
	return b.String(), nil
}
