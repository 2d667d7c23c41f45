package attempt

// Past their limit, the repeats of a wrong password wait a tenth of the time for which it has been failing. So a program
// whose password was refused in an outage is back soon after, and a day still gives fewer than 90 more tries.
const (
	repeatWaitDivisor  = 10
	shortestRepeatWait = 6000
)

// repeatWait is how long until a password that is past the limit may be tried once more.
func (b *budget) repeatWait(rule *Rule, now int64) int64 {
	first := b.At - rule.Window
	pause := max((b.lastFailure-first)/repeatWaitDivisor, shortestRepeatWait)
	return max(0, min(b.lastFailure+pause, b.At)-now)
}
