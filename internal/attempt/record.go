package attempt

import (
	"cmp"
	"slices"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/counter"
)

const (
	maxWrongPasswords = 50
	// maxSpellings is how many spellings of an account can have familiar networks, beside its plain one.
	maxSpellings = 8
	// A row that timed out may reach the store after its cancel or its own repeat, but not this much later.
	endedLife = 60_000
	maxEnded  = 100
	// maxLeftOver caps the failures that are kept for rules which only another node's policy has.
	maxLeftOver = 50
	// MixedSpellings is a budget's spelling once its failures were typed in several ways. No success clears those.
	MixedSpellings = 1
	// LocalFactor raises the limits in an outage, since one node's counts are no fair picture of a client.
	LocalFactor = 2
)

// Record is what a subject's rows add up to at one time.
type Record struct {
	kind *Kind
	now  int64
	jump store.Jump
	// local means that it is one node's own, for an outage.
	local bool
	// guarded means that it remembers what is cleared.
	guarded bool

	state
	// pending are the attempts in flight, in the order in which they began.
	pending  []Row
	leftOver []Row
	past     past

	// Inherited, if the reader sets it, is another record whose networks this one knows too.
	Inherited *Record
	// Elsewhere, if the reader sets it, has the counts that a full store has kept out of this record.
	Elsewhere Elsewhere
	// Started are the bans that the rows have started since the record was last rewritten. Whoever rewrites it announces them.
	Started []Ban
	// Damaged means that some of its bytes could not be read.
	Damaged bool
	// Ended is the last row, as the record has understood it, if that has ended its attempt.
	// It has no step if the attempt had lapsed, or had been settled before.
	Ended Row
	// Streak is what the Ended row has done to the account's run of failures.
	Streak StreakNews
	// spent counts the settled rows that a rewrite would drop, and lapsed the attempts that have timed out.
	spent, lapsed int
	// hingesOnDigest means that only a digest shows some row to be a repeat. The disk keeps no digests, so a rewrite is due.
	hingesOnDigest bool
}

// budget is one rule's count, for one device, network or guess if the rule has such a scope.
type budget struct {
	rule     RuleID
	scope    uint64
	secret   bool
	spelling uint64
	// adopted is what has been taken from an earlier release's counter, whose window lasts until
	// adoptedUntil: its count or, if it has the time of each event, that of the last.
	adopted, adoptedUntil int64
	// The times of a run of failures are kept for a rule that pauses, and slips for one that forgives.
	firstFailure, lastFailure int64
	slips                     slips
	counter.Counter
}

// Ban is one that has just started.
type Ban struct {
	Rule                *Rule
	Limit, Level, Until int64
	Shadow              bool
}

// Read makes the record the sum of a log, reusing its memory. With local, it is a node's own for an outage.
func (r *Record) Read(kind *Kind, log store.LogResult, local bool) {
	*r = Record{
		kind: kind, local: local, jump: log.Jump, state: r.emptied(), pending: r.pending[:0],
		past: past{stored: log.Past, state: r.past.emptied(), history: r.past.history[:0], unfiled: r.past.unfiled[:0]},
	}
	r.Damaged = !r.decode(log.Rows, r.apply)
	r.advance(log.Now)
}

// apply takes the next row.
func (r *Record) apply(row *Row) {
	r.advance(row.At)
	r.Ended.Step = 0
	r.Streak = StreakNews{}
	inFlight := r.indexOf(row.ID)
	switch {
	case row.Is(leftOver):
		r.count(row)
	case r.sets[ended].has(0, row.ID), row.Step == Begun && inFlight >= 0: // a repeat
		r.spent++
	case row.Step == Begun:
		r.pending = append(r.pending, *row)
	case inFlight >= 0:
		row.continues(&r.pending[inFlight])
		r.pending = slices.Delete(r.pending, inFlight, inFlight+1)
		r.settle(row)
	case row.Is(Alone): // it has no Begun row here, so it is remembered to count once
		r.sets[ended].put(Member{Value: row.ID, At: row.At}, maxEnded)
		r.settle(row)
	default: // it has lapsed, or was settled before
		r.spent++
	}
}

func (r *Record) indexOf(id uint64) int {
	for i := range r.pending {
		if r.pending[i].ID == id {
			return i
		}
	}
	return -1
}

// continues completes a settling row with what its attempt said when it began.
func (r *Row) continues(begun *Row) {
	r.Device = begun.Device
	r.Network = cmp.Or(begun.Network, r.Network)
	r.Spelling = cmp.Or(begun.Spelling, r.Spelling)
	r.Suspended = begun.Suspended
	if len(r.Charges) == 0 {
		r.Charges = begun.Charges
	} else {
		r.Charges = slices.Concat(begun.Charges, r.Charges)
	}
}

