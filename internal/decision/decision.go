package decision

import (
	"time"

	"github.com/iplock/iplock/internal/base/reference"
)

// Verdict is the answer to a request. The zero Verdict refuses.
type Verdict uint8

// The verdicts.
const (
	Deny Verdict = iota
	Allow
	Challenge
	VerdictCount
)

var verdictNames = [...]string{"deny", "allow", "challenge"}

func (v Verdict) String() string { return verdictNames[v] }

// Reason is why a request was refused, or would have been.
type Reason uint8

// The reasons.
const (
	NoReason Reason = iota
	Limit
	Banned
	Denylist
	AllowOnly
	Busy
	Outage
	Fault
	ReasonCount
)

var reasonNames = [...]string{"", "limit", "banned", "denylist", "allow_only", "busy", "outage", "error"}

func (r Reason) String() string { return reasonNames[r] }

// Decision is the engine's answer. The root package documents the fields.
type Decision struct {
	Verdict     Verdict
	Reason      Reason
	Degraded    bool
	Shadowed    bool
	Scene       string
	Rule        string
	RetryAfter  time.Duration
	Limit       int
	Remaining   int
	Reset       time.Duration
	Reference   reference.Reference
	DeviceToken string
	// Flags are names, with a space before each. They are no slice, so that decisions can be compared.
	Flags string
}

// The flags of a right password.
const (
	SuspectFlag   = "suspect"         // it may be a takeover
	NewClientFlag = "new_client"      // the account did not know the client
	LeakedFlag    = "leaked_password" // nor did it, and the password is known to be leaked
)

// Allowed reports whether the request may go on.
func (d *Decision) Allowed() bool { return d.Verdict == Allow }

// KeepsOut reports whether a ban or a list refuses the client, and not a mere limit.
func (d *Decision) KeepsOut() bool { return !d.Allowed() && d.Reason != Limit }

// Outcome is how an attempt ended.
type Outcome string

// The outcomes.
const (
	Success    Outcome = "success"
	Failure    Outcome = "failure"
	Cancel     Outcome = "cancel"
	Partial    Outcome = "partial"    // the password was right, and a second factor is to come
	Unanswered Outcome = "unanswered" // the application broke or said nothing, perhaps after it had checked the password
)
