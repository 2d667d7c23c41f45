package jails

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/iplock/iplock/internal/logs/fail2ban"
	"github.com/iplock/iplock/policy"
)

const (
	maxSteps = 16
	// A longer ban is one for ever.
	longestBan = 3660 * 24 * time.Hour
)

func (j jail) rule() (rule policy.Rule, err error) {
	rule = policy.Rule{Name: "ip", By: []string{policy.ByIP}, Algorithm: policy.Sliding}
	tries, err := j.Get("maxretry")
	if err != nil {
		return rule, err
	}
	if rule.Limit, err = strconv.Atoi(cmp.Or(tries, "5")); err != nil {
		return rule, fmt.Errorf("maxretry: %.40q is not a number", tries)
	}
	rule.Limit = max(rule.Limit, 1)
	if rule.Limit > rule.MaxLimit() {
		rule.Algorithm = policy.Fixed
	}
	if rule.Window, err = j.duration("findtime", "10m"); err != nil {
		return rule, err
	}
	rule.Ban, err = j.ladder()
	return rule, err
}

func (j jail) duration(key, usual string) (time.Duration, error) {
	text, err := j.Get(key)
	if err != nil {
		return 0, err
	}
	length, err := fail2ban.ParseDuration(cmp.Or(text, usual))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", key, err)
	}
	if length < 0 || length > longestBan {
		return policy.Forever, nil
	}
	return length, nil
}

// ladder spells bantime.increment out as steps.
func (j jail) ladder() ([]time.Duration, error) {
	first, err := j.duration("bantime", "10m")
	steps := []time.Duration{first}
	if err != nil || first == policy.Forever || !j.IsOn("bantime.increment") {
		return steps, err
	}
	longest, err := j.duration("bantime.maxtime", "3660d")
	if err != nil {
		return nil, err
	}
	multipliers, err := j.multipliers()
	if err != nil {
		return nil, err
	}
	for _, multiplier := range multipliers[1:min(len(multipliers), maxSteps)] {
		seconds := min(first.Seconds()*multiplier, longest.Seconds(), longestBan.Seconds())
		steps = append(steps, time.Duration(seconds)*time.Second)
	}
	for len(steps) > 1 && steps[len(steps)-1] == steps[len(steps)-2] { // the last step repeats by itself
		steps = steps[:len(steps)-1]
	}
	return steps, nil
}

// multipliers are those of each ban in a row, the first included.
func (j jail) multipliers() (all []float64, err error) {
	for _, key := range []string{"bantime.formula", "bantime.rndtime"} {
		if j.Has(key) {
			j.note("%s is not carried over: see the scene's ban for the lengths", key)
		}
	}
	if j.IsOn("bantime.overalljails") {
		j.note("bantime.overalljails is not carried over: each scene's bans grow by themselves, and a scene with count: bans sees them all")
	}
	factors, err := j.numbers("bantime.factor")
	if err != nil {
		return nil, err
	}
	if all, err = j.numbers("bantime.multipliers"); err != nil {
		return nil, err
	}
	if len(all) == 0 {
		for step := range maxSteps {
			all = append(all, math.Exp2(float64(step)))
		}
	}
	for i := range all {
		all[i] *= cmp.Or(append(factors, 1)...)
	}
	return all, nil
}

func (j jail) numbers(key string) (numbers []float64, err error) {
	text, err := j.Get(key)
	for _, word := range wordsOf(text) {
		n, err := strconv.ParseFloat(word, 64)
		if err != nil {
			return nil, fmt.Errorf("%s: %.40q is not a number", key, word)
		}
		numbers = append(numbers, n)
	}
	return numbers, err
}
