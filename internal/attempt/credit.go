package attempt

import (
	"slices"

	"github.com/iplock/iplock/internal/store"
)

// People mistype and then log in, and guessers do not. So a login helps the networks that it comes from, in two ways.
//
// It takes back slips: the account's own recent failures, and those on other names with the same password from
// the same place. And it leaves a credit, which pays for one failure that would otherwise fill a limit.
//
// An account's own slips are free, since they were no guesses at anyone else. Each credit, and each slip on another
// name, is a favour. An account has few of those, or an attacker would launder a spray through his own.
const (
	// DailyFavours is what an account can do for others in a day, on all networks together.
	DailyFavours = 5
	// OwnSlips is how many of its own failures one login takes back.
	OwnSlips = 5

	// maxCredit is what a network can save up.
	maxCredit = 1000
)

// Amends is what an attempt would do for its networks if it succeeded. Its JSON is part of a ticket.
type Amends struct {
	// Slips are the ids of the failures that it takes back, of which Others are on other names.
	Slips  []uint64 `json:"slips,omitempty"`
	Others uint64   `json:"others,omitempty"`
	Credit bool     `json:"credit,omitempty"`
	// InSpray means that one of the slips is in the record of this password, which otherwise must not be written to.
	InSpray bool `json:"in_spray,omitempty"`
}

// with returns what a slip on another name must share with a login: a hint of the password in a network's record, of the network in a password's.
func (r *Rule) with(c *Client) uint32 {
	if r.Grows {
		return uint32(c.Guess.Hint())
	}
	const spread = 0x9e3779b97f4a7c15 // Fibonacci hashing
	return uint32(c.Network * spread >> 32)
}

// favoursLeft is zero while the account has other attempts in flight, which may be about to use the same favours.
func (r *Record) favoursLeft() int {
	if len(r.pending) > 1 {
		return 0
	}
	return max(0, DailyFavours-len(r.sets[favours]))
}

// amendsOf works out which slips a success would take back, and whether it would leave a credit.
func amendsOf(home *Record, client *Client, claims []Claim) (a Amends) {
	left := home.favoursLeft()
	if left > 0 && !home.sets[favours].has(0, client.Network) {
		a.Credit = true
		left--
	}
	own := 0
	for _, claim := range claims {
		b := claim.Record.budget(claim.Rule.ID, 0)
		if b == nil || b.Count == 0 {
			continue
		}
		with := claim.Rule.with(client)
		for s := range b.slips.after(claim.Record.now - slipLife).latestFirst() {
			isAlike := with != 0 && s.with == with
			switch {
			case slices.Contains(a.Slips, s.id):
			case s.who == client.Who && own < OwnSlips:
				own++
				a.Slips = append(a.Slips, s.id)
			case s.who != client.Who && isAlike && left > 0:
				left--
				a.Others++
				a.Slips = append(a.Slips, s.id)
			}
			a.InSpray = a.InSpray || claim.Rule.IsSpray() && slices.Contains(a.Slips, s.id)
		}
	}
	return a
}

// makeAmends applies a success's amends to one of its records.
func (r *Record) makeAmends(row *Row) {
	if r.kind.IsHome {
		r.noteFavours(row)
	}
	for _, rule := range r.kind.Rules {
		if b := r.budget(rule.ID, 0); b != nil && len(b.slips) > 0 && len(row.Amends.Slips) > 0 {
			r.run(b, rule, store.Read, Charge{Limit: rule.Limit})
			b.takeBack(row.Amends.Slips)
		}
	}
	if row.Amends.Credit && r.kind.Grows {
		r.addCredit()
	}
}

func (r *Record) noteFavours(row *Row) {
	if row.Amends.Credit {
		r.sets[favours].add(Member{Value: row.Network, At: row.At}, DailyFavours)
	}
	for range min(row.Amends.Others, DailyFavours) {
		r.sets[favours].add(Member{At: row.At}, DailyFavours)
	}
}

// noteSlip remembers the failure that has just raised the budget's count, so that a login can take it back.
func (b *budget) noteSlip(rule *Rule, row *Row) {
	if b.Count <= 1 { // those before were of another window
		b.slips = nil
	}
	if b.Count == 0 || row.Who == 0 {
		return
	}
	s := slip{id: row.ID, at: row.At, who: row.Who, with: rule.with(&row.Client)}
	if len(b.Marks) > 0 {
		s.at = b.Marks[len(b.Marks)-1].At
	}
	b.slips = b.slips.and(s)
}

func (b *budget) takeBack(ids []uint64) {
	b.slips = b.slips.changed(func(s *slip) bool {
		isTaken := slices.Contains(ids, s.id)
		if isTaken {
			b.TakeBack(s.at)
		}
		return !isTaken
	})
}

// credit is how many failures the network's logins have paid for. Each member of the set sums up one hour.
func (r *Record) credit() (n int64) {
	for _, m := range r.sets[credits] {
		n += int64(m.Value)
	}
	return n
}

func (r *Record) addCredit() {
	if r.credit() >= maxCredit {
		r.spendCredit()
	}
	saved := r.sets[credits]
	if last := len(saved) - 1; last >= 0 && r.now < saved[last].At+hour {
		saved[last].Value++
		return
	}
	r.sets[credits] = append(saved, Member{Value: 1, At: r.now})
}

func (r *Record) spendCredit() {
	oldest := &r.sets[credits][0]
	if oldest.Value > 1 {
		oldest.Value--
		return
	}
	r.sets[credits] = r.sets[credits][1:]
}

// creditFor returns how much of the network's credit a client can use under a rule. It is for strangers.
func (r *Record) creditFor(rule *Rule, client *Client) int64 {
	if !rule.Grows || rule.Own || client.Suspended {
		return 0
	}
	return r.credit()
}

// isPaidByCredit reports whether the failure would fill the budget, and a credit takes its place.
func (r *Record) isPaidByCredit(b *budget, rule *Rule, charge Charge, row *Row) bool {
	if r.creditFor(rule, &row.Client) == 0 {
		return false
	}
	op := r.run(b, rule, store.Read, charge)
	return op.Status != store.Banned && op.Count+1 >= op.Capacity
}
