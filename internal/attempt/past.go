package attempt

import (
	"slices"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/store"
)

// The most rows of each sort in a history. Each sort has its own room, so that a flood of failures does not push out who got in.
const (
	maxFailures       = 350
	maxRepeats        = 20
	maxStrangerLogins = 100
	maxKnownLogins    = 50
	// maxAccounts caps an address's sets of accounts. The sets are exact, since thresholds as low as 5 leave no room for an estimate's error.
	maxAccounts = 1000
)

// past is the part of a record that no Begin needs: its history, and an address's sets of accounts.
// It can be tens of kilobytes, so it is decoded only when it is asked for.
type past struct {
	stored  []byte
	isOpen  bool
	history []Row
	state
	// unfiled are the attempts that have ended since it was stored. The sets include unfiled[:counted].
	unfiled []Row
	counted int
}

func (k *Kind) hasPast() bool { return k.Retention > 0 || k.IsAddress }

func (p *past) note(kind *Kind, row *Row) {
	if row.Step == Cancelled || row.Step == Unanswered || !kind.hasPast() {
		return
	}
	kept := Row{Step: row.Step, Flags: row.Flags & (Repeat | Unjudged | AtSharedExit | Partial | InOutage), HeldAs: row.HeldAs, At: row.At, Account: row.Account, AccountHash: row.AccountHash, Typed: row.Typed}
	kept.Network = row.Network
	if row.Is(Unjudged) {
		kept.Spelling = row.Spelling
	}
	p.unfiled = append(p.unfiled, kept)
}

// openSets brings an address's sets up to the record's time.
func (r *Record) openSets() *past {
	p := &r.past
	if !p.isOpen {
		p.isOpen = true
		r.Damaged = !p.decode(p.stored, nil) || r.Damaged
	}
	for ; p.counted < len(p.unfiled); p.counted++ {
		p.countAccount(r.kind, &p.unfiled[p.counted])
	}
	for i := range p.sets {
		p.sets[i] = p.sets[i].after(r.now - day)
	}
	return p
}

// openPast brings both the sets and the history up to the record's time.
func (r *Record) openPast() *past {
	p := r.openSets()
	const shortestRow = 16
	p.history = slices.Grow(p.history, len(p.unread)/shortestRow+len(p.unfiled))
	r.Damaged = !p.decode(p.unread, func(row *Row) { p.history = append(p.history, *row) }) || r.Damaged
	p.history = append(p.history, p.unfiled...)
	p.unread = nil
	p.unfiled = p.unfiled[:0]
	p.counted = 0
	return p
}

func (p *past) countAccount(kind *Kind, row *Row) {
	account := Member{Value: row.accountHash(), At: row.At}
	switch {
	case account.Value == 0 || row.Is(InOutage):
	case row.Step == Succeeded:
		p.sets[loggedInTo].put(account, maxAccounts)
		p.sets[failedOn].remove(0, account.Value)
	case !row.Is(Repeat):
		// A stranger whose account was here today has had a reset, and tries the old password.
		wasReset := kind.HasFamiliar && row.HeldAs == Stranger && p.sets[loggedInTo].after(row.At-day).has(0, account.Value)
		if !wasReset {
			p.sets[failedOn].put(account, maxAccounts)
		}
		if row.Is(AtSharedExit) {
			p.sets[sharedFailures].add(account, maxAccounts)
		}
	}
}

func (r *Row) accountHash() uint64 {
	if r.Account == "" {
		return r.AccountHash
	}
	return subject.Hash([]byte(r.Account))
}

// History returns the attempts that have succeeded or failed within the retention, the oldest first.
func (r *Record) History() []Row {
	return slices.DeleteFunc(slices.Clone(r.trimHistory()), func(row Row) bool { return row.At+r.kind.Retention <= r.now })
}

// MayBeCut reports whether a history has reached its cap for some kind of attempt, so that older ones may be gone.
func MayBeCut(history []Row) bool {
	room := historyRoom()
	return slices.ContainsFunc(history, func(row Row) bool { return room.take(&row) == 0 })
}

// room is how many more attempts of each kind a history takes.
type room struct{ failures, repeats, strangers, known int }

func historyRoom() room { return room{maxFailures, maxRepeats, maxStrangerLogins, maxKnownLogins} }

// take returns the room that is left for the row's kind, which is below zero if the row did not fit.
func (r *room) take(row *Row) int {
	left := &r.known
	switch {
	case row.Step == Failed && row.Is(Repeat):
		left = &r.repeats
	case row.Step == Failed:
		left = &r.failures
	case row.HeldAs == Stranger:
		left = &r.strangers
	}
	*left--
	return *left
}

func (r *Record) trimHistory() []Row {
	p := r.openPast()
	room := historyRoom()
	for i := len(p.history) - 1; i >= 0; i-- {
		row := &p.history[i]
		if room.take(row) < 0 || r.keepsUntil(row) <= r.now {
			row.Step = 0
		}
	}
	p.history = slices.DeleteFunc(p.history, func(row Row) bool { return row.Step == 0 })
	return p.history
}

func (r *Record) keepsUntil(row *Row) int64 {
	if row.Is(Unjudged) {
		return row.At + max(day, r.kind.Retention)
	}
	return row.At + r.kind.Retention
}

// snapshotPast encodes the past, and returns when its history ends. Decoding a long history costs more than
// all the rest of a login, so most rewrites only add to it, unless its oldest row is past the retention.
func (r *Record) snapshotPast() (stored []byte, until int64) {
	const trimEvery = 8 // rewrites
	p := r.openSets()
	oldest, isUnread := store.ReadStamp(p.unread)
	onlyAdds := isUnread && len(p.unfiled) > 0 && oldest+r.kind.Retention > r.now && r.generation%trimEvery != 0
	rows := p.unfiled
	if onlyAdds {
		until = r.now + max(day, r.kind.Retention)
	} else {
		rows = r.trimHistory()
	}
	for i := range rows {
		until = max(until, r.keepsUntil(&rows[i]))
	}
	stored = p.appendTo(make([]byte, 0, len(p.stored)+usualRows))
	return appendRows(append(stored, p.unread...), rows), until
}