// advance lets the time pass. An attempt that is not settled by its deadline fails then.
func (r *Record) advance(now int64) {
	for len(r.pending) > 0 && r.deadlineOf(&r.pending[0]) <= now {
		lapsed := r.pending[0]
		r.pending = r.pending[1:]
		r.lapsed++
		lapsed.At = r.deadlineOf(&lapsed)
		r.age(lapsed.At)
		if r.local { // its settle may have gone to another node
			continue
		}
		lapsed.Step = Failed
		lapsed.HeldAs = Decide(lapsed.ID, &lapsed.Client, r.claimsOf(&lapsed)).HeldAs
		r.count(&lapsed)
		if r.kind.IsHome {
			r.streak.failures++
		}
		r.past.note(r.kind, &lapsed)
	}
	r.age(now)
}

// deadlineOf leaves out a jump of the store's clock, which would make a failure of every attempt in flight.
func (r *Record) deadlineOf(begun *Row) int64 {
	deadline := begun.At + r.kind.Timeout
	if begun.At <= r.jump.From && r.jump.From < deadline {
		return deadline + r.jump.Size
	}
	return deadline
}

func (r *Record) age(now int64) {
	r.now = now
	r.sets[wrongPasswords] = r.sets[wrongPasswords].after(now - day)
	r.sets[ended] = r.sets[ended].after(now - endedLife)
	for _, name := range [...]int{favours, vouched, credits} {
		r.sets[name] = r.sets[name].after(now - day)
	}
	r.sets[networks] = r.sets[networks].after(now - r.kind.NetworkLife)
}

func (r *Record) settle(row *Row) {
	switch row.Step {
	case Failed:
		r.fail(row)
	case Succeeded:
		r.succeed(row)
	case Unanswered:
		r.chargeEach(row, func(rule *Rule) bool { return rule.Unanswered.Has(row.HeldAs) })
	}
	r.past.note(r.kind, row)
	r.Ended = *row
	r.spent += 2
}

// fail counts a new guess in every rule that it was charged to, and a repeated one only among the repeats.
func (r *Record) fail(row *Row) {
	if r.kind.IsHome && row.Guess != 0 {
		if r.sets[wrongPasswords].has(0, row.wrongValue()) {
			r.hingesOnDigest = r.hingesOnDigest || !row.Is(Repeat)
			row.Flags |= Repeat
		} else {
			r.sets[wrongPasswords].put(Member{Value: row.wrongValue(), At: row.At}, maxWrongPasswords)
		}
	}
	if row.Is(Repeat) {
		r.chargeEach(row, func(rule *Rule) bool { return rule.Scope == PerGuess })
		return
	}
	r.count(row)
	if r.kind.IsHome {
		r.prolongStreak(row)
	}
}

// chargeEach counts a row in each rule that counts accepts. It is for repeats and unanswered attempts, whose rules a row does not list.
func (r *Record) chargeEach(row *Row, counts func(*Rule) bool) {
	usesCredit := false
	for _, rule := range r.kind.Rules {
		if counts(rule) {
			usesCredit = r.charge(rule, Charge{Limit: rule.Limit, Shadow: rule.Shadow}, row) || usesCredit
		}
	}
	if usesCredit {
		r.spendCredit()
	}
}

func (r *Record) count(row *Row) {
	var unknown []Charge
	usesCredit := false
	for _, charge := range row.Charges {
		rule := r.kind.rule(charge.Rule)
		if rule == nil {
			unknown = append(unknown, charge)
		} else if rule.Counts.Has(row.HeldAs) {
			usesCredit = r.charge(rule, charge, row) || usesCredit
		}
	}
	if usesCredit {
		r.spendCredit()
	}
	if unknown != nil { // another node's policy has those rules, and a rewrite here must not lose its failure
		client := Client{Device: row.Device, Network: row.Network, Spelling: row.Spelling}
		r.leftOver = append(r.leftOver, Row{Step: Failed, Flags: leftOver, HeldAs: row.HeldAs, At: row.At, Client: client, Charges: unknown})
	}
}

