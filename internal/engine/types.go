package engine

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/reference"
	"github.com/iplock/iplock/policy"
)

// Request is what is known of a client. The root package documents the fields that it shares.
type Request struct {
	IP        netip.Addr
	Account   string
	Attrs     map[string]string
	Method    string
	Path      string
	Host      string
	UserAgent string
	Cost      int

	DeviceToken     string
	ChallengePassed bool
	// Solved is asked, in place of ChallengePassed, only if a challenge is due, since asking uses a solution up.
	Solved func() bool

	// FromProxy marks a trusted proxy's own request, which the deny list does not apply to.
	FromProxy bool
	// Source supplies the attributes that Attrs lacks, when a rule needs them.
	Source Source
}

// Source reads attributes from HTTP traffic.
type Source interface {
	Attribute(name string, declared policy.Attribute) (string, error)
}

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
}

// Allowed reports whether the request may go on.
func (d *Decision) Allowed() bool { return d.Verdict == Allow }

// wholeSeconds rounds up, so that a retry after that long succeeds.
func wholeSeconds(milliseconds int64) time.Duration {
	return time.Duration((milliseconds+999)/1000) * time.Second
}

// Outcome is how an attempt ended.
type Outcome string

// The outcomes.
const (
	Success Outcome = "success"
	Failure Outcome = "failure"
	Cancel  Outcome = "cancel"
)

// ErrInvalid is what every [InputError] is.
var ErrInvalid = errors.New("invalid request")

// InputError is a caller's mistake. Nothing was counted.
type InputError struct {
	Field   string
	Message string
}

// Invalid returns an [InputError].
func Invalid(field, format string, args ...any) error {
	return &InputError{Field: field, Message: fmt.Sprintf(format, args...)}
}

func (e *InputError) Error() string { return e.Field + ": " + e.Message }

func (e *InputError) Unwrap() error { return ErrInvalid }
