package ledger

import (
	"context"
	"slices"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// Ending is how an attempt has ended. An op that is marked Local was answered by a node's fallback when it began.
type Ending struct {
	Step    attempt.Step
	Flags   attempt.Flags
	Verdict attempt.Verdict
	// OtherNode means that it began elsewhere. Happened means that it never began: a log has told of it.
	OtherNode, Happened bool
	// IsRepeated means that this node has settled it before.
	IsRepeated bool
}

// Settled is what a settle has found.
type Settled struct {
	// First is false if the attempt had lapsed or been settled, as far as that can be known.
	First bool
	// Repeat means that its wrong password had been counted before.
	Repeat bool
	Streak attempt.StreakNews
	// NextAs is the standing by which the client's next try would be judged.
	NextAs attempt.Standing
	// Address is the address's record, if the store has just added the login to it.
	Address *attempt.Record
}

// Settle ends an attempt in its records, and answers its ops as for a next try.
func (l *Ledger) Settle(login *Login, end Ending) Settled {
	login.openPages()
	login.openHistoryPages(end.Step)
	defer l.guesses.leave(login)
	if end.Verdict.Repeat {
		end.Flags |= attempt.Repeat
	}

	// An attempt beside this one may have had the same password, as a phone's parallel connections have.
	// Only the first of those counts, and only the account's record can tell which that is.
	home := login.pageIn(login.Scene.Attempts.Home)
	seemsNew := end.Step == attempt.Failed && login.Client.Guess != 0 && !end.Verdict.Repeat
	mayRepeat := seemsNew && (end.Verdict.Crowded || end.Happened)
	if mayRepeat && home != nil && l.counters.Outage() == nil {
		l.writeEnding(login, &end, func(p *page) bool { return p == home })
		if home.record.HasJustEnded(login.ID) {
			end.Flags |= home.record.Ended.Flags & attempt.Repeat
		}
	}
	l.writeEnding(login, &end, func(p *page) bool { return !p.isRead })

	settled := Settled{First: login.isFirstSettle(), Repeat: end.Flags&attempt.Repeat != 0, NextAs: end.Verdict.HeldAs}
	if home != nil && home.record.HasJustEnded(login.ID) {
		settled.Streak = home.record.Streak
	}
	claims := login.claims()
	for i := range claims {
		claims[i].Op.Verb = store.Read
		claims[i].Answer(login.ID, &login.Client)
	}
	if attempt.SpentFor(claims, settled.NextAs) > 0 {
		settled.NextAs = attempt.Stranger
	}
	l.markOps(login)

	pages := make([]*page, len(login.pages))
	for i := range pages {
		pages[i] = &login.pages[i]
	}
	if p := login.pageIn(login.Scene.Attempts.Address); p != nil && !p.state.Degraded && p.record.HasJustEnded(login.ID) {
		settled.Address = p.record
	}
	l.tidy(login, pages)
	return settled
}

// openHistoryPages adds the records that learn from an attempt though none of their rules has judged it.
func (l *Login) openHistoryPages(step attempt.Step) {
	if step == attempt.Cancelled || step == attempt.Unanswered || slices.ContainsFunc(l.pages, func(p page) bool { return p.state.Local }) {
		return
	}
	attempts := l.Scene.Attempts
	if l.Address != "" {
		l.openPage(attempts.Address, []byte(l.Address))
	}
	if l.Account != "" && attempts.Account.Retention > 0 {
		l.openPage(attempts.Account, []byte(l.Account))
	}
	if l.Home != "" && attempts.HasFamiliar {
		l.openPage(attempts.Home, []byte(l.Home))
	}
}

// writeEnding appends the attempt's last row to the chosen records.
func (l *Ledger) writeEnding(login *Login, end *Ending, isChosen func(*page) bool) {
	c := login.newCall()
	for i := range login.pages {
		p := &login.pages[i]
		if !isChosen(p) {
			continue
		}
		row, isNews := login.lastRow(p, end)
		switch {
		case !isNews:
			p.read(store.LogResult{}, false)
		case p.state.Local:
			l.runLocally(p, p.appendOp(&row))
		default:
			c.add(p, p.appendOp(&row))
		}
	}
	if !end.Happened {
		l.end(c, end.Step != attempt.Failed)
		return
	}
	l.counters.ApplyLogs(c.ops)
	for i, p := range c.pages {
		p.take(&c.ops[i])
		if p.state.Degraded {
			l.runLocally(p, c.ops[i])
		}
	}
}

// lastRow returns the row that ends the attempt in a record, and whether that would change anything.
func (l *Login) lastRow(p *page, end *Ending) (row attempt.Row, isNews bool) {
	row.ID = l.ID
	// Another node's fallback cannot be reached, so its attempt is counted in this one's instead.
	beganOutOfReach := p.state.Local && end.OtherNode
	isAlone := len(p.charges) == 0 || end.Happened || beganOutOfReach
	if isAlone && end.IsRepeated {
		return row, false
	}
	if isAlone {
		row = l.firstRow(p)
		row.Flags = attempt.Alone
		row.Charges = p.charges
	}
	row.Step = end.Step
	row.HeldAs = end.Verdict.HeldAs
	row.Flags |= end.Flags & (attempt.Repeat | attempt.Clears | attempt.Partial)
	isNewGuess := end.Step == attempt.Failed && !row.Is(attempt.Repeat)
	if isNewGuess && row.HeldAs == attempt.Stranger {
		row.Charges = slices.Concat(row.Charges, p.watched)
	}

	l.addAmends(&row, p.kind, end)

	attempts := l.Scene.Attempts
	switch {
	case end.Step == attempt.Cancelled:
		return row, !isAlone
	case end.Step == attempt.Unanswered:
		return row, !isAlone || p.kind.Grows
	case p.kind == attempts.Home:
		row.Flags |= end.Flags & attempt.Earns
		if end.Step == attempt.Failed || row.Is(attempt.Repeat) { // any other password is a right one, whose digest must not be stored
			row.Guess = l.Client.Guess
		}
	case p.kind == attempts.Account:
		row.Network = l.Client.Network
	case p.kind == attempts.Address:
		row.Flags |= end.Flags & (attempt.Unjudged | attempt.AtSharedExit | attempt.InOutage)
		l.nameAccount(&row)
	default:
		return row, !isAlone || len(row.Charges) > 0 || len(row.Amends.Slips) > 0 || row.Amends.Credit
	}
	return row, true
}

// addAmends gives a failure's row what a later login needs to take it back, and a success's row the slips and credit that it brings.
func (l *Login) addAmends(row *attempt.Row, kind *plan.RecordKind, end *Ending) {
	amends := end.Verdict.Amends
	isSpray := kind.Forgives && !kind.Grows
	switch {
	case row.Step == attempt.Succeeded && kind.IsHome:
		row.Amends = attempt.Amends{Others: amends.Others, Credit: amends.Credit}
	case row.Step == attempt.Succeeded && (kind.Grows || isSpray && amends.InSpray):
		row.Amends = attempt.Amends{Slips: amends.Slips, Credit: amends.Credit && kind.Grows}
	case !kind.Forgives:
	case row.Step == attempt.Unanswered:
		row.Who = l.Client.Who
	case row.Step != attempt.Failed || row.Is(attempt.Repeat):
	case isSpray:
		row.Who = l.Client.Who
		row.Network = l.Client.Network
	default:
		row.Who = l.Client.Who
		row.Guess = l.Client.Guess.Hint()
	}
}

func (l *Login) nameAccount(row *attempt.Row) {
	row.Account = l.Home
	if row.Account == "" {
		row.Account = l.Account
	}
	if row.Is(attempt.Unjudged) && string(l.Typed) != l.Account {
		row.Spelling = l.Client.Spelling
		row.Typed = string(l.Typed)
	}
	if row.Account != "" && l.Scene.Attempts.Address.Retention == 0 && !row.Is(attempt.Unjudged) {
		row.AccountHash = subject.Hash([]byte(row.Account))
		row.Account = ""
	}
}

// end appends rows that end attempts, and queues those that fail, or a stall would let them lapse into failures.
// With isHonest the rows are no failures, and are also sent again after a failover, which may have lost them.
func (l *Ledger) end(c *call, isHonest bool) {
	l.counters.ApplyLogs(c.ops)
	var failed, confirmed []failover.Append
	for i, p := range c.pages {
		op := failover.AppendOf(&c.ops[i])
		p.take(&c.ops[i])
		if !p.written {
			failed = append(failed, op)
		} else if isHonest && len(p.charges) > 0 && l.counters.Fallback() != nil {
			confirmed = append(confirmed, op)
		}
		if p.state.Degraded {
			l.runLocally(p, store.LogOp{Key: p.key})
		}
	}
	l.counters.AppendLater(failed)
	l.counters.AppendAgainAfterFailover(confirmed)
}

func (l *Login) isFirstSettle() bool {
	holdsRoom := slices.ContainsFunc(l.pages, func(p page) bool { return len(p.charges) > 0 })
	return !holdsRoom || slices.ContainsFunc(l.pages, func(p page) bool {
		awaitsRetry := !p.written
		return len(p.charges) > 0 && (awaitsRetry || p.record.HasJustEnded(l.ID))
	})
}

// Retry sends the settles again that the store has not confirmed.
func (l *Ledger) Retry(ctx context.Context) {
	for _, op := range l.counters.Retry(ctx) {
		if kind := l.plans.Current().KindOfKey(op.Key); kind != nil {
			p := page{kind: kind, key: op.Key}
			p.take(&op)
			l.tidy(nil, []*page{&p})
		}
	}
}
