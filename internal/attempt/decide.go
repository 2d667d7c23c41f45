package attempt

import (
	"cmp"
	"slices"

	"github.com/iplock/iplock/internal/store"
)

// Claim is an attempt's question to one rule of one record. The op has the limit, and gets the answer.
// Its verb is Reserve if the attempt needs room beside those in flight, and CheckOnly or Read if not.
type Claim struct {
	Rule   *Rule
	Record *Record
	Op     *store.Op
	// Unwritten are the distinct values, or zeros, of earlier attempts in flight that the record must not know of:
	// those with the same password, which the node keeps in its memory.
	Unwritten []uint64
}

// Verdict says which of the claims' answers count. Its JSON is part of a ticket.
type Verdict struct {
	// Known is what the client is, and HeldAs whose rules judge it: a stranger's, once its own budgets are spent.
	Known  Standing `json:"known"`
	HeldAs Standing `json:"held_as"`
	// Repeat means that the account has had this wrong password already, so that it costs nothing.
	Repeat bool `json:"repeat,omitempty"`
	// Crowded means that the account has other attempts in flight.
	Crowded bool `json:"crowded,omitempty"`
	// Typos is the number of the account's recent failures. With Clears, a success clears them.
	Typos  int64  `json:"typos,omitempty"`
	Clears bool   `json:"clears,omitempty"`
	Amends Amends `json:"amends,omitzero"`
	// FirstToday means that a success would be the account's first in a day, judging by its unused favours.
	FirstToday bool `json:"first_today,omitempty"`
	// OwnWait is how long until a budget that the client has spent has room again.
	OwnWait int64 `json:"-"`
}

// Heeds reports whether a rule has a say on the attempt.
func (v *Verdict) Heeds(rule *Rule) bool {
	return rule.Judges.Has(v.HeldAs) && (rule.Scope != PerGuess || v.Repeat)
}

// Decide answers the claims of an attempt. Only the attempts that began before it take up room,
// so of any number in parallel just as many pass as the limit allows.
//
// A known client is held to budgets of its own, which strangers cannot spend: first its device's, then its network's.
// Once those are spent it is a stranger.
func Decide(id uint64, client *Client, claims []Claim) Verdict {
	v := Verdict{Known: Stranger, HeldAs: Stranger}
	var home *Record // the account's own record
	for _, claim := range claims {
		if claim.Record.kind.IsHome {
			home = claim.Record
		}
	}
	if home != nil {
		v.Repeat = client.Guess != 0 && home.sets[wrongPasswords].has(0, client.wrongValue())
		v.Crowded = len(home.pending) > 1
		v.FirstToday = home.favoursLeft() == DailyFavours
	}
	for _, claim := range claims {
		if v.Repeat && claim.Rule.Scope == PerGuess {
			claim.Op.Verb = store.Reserve
		} else if v.Repeat { // it has been counted, and needs no room
			claim.Op.Verb = store.CheckOnly
		}
		claim.Answer(id, client)
		if home != nil && claim.Op.Status == store.Limited && home.waives(claim.Rule, client, v.Repeat) {
			claim.Op.Status = store.OK
			claim.Op.Wait = 0
		}
	}
	if home != nil {
		v.Amends = amendsOf(home, client, claims)
	}
	isFamiliar := home != nil && home.Knows(client)
	for _, standing := range [...]Standing{Device, Network} {
		hasBudgets := slices.ContainsFunc(claims, func(c Claim) bool { return c.Rule.Own && c.Rule.Judges.Has(standing) })
		if !hasBudgets || standing == Network && !isFamiliar {
			continue
		}
		v.Known = standing
		wait := SpentFor(claims, standing)
		if wait == 0 {
			v.HeldAs = standing
			break
		}
		v.OwnWait = min(wait, cmp.Or(v.OwnWait, wait))
	}
	v.weighTypos(claims)
	for _, c := range claims {
		isWaived := home != nil && home.waives(c.Rule, client, v.Repeat)
		if v.HeldAs == Stranger && !v.Repeat && !isWaived {
			c.Record.addElsewhere(c.Rule, c.Op, client)
		}
	}
	return v
}

// waives reports whether the account is spared a limit that other people have filled.
func (r *Record) waives(rule *Rule, client *Client, isRepeat bool) bool {
	if rule.Own && rule.Grows { // a repeat costs nothing, and if it works now it makes room for the others
		return isRepeat || r.sets[vouched].after(r.now-hour).has(0, client.Network)
	}
	return rule.IsSpray() && r.IsVouchedFor()
}

// Knows reports whether the client's network is familiar to the account. A nil record knows none.
func (r *Record) Knows(c *Client) bool {
	return r != nil && (r.sets[networks].has(c.Spelling, c.Network) || r.Inherited.Knows(c) || r.Elsewhere.Twin.Knows(c))
}

