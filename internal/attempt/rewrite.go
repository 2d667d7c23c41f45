package attempt

import (
	"slices"

	"github.com/iplock/iplock/internal/store"
)

const (
	// spentBeforeRewrite weighs the cost of a rewrite against that of reading the same rows again and again.
	spentBeforeRewrite = 24
	// spentBeforeCheapRewrite replaces it where a rewrite needs no round trip and copies no history.
	spentBeforeCheapRewrite = 6
	// Past maxBudgets, the repeats of a password that is no longer among the wrong ones are forgotten.
	maxBudgets = 200
	usualRows  = 256 // bytes
)

// IsOverdue reports whether anyone who reads the record should rewrite it.
func (r *Record) IsOverdue() bool {
	mustBeSaved := len(r.Started) > 0 || r.hingesOnDigest
	isFarTooLong := r.lapsed >= spentBeforeRewrite/2 || r.spent >= 10*spentBeforeRewrite
	return r.Damaged || mustBeSaved || isFarTooLong
}

// IsUntidy reports whether the caller who has appended the last row should rewrite the record.
func (r *Record) IsUntidy() bool {
	forgotPassword := r.Ended.Step == Succeeded && r.Ended.Guess != 0 // its digest must not stay in the rows
	// Of many who settle at once, only the one whose row reaches the mark tries.
	reachesMark := r.spent >= spentBeforeRewrite && r.spent%spentBeforeRewrite < 2
	return r.IsOverdue() || reachesMark || forgotPassword
}

// IsUntidyInProcess is [Record.IsUntidy] for a store in the process.
func (r *Record) IsUntidyInProcess() bool {
	return r.IsUntidy() || !r.kind.hasPast() && r.spent >= spentBeforeCheapRewrite
}

// IsEmpty reports whether nothing in the record matters.
func (r *Record) IsEmpty() bool {
	r.dropExpired()
	hasMembers := slices.ContainsFunc(r.sets[:], func(s set) bool { return len(s) > 0 })
	return len(r.budgets)+len(r.pending)+len(r.leftOver)+len(r.past.stored)+len(r.past.unfiled) == 0 && !hasMembers
}

// Snapshot returns the shortest log that reads as this record, and how long it matters.
// The record must have been read with its past.
func (r *Record) Snapshot() (log store.Log, life int64) {
	r.dropExpired()
	until := r.now
	for i := range r.budgets {
		until = max(until, r.budgets[i].Expires, r.budgets[i].adoptedUntil)
	}
	r.generation++
	log.Rows = r.appendTo(make([]byte, 0, usualRows))
	log.Rows = appendRows(log.Rows, r.leftOver)
	log.Rows = appendRows(log.Rows, r.pending)
	for _, row := range slices.Concat(r.leftOver, r.pending) {
		until = max(until, row.At+r.kind.LifeAfter(&row))
	}

	var historyEnds int64
	log.Past, historyEnds = r.snapshotPast()
	until = max(until, historyEnds)
	lives := [setCount]int64{
		networks: r.kind.NetworkLife, wrongPasswords: day, ended: endedLife, cleared: clearedLife, failedOn: day, loggedInTo: day, sharedFailures: day,
		favours: day, vouched: day, credits: day,
	}
	for name, life := range lives {
		for _, members := range [...]set{r.sets[name], r.past.sets[name]} {
			if len(members) > 0 {
				until = max(until, members[len(members)-1].At+life)
			}
		}
	}
	if until == r.now {
		return store.Log{}, 0
	}
	return log, until - r.now
}

// dropExpired keeps the budgets of a rule that this node does not know for as long as their last writer said.
func (r *Record) dropExpired() {
	for i := range r.budgets {
		b := &r.budgets[i]
		if rule := r.kind.rule(b.rule); rule != nil {
			r.run(b, rule, store.Read, Charge{Limit: rule.Limit})
		}
		b.slips = b.slips.after(r.now - slipLife)
		if b.Count == 0 {
			b.slips = nil
		}
	}
	hasTooMany := len(r.budgets) > maxBudgets
	r.budgets = slices.DeleteFunc(r.budgets, func(b budget) bool {
		rule := r.kind.rule(b.rule)
		countsRepeats := rule != nil && rule.Scope == PerGuess
		isItsPassword := func(m Member) bool { return uint64(Digest(m.Value)) == b.scope }
		isForgotten := hasTooMany && countsRepeats && !slices.ContainsFunc(r.sets[wrongPasswords], isItsPassword)
		return max(b.Expires, b.adoptedUntil) <= r.now || isForgotten
	})
	r.leftOver = r.leftOver[max(0, len(r.leftOver)-maxLeftOver):]
	r.leftOver = slices.DeleteFunc(r.leftOver, func(row Row) bool { return row.At+day <= r.now })
	r.sets[cleared] = r.sets[cleared].after(r.now - clearedLife)
}

// Worth tells a store in the process what losing the record would cost. Its bans have their rule's name for a key.
func (r *Record) Worth() (w store.Worth) {
	// If the note that a rule was cleared were lost, its evicted count would come back.
	if len(r.sets[networks]) > 0 || len(r.sets[cleared].after(r.now-longestEvicted)) > 0 {
		w.Fullness = store.ValuableFullness
		w.Earned = true
	}
	for i := range r.budgets {
		b := &r.budgets[i]
		rule := r.kind.rule(b.rule)
		if rule == nil {
			continue
		}
		w.Fullness = max(w.Fullness, uint8(min(10, 10*b.Count/rule.Limit)))
		if b.Level > 0 {
			w.Bans = append(w.Bans, store.LogBan{Key: rule.Name, Until: b.BanUntil, Shadow: b.Shadow})
			w.LocksAccount = w.LocksAccount || rule.LocksAccount
		}
	}
	return w
}

// WithoutDigests returns a log's rows with nothing of a password in them, for the disk.
func WithoutDigests(log []byte) []byte {
	var s state
	var rows []Row
	s.decode(log, func(row *Row) {
		row.Guess = 0
		row.Charges = slices.DeleteFunc(row.Charges, func(c Charge) bool { return c.Secret })
		rows = append(rows, *row)
	})
	s.budgets = slices.DeleteFunc(s.budgets, func(b budget) bool { return b.secret && b.Level == 0 })
	for i := range s.budgets {
		b := &s.budgets[i]
		if b.secret { // its ban tells nothing of a password
			b.Empty()
		}
		b.slips = b.slips.changed(func(s *slip) bool {
			s.with = 0
			return true
		})
	}
	s.sets[wrongPasswords] = nil
	return appendRows(s.appendTo(nil), rows)
}
