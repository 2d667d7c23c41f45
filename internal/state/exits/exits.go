// Package exits tells the addresses that many people share from those that only
// pretend to, by counting accounts off the decision path.
package exits

import (
	"fmt"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

const (
	day = 24 * time.Hour
	// maxAccounts are counted for an address. The sets are exact, since thresholds as low as 20 leave no room for an estimate's error.
	maxAccounts = 1000
	maxFailures = 1_000_000_000
)

// Login is a settled attempt. A failure matters only while its address is shared,
// so an attacker without an account makes no keys here.
type Login struct {
	Address string
	Account uint64
	Success bool
}

// The counters of one address, in the order of their ops.
const (
	loggedInToday = iota
	loggedInLately
	failedToday
	failedLately
	failures
	failuresOnAccount
	counterCount
)

// Ops returns the ops that count a login and read what judges its address.
func Ops(settings policy.SharedExits, login Login) []store.Op {
	op := func(name string, form store.Form, window time.Duration, limit int64, counts bool) store.Op {
		op := store.Op{
			Rule: &store.Rule{Form: form, Window: window.Milliseconds()}, Key: []byte("_exit:" + name + ":" + login.Address),
			Verb: store.Read, Limit: limit, Capacity: limit, Cost: 1, Value: login.Account,
		}
		if counts {
			op.Verb = store.Record
		}
		return op
	}
	ops := []store.Op{
		op("logins", store.SlidingDistinct, day, maxAccounts, login.Success),
		op("recent_logins", store.SlidingDistinct, settings.StuffingWindow, maxAccounts, login.Success),
	}
	if login.Success {
		return ops
	}
	return slices.Concat(ops, []store.Op{
		op("failed", store.SlidingDistinct, day, maxAccounts, true),
		op("recent_failed", store.SlidingDistinct, settings.StuffingWindow, maxAccounts, true),
		op("failures", store.Fixed, day, maxFailures, true),
		op(fmt.Sprintf("failures_%016x", login.Account), store.Fixed, day, maxFailures, true),
	})
}

// Class is a judgement of an address, with its evidence in words.
type Class struct {
	Effect   entries.Effect
	For      time.Duration
	Evidence string
}

// Judge reads the results of [Ops]. The zero Class changes nothing.
func Judge(s policy.SharedExits, ops []store.Op) Class {
	var n [counterCount]int
	for i := range ops {
		if n[i] = int(ops[i].Count); ops[i].Err != nil {
			return Class{}
		}
	}
	stuffing := func(failed, loggedIn int, window time.Duration) Class {
		return Class{entries.Stuffing, s.Suspend, fmt.Sprintf("%d accounts failed within %s, and %d logged in", failed, policy.FormatDuration(window), loggedIn)}
	}
	switch {
	case n[failedLately] >= s.StuffingAccounts && n[failedLately] > s.StuffingRatio*n[loggedInLately]:
		return stuffing(n[failedLately], n[loggedInLately], s.StuffingWindow)
	case n[failedToday] >= s.StuffingDailyAccounts && n[failedToday] > s.StuffingRatio*n[loggedInToday]:
		return stuffing(n[failedToday], n[loggedInToday], day)
	case n[failuresOnAccount] >= s.TargetedFailures: // colleagues who mistype must not hide it
		return Class{entries.Targeted, s.Suspend, fmt.Sprintf("%d failures on one account within a day", n[failuresOnAccount])}
	case n[failures] >= s.TargetedFailures && n[failedToday] <= s.TargetedAccounts:
		return Class{entries.Targeted, s.Suspend, fmt.Sprintf("%d failures on %d accounts within a day", n[failures], n[failedToday])}
	case n[loggedInToday] > s.Accounts:
		return Class{entries.Shared, s.Keep, fmt.Sprintf("%d accounts logged in within a day", n[loggedInToday])}
	}
	return Class{}
}