// SpentFor returns how long until a standing's own budgets have room again, or zero if they have it now.
func SpentFor(claims []Claim, standing Standing) (wait int64) {
	for _, c := range claims {
		if c.Rule.Own && c.Rule.Judges.Has(standing) && c.Op.Status == store.Limited {
			wait = max(wait, c.Op.Wait)
		}
	}
	return wait
}

// weighTypos lets a familiar network's success clear the account's failures only if they are all its own:
// the owner's logins must not renew what strangers may guess.
func (v *Verdict) weighTypos(claims []Claim) {
	typosHere := int64(-1)
	for _, c := range claims {
		if !c.Rule.Counts.Has(v.HeldAs) || v.Repeat {
			continue
		}
		if c.Rule.ClearedBySuccess && !c.Rule.Own {
			v.Typos = max(v.Typos, c.Op.Count)
		}
		if c.Rule.Scope == PerNetwork && typosHere < 0 { // the first has the shortest window
			typosHere = c.Op.Count
		}
	}
	areAllItsOwn := v.Typos > 0 && typosHere >= v.Typos
	v.Clears = !v.Repeat && (v.Known != Network || areAllItsOwn)
}

// Answer fills in the result of the claim's op.
func (c *Claim) Answer(id uint64, client *Client) {
	r, op := c.Record, c.Op
	scope := c.Rule.scopeOf(client)
	b := r.budget(c.Rule.ID, scope)
	if b == nil {
		b = &budget{}
	}
	op.Result = r.run(b, c.Rule, store.Read, Charge{Limit: op.Limit, Value: op.Value}).Result
	op.InFlight = r.inFlightBefore(id, c.Rule, scope)
	credit := r.creditFor(c.Rule, client)
	if op.Status == store.Limited && credit > 0 {
		op.Status = store.OK
		op.Wait = 0
	}
	if op.Status != store.OK {
		return
	}
	room := max(0, r.capacity(op.Limit)-op.Count) + credit
	if c.Rule.pauses() { // past the limit, attempts go one at a time
		room = max(room, 1)
	}
	needsRoom := op.Verb == store.Reserve && c.Rule.Holds
	isTaken := op.InFlight >= min(room, store.MaxPlaces)
	if needsRoom && isTaken || c.unwrittenFill(b, room) {
		op.Status = store.Busy
	} else if op.Verb == store.Reserve {
		op.InFlight++
	}
}

// inFlightBefore counts the attempts that hold room under a rule. An attempt's standing is not
// known when its row is written, so it holds room under the rules of every standing that it might have.
func (r *Record) inFlightBefore(id uint64, rule *Rule, scope uint64) (n int64) {
	needsFamiliar := rule.Judges == Network && r.kind.IsHome
	for i := range r.pending {
		row := &r.pending[i]
		if row.ID == id {
			break
		}
		sharesBudget := row.isChargedTo(rule) && rule.scopeOf(&row.Client) == scope
		holdsRoom := sharesBudget && (!needsFamiliar || r.Knows(&row.Client))
		if holdsRoom || rule.Scope == PerGuess { // rows in flight carry no digest, so any of them may be this password
			n++
		}
	}
	return n
}

// unwrittenFill reports whether the failures of the unwritten attempts would leave this one no room.
func (c *Claim) unwrittenFill(b *budget, room int64) bool {
	if len(c.Unwritten) == 0 || !c.Rule.Form.Distinct() {
		return len(c.Unwritten) > 0 && int64(len(c.Unwritten)) >= room
	}
	values := map[uint64]bool{c.Op.Value: true}
	for _, value := range c.Unwritten {
		values[value] = true
	}
	for _, mark := range b.Marks {
		if mark.Value == c.Op.Value {
			return false
		}
		delete(values, mark.Value)
	}
	return int64(len(values)) > room
}

// claimsOf returns what an attempt in flight has claimed of this record.
func (r *Record) claimsOf(row *Row) (claims []Claim) {
	for _, charge := range row.Charges {
		if rule := r.kind.rule(charge.Rule); rule != nil {
			claims = append(claims, Claim{Rule: rule, Record: r, Op: &store.Op{Limit: charge.Limit, Value: charge.Value}})
		}
	}
	return claims
}

// IsInFlight reports whether the attempt has begun here, and has not ended.
func (r *Record) IsInFlight(id uint64) bool { return r.indexOf(id) >= 0 }

// HasJustEnded reports whether the record's last row has ended the attempt.
func (r *Record) HasJustEnded(id uint64) bool { return r.Ended.Step != 0 && r.Ended.ID == id }
