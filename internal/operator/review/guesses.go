// Package review says what a valid policy still allows, and what in it is probably a mistake.
package review

import (
	"cmp"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
)

const day = 24 * time.Hour

// Guesses is the most that one subject of a failures rule gets in a day.
type Guesses struct {
	// IntoBans is for an attacker who guesses whenever allowed.
	IntoBans int
	// Patient is for one who stays just under the limit, and is never banned.
	Patient int
}

// Worst is the higher of the two.
func (g Guesses) Worst() int { return max(g.IntoBans, g.Patient) }

// GuessesOf takes the rule alone, from a clean start.
func GuessesOf(r policy.Rule) Guesses {
	windows := periods(day, r.Window)
	if len(r.Ban) == 0 {
		return Guesses{IntoBans: r.Limit * windows, Patient: r.Limit * windows}
	}
	g, left := Guesses{Patient: (r.Limit - 1) * windows}, day
	for _, ban := range r.Ban[:len(r.Ban)-1] {
		if left > 0 {
			g.IntoBans += r.Limit
			left -= ban
		}
	}
	g.IntoBans += r.Limit * periods(max(left, 0), r.Ban[len(r.Ban)-1])
	return g
}

// periods is how many begin within the span.
func periods(span, period time.Duration) int { return int((span + period - 1) / period) }

// admitted is at least as many events as the rule can let through in one window of another.
func admitted(r, other policy.Rule) int {
	period := r.Window
	if len(r.Ban) > 0 {
		period = min(period, slices.Min(r.Ban)) // a ban clears the count
	}
	n := periods(other.Window, period)
	countsTheSame := slices.Equal(r.By, other.By) && other.Match == nil
	hasTheSameWindow := r.Window == other.Window && r.Algorithm == other.Algorithm && r.Algorithm != policy.Bucket
	inStep := countsTheSame && hasTheSameWindow
	if !inStep && (r.Algorithm != policy.Sliding || len(r.Ban) > 0) {
		n++ // the other's window can straddle two of these
	}
	return n*r.Limit + r.Burst
}

// WorstCase is the most different passwords that can be checked on one account within any 24 hours.
type WorstCase struct {
	// Strangers is -1 if no rule caps them. Renewed means that each of the owner's logins as a stranger starts that afresh.
	Strangers int
	Renewed   bool
	// Devices needs stolen tokens, and Networks an attacker on the account's familiar networks.
	Devices  int
	Networks int
	// Unanswered are more from strangers, if they can break the answer after the password is checked.
	Unanswered int
	// Lockout is how many wrong guesses a day keep strangers out of an account.
	Lockout int
}

// WorstCaseOf takes the scene's tightest rule by account alone.
func WorstCaseOf(scene policy.Scene) WorstCase {
	w := WorstCase{Strangers: -1}
	inFlight := 0 // of one account
	for _, r := range scene.Rules {
		applies := limitsEveryEvent(r) && len(r.Exempt) == 0 && slices.Equal(r.By, []string{policy.ByAccount})
		if !applies {
			continue
		}
		for _, limit := range r.LimitFor {
			r.Limit = max(r.Limit, limit)
		}
		inFlight = min(r.Limit, cmp.Or(inFlight, r.Limit))
		if most := inAnyDay(r); w.Strangers < 0 || most < w.Strangers {
			w = WorstCase{Strangers: most, Renewed: !r.KeepOnSuccess, Lockout: GuessesOf(r).IntoBans}
		}
	}
	if budget, isInForce := plan.UnansweredBudget(scene); isInForce {
		w.Unanswered = inAnyDay(budget) + max(0, inFlight-1) // the budget reserves no room for attempts in flight
	}
	if scene.Devices != nil {
		d := scene.Devices.WithDefaults()
		w.Devices = inAnyDay(policy.Rule{Limit: d.AccountLimit, Window: d.Window})
	}
	if scene.Familiar != nil {
		f := scene.Familiar.WithDefaults(scene.Rules)
		w.Networks = inAnyDay(policy.Rule{Limit: f.AccountLimit, Window: f.Window, Algorithm: policy.Sliding})
	}
	return w
}

// inAnyDay is the most guesses in any 24 hours, which can begin just before a fixed window ends.
func inAnyDay(r policy.Rule) int {
	if r.Algorithm == policy.Sliding && len(r.Ban) == 0 {
		return GuessesOf(r).Worst()
	}
	return GuessesOf(r).Worst() + r.Limit
}
