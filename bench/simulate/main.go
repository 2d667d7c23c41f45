// Command simulate plays a day of each kind of attack against the real engine, on a fake clock.
//
//	go -C bench run ./simulate
package main

import (
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/logs"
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

const (
	// workPerChallenge is what a proof of work costs one core on average, by BenchmarkAProofOfWork.
	workPerChallenge = 290 * time.Millisecond
	manyChallenges   = 1000
	lastWithBaseline = 7
)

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
	attacks, solved           int // solved: the proofs of work that the attacker did
}

func play(p policy.Policy, build func(*world), seed uint64) (s score, err error) {
	player, err := replay.NewPlayer(p, nil)
	if err != nil {
		return s, err
	}
	player.Events.Subscribe(func(events.Event) { s.suspects++ }, events.Suspect)
	player.Events.Subscribe(func(e events.Event) {
		if !e.Time.Before(start) {
			s.attacks++
		}
	}, events.AttackStart)
	w := newWorld(seed)
	build(w)
	slices.SortStableFunc(w.tries, func(a, b try) int { return a.Time.Compare(b.Time) })
	for _, t := range w.tries {
		if t.keepsCookies {
			t.Device = "own"
		}
		t.Solves = true
		if p.Scenes["login"].Familiar == nil { // the baseline stands for a script that knows no fingerprints
			t.Fingerprint = ""
		}
		result := player.Play(&t.Event)
		if result.Unjudged != nil {
			return s, result.Unjudged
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
	isWrong := t.Outcome == decision.Failure || t.Outcome == decision.Unanswered
	isRight := t.Outcome == decision.Success || t.Outcome == decision.Partial
	guess := t.hostile && (isWrong || t.Call == logs.Check) && !strings.HasPrefix(t.Account, "fake")
	login := !t.hostile && (isRight || t.Call == logs.Check || t.mustBeChecked) && !t.mayWait
	count(&s.solved, t.hostile && result.Challenged)
	count(&s.guesses, guess)
	count(&s.checked, guess && result.Allowed())
	noticed := result.Challenged || result.Allowed() && result.Flags != ""
	count(&s.noticed, guess && noticed)
	count(&s.takeovers, t.hostile && result.Allowed() && t.Outcome == decision.Success && strings.HasPrefix(t.Account, "user"))
	count(&s.logins, login)
	count(&s.refused, login && result.Refused())
	count(&s.bothered, login && noticed)
}

// table plays the days on all cores.
func table() (string, error) {
	rows := make([]string, len(scenarios))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range scenarios {
		group.Go(func() (err error) {
			rows[i], err = s.rows()
			return err
		})
	}
	err := group.Wait()
	const head = "| day | guesses sent | policy | guesses checked | flagged or challenged | real logins refused | real logins flagged or challenged | takeovers | suspects |\n" +
		"|---|--:|---|--:|--:|--:|--:|--:|--:|\n"
	return head + strings.Join(rows, ""), err
}

// rows has the baseline only for the first days, and the challenging policy only where the attacker meets many challenges.
func (d scenario) rows() (string, error) {
	builtIn, err := play(policy.Default(), d.build, 1)
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("| %s | %d %s", d.name, builtIn.guesses, builtIn.cells("built-in"))
	if d.number() <= lastWithBaseline {
		s, err := play(baseline(), d.build, 1)
		if err != nil {
			return "", err
		}
		text += "| | " + s.cells("baseline")
	}
	if builtIn.noticed < manyChallenges {
		return text, nil
	}
	s, err := play(challenging(), d.build, 1)
	work := time.Duration(s.solved) * workPerChallenge
	return text + "| | " + s.cells(fmt.Sprintf("challenging, at %.0f CPU minutes", work.Minutes())), err
}

func (s *score) cells(policy string) string {
	return fmt.Sprintf("| %s | %d | %d | %d | %d | %d | %d |\n", policy, s.checked, s.noticed, s.refused, s.bothered, s.takeovers, s.suspects)
}
