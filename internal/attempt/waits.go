package attempt

// Two kinds of budget are not shut for the rest of their window once they are full. They let one attempt through after each pause.
const (
	// The repeats of a wrong password pause for a tenth of the time for which it has been failing. So a program whose
	// password was refused in an outage is back soon after, and a day still gives fewer than 90 more tries.
	repeatPauseDivisor  = 10
	shortestRepeatPause = 6000

	// SubnetPause follows a subnet's last failure. A login that gets through then leaves a credit for the
	// next, so a subnet opens again by itself when its attacker has stopped, or is held by other rules.
	SubnetPause = 20 * 60_000
)

// pauses reports whether the rule, once full, lets one attempt through after each pause.
func (r *Rule) pauses() bool { return r.Scope == PerGuess || r.Trickles }

// pauseLeft is how long until a full budget lets one attempt through.
func (b *budget) pauseLeft(rule *Rule, now int64) int64 {
	pause := int64(SubnetPause)
	if rule.Scope == PerGuess {
		pause = max((b.lastFailure-b.firstFailure)/repeatPauseDivisor, shortestRepeatPause)
	}
	return max(0, b.lastFailure+pause-now)
}

// noteFailure keeps the times that a pause is worked out from. The failure must have been counted already.
func (b *budget) noteFailure(now int64) {
	if b.firstFailure == 0 || b.Count <= 1 {
		b.firstFailure = now
	}
	b.lastFailure = now
}
