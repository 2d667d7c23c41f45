// Package attempt is the logic of logins. It has no I/O and no clock.
//
// Each subject, such as an account or an address, has one record: a log of rows. An attempt appends
// a row to each of its records when it begins, and another when it is settled. Whoever reads the
// same rows comes to the same counts and bans, so the store needs to know no rule.
//
// Read record.go for what rows do to a record, and decide.go for how records judge an attempt. credit.go has how a login makes up for failures.
// Every time is in Unix milliseconds.
package attempt

import (
	"hash/crc32"

	"github.com/iplock/iplock/internal/store"
)

const (
	hour = 60 * 60 * 1000
	day  = 24 * hour
)

// Standing is how an account knows a client, or a set of such. The values are part of the stored format.
type Standing uint8

// The standings.
const (
	Stranger Standing = 1 << iota
	Device            // it has the token of an earlier login
	Network           // the account has logged in from its address
	Anyone   = Stranger | Device | Network
)

// Has reports whether the set has that standing.
func (s Standing) Has(other Standing) bool { return s&other != 0 }

// Scope is what a rule splits a record's failures by.
type Scope uint8

// The scopes.
const (
	Whole Scope = iota
	PerDevice
	PerNetwork // a login from the network clears it
	PerGuess   // it counts the repeats of each wrong password, and nothing else
)

// Rule is a limit on a record's failures: one of the policy's, or a budget that iplock adds.
type Rule struct {
	*store.Rule
	ID    RuleID
	Name  string
	Limit int64
	Scope Scope
	// Judges are the clients whom it can refuse, and Counts those whose failures it counts.
	Judges, Counts Standing
	// Unanswered are the clients whose unanswered attempts it counts.
	Unanswered Standing
	// Forgives means that a login takes failures back, as under a rule by network or by password.
	// Grows means that it is by network, so that the credit from logins adds to its limit.
	Forgives, Grows bool
	// Trickles means that when it is full, it lets an attempt through after [SubnetPause].
	Trickles bool
	// Own means that it is a known client's budget. Once one is spent, the client loses that standing.
	Own bool
	// ClearedBySuccess means that a success clears its failures, if they all have the success's spelling.
	ClearedBySuccess bool
	// Secret means that its counts hold the digests of passwords.
	Secret bool
}

// IsCharged reports whether the rule counts ordinary failures, and so is a charge. The others count only repeats or unanswered attempts.
func (r *Rule) IsCharged() bool { return r.Counts != 0 }

// OnlyUnanswered reports whether the rule counts nothing but unanswered attempts.
func (r *Rule) OnlyUnanswered() bool { return !r.IsCharged() && r.Scope == Whole }

// IsSpray reports whether the rule is by password.
func (r *Rule) IsSpray() bool { return r.Forgives && !r.Grows }

// RuleID stands for a rule's name in a record.
type RuleID uint32

// IDOf hashes a rule's name to 27 bits, so that it is stored in four bytes with a flag.
func IDOf(name string) RuleID { return RuleID(crc32.ChecksumIEEE([]byte(name)) >> 5) }

func (r *Rule) scopeOf(c *Client) uint64 {
	switch r.Scope {
	case PerDevice:
		return c.Device
	case PerNetwork:
		return c.Network
	case PerGuess:
		return uint64(c.Guess)
	}
	return 0
}

// asCharged returns the rule in the mode that it had when the attempt began.
func (r *Rule) asCharged(charge Charge) *Rule {
	if !charge.Shadow || r.Shadow {
		return r
	}
	then := *r
	then.Rule = new(*r.Rule)
	then.Shadow = true
	return &then
}

// Kind is what the records of one scene and one `by` have in common.
type Kind struct {
	Rules []*Rule
	// Timeout is how long an attempt may stay unsettled before it is a failure.
	Timeout int64
	// Retention is how long the history is kept. It is zero for a kind that keeps none.
	Retention int64

	// IsHome marks the account's record, which knows its networks and its wrong passwords.
	IsHome bool
	// Networks is how many are kept for each spelling of the account, each for NetworkLife.
	Networks    int
	NetworkLife int64
	// IsAddress marks the record by which an address is classified.
	IsAddress bool
	// HasFamiliar means that its scene knows networks.
	HasFamiliar bool
	// Forgives and Grows mean that one of its rules has that flag.
	Forgives, Grows bool
}

func (k *Kind) rule(id RuleID) *Rule {
	for _, rule := range k.Rules {
		if rule.ID == id {
			return rule
		}
	}
	return nil
}

// LifeAfter is how long a record must be kept for the sake of a new row, until someone reads it again.
func (k *Kind) LifeAfter(row *Row) (life int64) {
	// An abandoned attempt's ban is written down only by the next reader. The cap keeps a long ban from holding unread records.
	const longestUnread = 2 * day
	for _, rule := range k.Rules {
		life = max(life, rule.Window)
		if len(rule.Ban) > 0 {
			life = max(life, min(rule.Ban[0]+rule.Forget, longestUnread))
		}
	}
	switch {
	case row.Step == Begun || row.Step == Cancelled:
		return life + k.Timeout
	case row.Is(Earns):
		life = max(life, k.NetworkLife)
	}
	if k.IsHome || k.IsAddress || row.Amends.Credit {
		life = max(life, day)
	}
	return max(life, k.Retention)
}
