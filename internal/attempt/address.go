package attempt

import (
	"fmt"
	"time"

	"github.com/iplock/iplock/policy"
)

// An address is suspicious once it has failed on this many accounts within a day,
// and on over suspectRatio times as many as it has logged in to.
const (
	suspectAccounts = 5
	suspectRatio    = 2
)

// Class is what an address's logins show it to be.
type Class uint8

// The classes.
const (
	Unremarkable Class = iota
	Shared             // many people log in from it
	Stuffing           // it was shared, and now tries many accounts
	Targeted           // it was shared, and now hammers a few
)

// Finding is what the last login has shown of its address.
type Finding struct {
	Class    Class
	Evidence string
	// Suspicion is why the address's logins by strangers may be takeovers, or empty.
	Suspicion string
	// MadeGood means that after this login too few failed accounts are left for the address to count as stuffing.
	MadeGood bool
}

// Classify judges an address's record by the row that has just ended.
func (r *Record) Classify(s policy.SharedExits) (f Finding) {
	sets := &r.openSets().sets
	failed, loggedIn := len(sets[failedOn]), len(sets[loggedInTo])
	if failed >= suspectAccounts && failed > suspectRatio*loggedIn {
		f.Suspicion = fmt.Sprintf("its address failed on %d accounts within a day, and logged in to %d", failed, loggedIn)
	}
	f.MadeGood = r.Ended.Step == Succeeded && 2*failed < s.StuffingAccounts
	if r.Ended.Step == Failed && !r.Ended.Is(AtSharedExit) { // only a shared address has anything to lose
		return f
	}
	if r.Ended.Step == Failed && !r.Ended.Is(InOutage) {
		f.Class, f.Evidence = r.findAttack(s)
	}
	if f.Class == Unremarkable && loggedIn > s.Accounts {
		f.Class = Shared
		f.Evidence = fmt.Sprintf("%d accounts logged in within a day", loggedIn)
	}
	return f
}

func (r *Record) findAttack(s policy.SharedExits) (Class, string) {
	sets := &r.past.sets
	for _, span := range []struct {
		length   time.Duration
		accounts int
	}{{s.StuffingWindow, s.StuffingAccounts}, {24 * time.Hour, s.StuffingDailyAccounts}} {
		since := r.now - span.length.Milliseconds()
		failed, loggedIn := len(sets[failedOn].after(since)), len(sets[loggedInTo].after(since))
		if failed >= span.accounts && failed > s.StuffingRatio*loggedIn {
			return Stuffing, fmt.Sprintf("%d accounts failed within %s, and %d logged in", failed, policy.FormatDuration(span.length), loggedIn)
		}
	}
	enough := min(s.TargetedFailures, maxAccounts) // no more are kept
	byAccount := map[uint64]int{}
	for _, failure := range sets[sharedFailures] {
		byAccount[failure.Value]++
	}
	if onThis := byAccount[r.Ended.accountHash()]; onThis >= enough { // colleagues who mistype must not hide it
		return Targeted, fmt.Sprintf("%d failures on one account within a day", onThis)
	}
	if failures := len(sets[sharedFailures]); failures >= enough && len(byAccount) <= s.TargetedAccounts {
		return Targeted, fmt.Sprintf("%d failures on %d accounts within a day", failures, len(byAccount))
	}
	return Unremarkable, ""
}

// TakeUnjudged returns the strangers' logins of the last day that no earlier call has returned.
func (r *Record) TakeUnjudged() (logins []Row) {
	history := r.trimHistory()
	for i := range history {
		if row := &history[i]; row.Is(Unjudged) && row.At+day > r.now {
			row.Flags &^= Unjudged
			logins = append(logins, *row)
		}
	}
	return logins
}
