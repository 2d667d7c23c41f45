package attempt

import (
	"cmp"
	"slices"

	"github.com/iplock/iplock/internal/store"
)

// What an operator has cleared is remembered this long, if older state may still arrive.
const (
	clearedLife = 90 * day
	maxCleared  = 100
)

// The kinds of member in the cleared set, kept in Member.Spelling. The value is the rule or the network, or zero for all.
const (
	clearedRule = iota
	clearedNetwork
	clearedPasswords
	clearedLogins // its value is the account's hash in an address's record
)

// Inspect fills in the op's result: the state of the rule's fullest budget.
func (r *Record) Inspect(rule *Rule, op *store.Op) {
	op.Result = store.Result{}
	for i := range r.budgets {
		if b := &r.budgets[i]; b.rule == rule.ID {
			result := r.run(b, rule, store.Inspect, Charge{Limit: op.Limit}).Result
			if result.Count >= op.Count {
				op.Result = result
			}
		}
	}
	op.Credit = int32(r.creditFor(rule, &Client{}))
	if rule.Scope == Whole {
		op.InFlight = r.inFlightBefore(0, rule, 0)
	}
	r.addElsewhere(rule, op, &Client{})
}

// Change applies a verb to every budget of a rule: Clear, Lift, or CheckOnly to restart a rolling ban.
func (r *Record) Change(rule *Rule, verb store.Verb) {
	for i := range r.budgets {
		if b := &r.budgets[i]; b.rule == rule.ID {
			r.run(b, rule, verb, Charge{Limit: rule.Limit})
		}
	}
	if verb != store.CheckOnly {
		r.Started = slices.DeleteFunc(r.Started, func(ban Ban) bool { return ban.Rule == rule })
		r.noteCleared(clearedRule, uint64(rule.ID))
	}
}

// ForgetPasswords makes each wrong password a new guess again.
func (r *Record) ForgetPasswords() {
	r.sets[wrongPasswords] = nil
	r.noteCleared(clearedPasswords, 0)
}

// Networks returns the familiar ones, the oldest first.
func (r *Record) Networks() []Member { return r.sets[networks] }

// ForgetNetwork makes a network unfamiliar again, under every spelling. Zero stands for all networks.
func (r *Record) ForgetNetwork(network uint64) {
	r.sets[networks] = slices.DeleteFunc(r.sets[networks], func(m Member) bool { return network == 0 || m.Value == network })
	r.sets[vouched] = slices.DeleteFunc(r.sets[vouched], func(m Member) bool { return network == 0 || m.Value == network })
	r.noteCleared(clearedNetwork, network)
}

// ForgetNetworksSince forgets the networks from which one spelling has logged in since a time.
func (r *Record) ForgetNetworksSince(spelling uint64, since int64) {
	for _, m := range slices.Clone(r.sets[networks].after(since - 1)) {
		if m.Spelling == spelling {
			r.sets[networks].remove(spelling, m.Value)
			r.noteCleared(clearedNetwork, m.Value)
		}
	}
}

// EraseHistory removes the attempts for which fits is true.
func (r *Record) EraseHistory(fits func(Row) bool) {
	for _, row := range r.trimHistory() {
		if fits(row) {
			r.noteCleared(clearedLogins, row.accountHash())
			r.past.sets[failedOn].remove(0, row.accountHash())
			r.past.sets[loggedInTo].remove(0, row.accountHash())
		}
	}
	r.past.history = slices.DeleteFunc(r.past.history, fits)
}

// Now is the time as of which the record was read.
func (r *Record) Now() int64 { return r.now }

// GuardEdits makes the record remember what is cleared from now on, so that neither the Adopt methods nor evicted counts bring it back.
func (r *Record) GuardEdits() { r.guarded = true }

func (r *Record) noteCleared(what, which uint64) {
	if r.guarded {
		r.sets[cleared].put(Member{Spelling: what, Value: which, At: r.now}, maxCleared)
	}
}

func (r *Record) clearedAt(what, which uint64) int64 {
	if i := r.sets[cleared].index(what, which); i >= 0 {
		return r.sets[cleared][i].At
	}
	return 0
}