// charge counts a failure in one rule, unless it uses a credit, which the caller then spends once for all rules.
func (r *Record) charge(rule *Rule, charge Charge, row *Row) (usesCredit bool) {
	b := r.openBudget(rule, rule.scopeOf(&row.Client))
	if r.now < b.BanUntil && !rule.Judges.Has(row.HeldAs) { // a client whom the ban spares must not prolong it
		return false
	}
	rule = rule.asCharged(charge)
	if r.isPaidByCredit(b, rule, charge, row) {
		return true
	}
	var before int64
	if rule.Forgives {
		before = r.run(b, rule, store.Read, charge).Count
	}
	op := r.run(b, rule, store.Record, charge)
	if rule.Forgives && op.Count != before {
		b.noteSlip(rule, row)
	}
	if rule.pauses() {
		b.noteFailure(r.now)
	}
	if op.Count <= 1 {
		b.spelling = row.Spelling
	} else if b.spelling != row.Spelling {
		b.spelling = MixedSpellings
	}
	if op.BanStarted {
		r.Started = append(r.Started, Ban{Rule: r.kind.rule(rule.ID), Limit: charge.Limit, Level: op.Level, Until: b.BanUntil, Shadow: b.Shadow})
	}
	return false
}

func (r *Record) succeed(row *Row) {
	if row.Is(Repeat) && row.Guess != 0 { // the password has been changed to one that was wrong
		r.sets[wrongPasswords].remove(0, row.wrongValue())
	}
	for _, rule := range r.kind.Rules {
		b := r.budget(rule.ID, rule.scopeOf(&row.Client))
		if b == nil {
			continue
		}
		mayClear := rule.ClearedBySuccess && row.Is(Clears)
		wouldHaveCounted := row.isChargedTo(rule) && rule.Counts.Has(row.HeldAs)
		if mayClear && wouldHaveCounted && b.spelling == row.Spelling {
			b.Empty()
		}
		if rule.Scope == PerGuess && row.Is(Repeat) { // its count stays, or each login would renew it for a guesser
			b.firstFailure = 0
			b.lastFailure = 0
		}
	}
	r.makeAmends(row)
	r.endStreak()
	if row.Is(Earns) && r.kind.IsHome {
		r.Welcome(&row.Client)
	}
}

// Welcome makes the client's network familiar, and renews its budgets, since the owner has just shown that it is there.
func (r *Record) Welcome(client *Client) {
	r.Remember(Member{Spelling: client.Spelling, Value: client.Network, At: r.now})
	for _, rule := range r.kind.Rules {
		if b := r.budget(rule.ID, client.Network); b != nil && rule.Scope == PerNetwork {
			b.Empty()
		}
	}
}

// Vouch notes that the owner has proved who they are. For a day their password is not refused as a sprayed one,
// and for an hour they are let in from the network, unless it is zero, whatever others there have spent.
func (r *Record) Vouch(network uint64) {
	r.sets[vouched].put(Member{Value: network, At: r.now}, r.kind.Networks)
}

// IsVouchedFor reports whether [Record.Vouch] holds.
func (r *Record) IsVouchedFor() bool { return len(r.sets[vouched]) > 0 }

// Remember makes a network familiar, unless that would take the account past maxSpellings.
func (r *Record) Remember(network Member) {
	if network.Spelling == 0 || r.hasRoomFor(network.Spelling) {
		r.sets[networks].put(network, r.kind.Networks)
	}
}

func (r *Record) hasRoomFor(spelling uint64) bool {
	odd := map[uint64]bool{spelling: true}
	for _, known := range r.sets[networks] {
		odd[known.Spelling] = true
	}
	delete(odd, 0)
	return len(odd) <= maxSpellings
}

func (r *Record) budget(rule RuleID, scope uint64) *budget {
	for i := range r.budgets {
		if b := &r.budgets[i]; b.rule == rule && b.scope == scope {
			return b
		}
	}
	return nil
}

func (r *Record) openBudget(rule *Rule, scope uint64) *budget {
	if b := r.budget(rule.ID, scope); b != nil {
		return b
	}
	r.budgets = append(r.budgets, budget{rule: rule.ID, scope: scope, secret: rule.Secret})
	return &r.budgets[len(r.budgets)-1]
}

// run applies a verb to a budget at the record's time.
func (r *Record) run(b *budget, rule *Rule, verb store.Verb, charge Charge) store.Op {
	limit := r.capacity(charge.Limit)
	op := store.Op{Rule: rule.Rule, Verb: verb, Limit: limit, Capacity: limit, Cost: 1, Value: charge.Value}
	b.Apply(&op, verb, r.now)
	if op.Status == store.Limited && rule.pauses() {
		op.Wait = min(op.Wait, b.pauseLeft(rule, r.now))
		if op.Wait == 0 {
			op.Status = store.OK
		}
	}
	return op
}

func (r *Record) capacity(limit int64) int64 {
	if r.local {
		return limit * LocalFactor
	}
	return limit
}
