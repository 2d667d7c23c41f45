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

var policies = []replay.Named{{Name: "baseline", Policy: baseline()}, {Name: "built-in", Policy: policy.Default()}, {Name: "with surge", Policy: withSurge()}}

func baseline() policy.Policy {
	ban := []time.Duration{30 * time.Minute}
	return policy.Policy{Scenes: map[string]policy.Scene{"login": {Count: policy.Failures, Rules: []policy.Rule{
		{Name: "ip", By: []string{policy.ByIP}, Limit: 10, Window: 15 * time.Minute, Ban: ban},
		{Name: "account", By: []string{policy.ByAccount}, Limit: 5, Window: 15 * time.Minute, Ban: ban},
	}}}}
}

func withSurge() policy.Policy {
	p := policy.Default()
	login := p.Scenes["login"]
	login.Rules = append(login.Rules, policy.Rule{
		Name: "surge", By: []string{policy.ByScene}, Algorithm: policy.Sliding, Limit: 100, Window: 10 * time.Minute, Action: policy.ActionChallenge,
	})
	p.Scenes["login"] = login
	return p
}

// score is of the second day. The first is quiet, and lets devices and shared exits become known.
type score struct {
	guesses, checked, challenged int
	logins, refused, bothered    int
	addressBans                  int
}

func play(p policy.Policy, build func(*world)) (s score, err error) {
	player, err := replay.NewPlayer(p, nil)
	if err != nil {
		return s, err
	}
	player.Events.Subscribe(func(e events.Event) {
		if e.Rule == "ip" && e.IP == office && !e.Time.Before(start) {
			s.addressBans++
		}
	}, events.Ban)
	w := newWorld()
	build(w)
	slices.SortStableFunc(w.tries, func(a, b try) int { return a.Time.Compare(b.Time) })
	tokens := map[string]string{}
	for _, t := range w.tries {
		if t.keepsCookies {
			t.Device = tokens[t.Account]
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
	count(&s.challenged, guess && result.Challenged)
	count(&s.logins, login)
	count(&s.refused, login && result.Refused())
	count(&s.bothered, login && result.Challenged)
}

func table() (string, error) {
	var b strings.Builder
	b.WriteString("| day | guesses sent | policy | guesses checked | guesses challenged | real logins refused | real logins challenged | bans of the office |\n")
	b.WriteString("|---|--:|---|--:|--:|--:|--:|--:|\n")
	for _, scenario := range scenarios {
		for i, p := range policies {
			s, err := play(p.Policy, scenario.build)
			if err != nil {
				return "", err
			}
			head := "| | "
			if i == 0 {
				head = fmt.Sprintf("| %s | %d ", scenario.name, s.guesses)
			}
			fmt.Fprintf(&b, "%s| %s | %d | %d | %d | %d | %d |\n", head, p.Name, s.checked, s.challenged, s.refused, s.bothered, s.addressBans)
		}
	}
	return b.String(), nil
}
