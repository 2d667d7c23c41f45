package attempt

import (
	"slices"

	"github.com/iplock/iplock/internal/base/subject"
)

// Step is what a row says of its attempt. The values are part of the stored format.
type Step uint8

// The steps.
const (
	Begun Step = iota + 1
	Succeeded
	Failed
	Cancelled
	// Unanswered means that nobody knows whether the password was right: the application broke, or said nothing.
	Unanswered
)

// Flags say more of a settled attempt. The values are part of the stored format.
type Flags uint16

// The flags.
const (
	// Repeat means that the account has had this wrong password before.
	Repeat Flags = 1 << iota
	// Clears lets a success clear the failures before it, and Earns makes its network familiar.
	Clears
	Earns
	// Alone means that no Begun row has come before this one.
	Alone
	// Unjudged marks a stranger's login, until its address turns out to be suspicious.
	Unjudged
	// AtSharedExit means that the address was known to be shared.
	AtSharedExit
	// leftOver marks what remains of a failure for the nodes whose policy has other rules.
	leftOver
	// Partial means that a second factor is still to come.
	Partial
	// InOutage means that everyone seemed to fail just then, so that the failure says nothing of its address.
	InOutage
	// suspended stands for [Client.Suspended].
	suspended
)

// Digest stands for a password. Zero is none.
type Digest uint32

// Hint is the part of a digest that a network's record keeps: enough to tell a few passwords apart, and too little to test one.
func (d Digest) Hint() Digest {
	const marker = 1 << 13
	if d == 0 {
		return 0
	}
	return d%marker | marker
}

// Client is who makes an attempt, as far as records tell clients apart. Its JSON is part of a ticket.
type Client struct {
	// Device is zero without a good token.
	Device  uint64 `json:"device,omitempty"`
	Network uint64 `json:"network,omitempty"`
	// Spelling is a hash of the account as typed, or zero if it was typed just as it is counted.
	// "ANN" may be another user than "ann", so what one earns or clears is not the other's.
	Spelling uint64 `json:"spelling,omitempty"`
	Guess    Digest `json:"guess,omitempty"`
	// Who is what [WhoOf] returns, or zero without an account.
	Who uint64 `json:"who,omitempty"`
	// Suspended means that the address has lost its standing as a shared exit, and so the use of its credit.
	Suspended bool `json:"suspended,omitempty"`
}

// WhoOf returns a hash that stands for one spelling of an account, in the records that are not its own.
func WhoOf(home string, spelling uint64) uint64 { return subject.Hash([]byte(home)) ^ spelling }

// wrongValue has the spelling in it: a failure on "ANN" must not make the same guess at "ann" a free one.
func (c *Client) wrongValue() uint64 { return c.Spelling<<32 | uint64(c.Guess) }

// Row is one step of one attempt.
type Row struct {
	Step  Step
	Flags Flags
	// HeldAs is the standing by which a settled attempt was judged.
	HeldAs Standing
	// At is the store's time.
	At int64
	ID uint64
	Client
	// Account is for an address's record. Where no name may be kept, there is only its AccountHash.
	Account     string
	AccountHash uint64
	// Typed is the account of an Unjudged login as it was typed, if that differs.
	Typed string
	// Charges of a Begun row hold room until it is settled. A Failed row has those that could not be written before.
	Charges []Charge
	// Amends are those of a success.
	Amends Amends
}

// Is reports whether the row has a flag.
func (r *Row) Is(flag Flags) bool { return r.Flags&flag != 0 }

func (r *Row) isChargedTo(rule *Rule) bool {
	return slices.ContainsFunc(r.Charges, func(c Charge) bool { return c.Rule == rule.ID })
}

// Charge is a rule in which an attempt's failure would count.
type Charge struct {
	Rule   RuleID
	Secret bool
	// Shadow means that the rule was in shadow mode, so that a ban which the failure starts is void later.
	Shadow bool
	Limit  int64
	// Value is for a rule that counts distinct values.
	Value uint64
}
