package ledger

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/store"
)

const (
	// For this long after a record has refused, it is read before it is written to, so that a refused flood writes nothing.
	refusingFor = 2 * time.Second
	// crowdedRows is the size past which a record is also read first, as when a flood comes all at once.
	crowdedRows = 4 << 10
)

var seed = maphash.MakeSeed()

// Begin writes the attempt into its records, and answers its ops. [Ledger.Finish] must follow.
func (l *Ledger) Begin(login *Login) attempt.Verdict {
	if l.counters.Fallback() == nil {
		return l.begin(login)
	}
	lookup := l.counters.FindRefusal(login.Ops, maphash.Comparable(seed, login.Client))
	if l.counters.RepeatRefusal(login.Ops, lookup) {
		return attempt.Verdict{Known: attempt.Stranger, HeldAs: attempt.Stranger}
	}
	verdict := l.begin(login)
	if verdict.Known == attempt.Stranger {
		l.counters.KeepRefusal(login.Ops, lookup)
	}
	return verdict
}

func (l *Ledger) begin(login *Login) attempt.Verdict {
	login.openPages()
	if attempts := login.Scene.Attempts; attempts.HasTenants() && login.Account != "" {
		login.openPage(attempts.Account, []byte(login.Account)) // it has the networks from before tenants were told apart
	}
	unwritten := l.guesses.enter(login, l.now())
	verbs := make([]store.Verb, len(login.Ops))
	for i := range verbs {
		verbs[i] = login.Ops[i].Verb
	}

	var verdict attempt.Verdict
	for _, mustWrite := range [...]bool{false, true} {
		l.writeBegun(login, mustWrite)
		claims := login.claims()
		for i := range claims {
			claims[i].Op.Verb = verbs[i]
			claims[i].Unwritten = unwritten[i]
		}
		for i := range login.pages {
			l.lookElsewhere(&login.pages[i])
		}
		login.inherit()
		verdict = attempt.Decide(login.ID, &login.Client, claims)
		l.markOps(login)
		l.tidyAfterBegin(login)
		if l.noteRefusal(login, &verdict) || !slices.ContainsFunc(login.pages, awaitsRow) {
			break
		}
	}
	l.guesses.admit(login, &verdict)
	return verdict
}

func (l *Login) inherit() {
	attempts := l.Scene.Attempts
	home, plain := l.pageIn(attempts.Home), l.pageIn(attempts.Account)
	if attempts.HasTenants() && home != nil && plain != nil {
		home.record.Inherited = plain.record
	}
}

// awaitsRow reports whether the record has only been read, and so holds no room for the attempt yet.
func awaitsRow(p page) bool {
	isAnswered := !p.state.Degraded && !p.state.Shed && p.state.Err == nil
	return isAnswered && len(p.charges) > 0 && !p.written
}

// writeBegun appends the begun rows, but only reads if a record has lately refused or is crowded. With mustWrite, it appends those left out.
func (l *Ledger) writeBegun(login *Login, mustWrite bool) {
	onlyRead := !mustWrite && l.isRefusing(login)
	c := login.newCall()
	for i := range login.pages {
		p := &login.pages[i]
		if mustWrite && !awaitsRow(*p) {
			continue
		}
		op := store.LogOp{Key: p.key}
		if len(p.charges) > 0 && !onlyRead {
			op = login.begunOp(p)
		}
		if !mustWrite {
			op.MaxRows = crowdedRows
		}
		op.SkipPast = true
		c.add(p, op)
	}
	l.counters.ApplyLogs(c.ops)
	for i, p := range c.pages {
		p.take(&c.ops[i])
		switch {
		case p.state.Degraded && c.ops[i].Now != 0 && !mustWrite: // a full store still shows its bans
			p.state.Degraded = false
		case p.state.Degraded && len(p.charges) > 0:
			l.runLocally(p, login.begunOp(p))
		case p.state.Degraded:
			l.runLocally(p, c.ops[i])
		case p.record.Damaged: // the row lies behind the damage, and the repair drops it
			p.written = false
		}
	}
}

func (l *Login) begunOp(p *page) store.LogOp {
	row := l.firstRow(p)
	row.Step = attempt.Begun
	row.Charges = p.charges
	return p.appendOp(&row)
}

// tidyAfterBegin writes down what lapsed attempts have done, and repairs damage.
func (l *Ledger) tidyAfterBegin(login *Login) {
	for i := range login.pages {
		if p := &login.pages[i]; p.record.IsOverdue() {
			l.tidyAfresh(login, p)
		}
	}
}

func (l *Ledger) isRefusing(login *Login) bool {
	if last := l.lastRefusal.Load(); last == nil || time.Since(*last) > refusingFor {
		return false
	}
	return slices.ContainsFunc(login.pages, func(p page) bool {
		at, found := l.refusing.Get(p.key)
		return found && time.Since(at) < refusingFor
	})
}

// noteRefusal reports whether a rule keeps the attempt out, and restarts that rule's ban if it is a rolling one.
func (l *Ledger) noteRefusal(login *Login, verdict *attempt.Verdict) (refused bool) {
	for i, rule := range login.Rules {
		op, p := &login.Ops[i], login.pageIn(rule.Record)
		if !verdict.Heeds(&rule.Login) || op.Status == store.OK {
			continue
		}
		if op.Status == store.Banned && rule.Rolling {
			l.roll(login, p, i)
		}
		if op.Status == store.Busy && op.Verb != store.Reserve && !op.Shed {
			l.pruneGuesses(string(op.Key))
		}
		if !rule.Advisory {
			now := time.Now()
			l.refusing.Put(p.key, now)
			l.lastRefusal.Store(&now)
			return true
		}
	}
	return false
}

func (l *Ledger) roll(login *Login, p *page, i int) {
	rule, op := &login.Rules[i].Login, &login.Ops[i]
	if op.Degraded && !op.Local {
		return
	}
	_ = l.rewrite(login, p.state.Local, []Edit{{p.kind, p.subject(), func(r *attempt.Record) { // if this fails, the next try restarts the ban
		r.Change(rule, store.CheckOnly)
		rolled := *op
		r.Inspect(rule, &rolled)
		op.Wait = max(op.Wait, rolled.Wait)
		op.Reset = op.Wait
	}}})
}

// Finish follows Begin. It cancels the rows of an attempt that does not go ahead, and those that timed out and may yet be written.
func (l *Ledger) Finish(login *Login, goesAhead bool) {
	if !goesAhead {
		l.guesses.leave(login)
	}
	var later []failover.Append
	c := login.newCall()
	hasWaited := slices.ContainsFunc(login.pages, func(p page) bool { return p.state.Degraded || p.state.Shed })
	for i := range login.pages {
		p := &login.pages[i]
		isConfirmed := p.written && !p.state.Local
		if p.state.InDoubt && len(p.charges) > 0 && !isConfirmed {
			op := p.appendOp(&attempt.Row{Step: attempt.Cancelled, ID: login.ID, Flags: attempt.Alone})
			later = append(later, failover.AppendOf(&op))
		}
		if goesAhead || !p.written {
			continue
		}
		op := p.appendOp(&attempt.Row{Step: attempt.Cancelled, ID: login.ID})
		switch {
		case p.state.Local:
			l.runLocally(p, op)
			l.tidy(login, []*page{p})
		case hasWaited: // the decision has spent its one timeout
			later = append(later, failover.AppendOf(&op))
		default:
			c.add(p, op)
		}
	}
	l.counters.AppendLater(later)
	l.end(c, true)
	l.tidy(login, c.pages)
}