// AdoptCounter adds a count and a ban from elsewhere: a backup, or an earlier release. Adopting the same again adds nothing.
// The client gives the budget's scope, and how its failures were typed.
func (r *Record) AdoptCounter(rule *Rule, client Client, saved store.SavedCounter) {
	clearedAt := r.clearedAt(clearedRule, uint64(rule.ID))
	b := r.openBudget(rule, rule.scopeOf(&client))
	r.run(b, rule, store.Read, Charge{Limit: rule.Limit})
	// An unban removes the earlier release's ban too, so only one that was being read just then can still arrive.
	const inTransit = 60_000
	mayBan := r.now > clearedAt+inTransit
	if mayBan {
		b.Level = max(b.Level, uint8(saved.Level))
	}
	if mayBan && saved.BannedUntil > b.BanUntil {
		b.BanUntil = saved.BannedUntil
		b.Shadow = saved.Shadow
	}

	had := b.Count
	switch {
	case saved.Form != rule.Form:
	case rule.Form != store.Fixed:
		b.adoptMarks(rule, saved, clearedAt)
	case saved.Closes > r.now && saved.Closes-rule.Window > clearedAt:
		b.adoptCount(saved)
	}
	if had == 0 {
		b.spelling = client.Spelling
	} else if b.Count > had && b.spelling != client.Spelling {
		b.spelling = MixedSpellings
	}
}

func (b *budget) adoptCount(saved store.SavedCounter) {
	const readingsApart = 1000 // the end of a window may be worked out from its key's TTL
	if isNewWindow := saved.Closes > b.adoptedUntil+readingsApart; isNewWindow {
		b.adopted = 0
	}
	if saved.Count > b.adopted {
		b.Count += saved.Count - b.adopted
		b.At = max(b.At, saved.Closes)
		b.adopted = saved.Count
		b.adoptedUntil = saved.Closes
	}
}

func (b *budget) adoptMarks(rule *Rule, saved store.SavedCounter, clearedAt int64) {
	since := max(b.adopted, clearedAt)
	for _, mark := range saved.Marks {
		isCounted := b.Form.Distinct() && slices.ContainsFunc(b.Marks, func(m store.Mark) bool { return m.Value == mark.Value })
		if mark.At > since && !isCounted {
			b.Marks = append(b.Marks, mark)
			b.At = max(b.At, saved.Closes)
		}
		b.adopted = max(b.adopted, mark.At)
		b.adoptedUntil = b.adopted + rule.Window
	}
	slices.SortStableFunc(b.Marks, func(a, b store.Mark) int { return cmp.Compare(a.At, b.At) })
	b.Count = int64(len(b.Marks))
}

// AdoptNetwork is [Record.AdoptCounter] for a familiar network.
func (r *Record) AdoptNetwork(network Member) {
	if network.At > max(r.clearedAt(clearedNetwork, 0), r.clearedAt(clearedNetwork, network.Value)) {
		r.Remember(network)
	}
}

// AdoptPassword is [Record.AdoptCounter] for a wrong password.
func (r *Record) AdoptPassword(wrong store.Mark) {
	if wrong.At > r.clearedAt(clearedPasswords, 0) {
		r.sets[wrongPasswords].put(Member{Value: wrong.Value, At: wrong.At}, maxWrongPasswords)
	}
}

// AdoptAccount is [Record.AdoptCounter] for an account that an address has failed on, or logged in to.
func (r *Record) AdoptAccount(account store.Mark, step Step) {
	r.openPast().countAccount(r.kind, &Row{Step: step, At: account.At, AccountHash: account.Value})
}

// AdoptLogin is [Record.AdoptCounter] for a row of the history.
func (r *Record) AdoptLogin(login Row) {
	if login.At <= r.clearedAt(clearedLogins, login.accountHash()) {
		return
	}
	p := r.openPast()
	const sameMoment = 100 // an earlier release noted one login in two places
	for i := range p.history {
		row := &p.history[i]
		if row.Step == login.Step && row.Account == login.Account && row.Network == login.Network && max(row.At-login.At, login.At-row.At) < sameMoment {
			return
		}
	}
	place, _ := slices.BinarySearchFunc(p.history, login.At, func(row Row, at int64) int { return cmp.Compare(row.At, at) })
	p.history = slices.Insert(p.history, place, login)
}
