package iplock

import (
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/reference"
	"github.com/iplock/iplock/internal/decision"
)

// Verdict is the answer to a request. Treat any but [Allow] as a refusal.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Deny  Verdict = "deny"
	// Challenge asks for a captcha: show one, and try again with [Request.ChallengePassed].
	Challenge Verdict = "challenge"
)

// Reason is why a request was refused. Do not show it to the client: it can tell an attacker what was hit.
type Reason string

// The reasons.
const (
	ReasonLimit     Reason = "limit"      // the window has no room
	ReasonBanned    Reason = "banned"     // by a rule or an operator
	ReasonDenylist  Reason = "denylist"   // the address is on the deny list
	ReasonAllowOnly Reason = "allow_only" // the address is outside the scene's networks
	ReasonBusy      Reason = "busy"       // too many attempts are in flight; nothing was counted
	ReasonOutage    Reason = "outage"     // the store is unreachable and the scene is closed
	ReasonError     Reason = "error"      // a fault in the store's script
)

// Decision says whether a client may go on. The zero Decision refuses.
type Decision struct {
	Verdict Verdict
	// Reason is empty for an allow, unless Shadowed.
	Reason Reason
	// Scene and Rule name what refused or, for an allow, the rule with the least room left.
	Scene, Rule string
	// RetryAfter is how long until a retry succeeds, in whole seconds, rounded up.
	// It is zero for an allow, and for a refusal that waiting does not end.
	RetryAfter time.Duration
	// Limit and Remaining are that rule's. Limit is zero if no rule counted.
	Limit, Remaining int
	// Reset is how long until that rule's whole limit is available again.
	Reset time.Duration
	// Degraded means that the store was unreachable, and the scene's outage mode decided.
	Degraded bool
	// Shadowed means that the request is allowed only because of shadow mode.
	// Reason, Scene and Rule then say what would have refused it.
	Shadowed bool
	// DeviceToken is set by a success in a scene with devices. Keep it on the
	// client, and pass it as [Request.DeviceToken] at the next login.
	DeviceToken string

	reference reference.Reference
	flags     string
}

// FlagSuspect marks a success that may be a takeover. It earns no device token, and makes no network familiar.
const FlagSuspect = "suspect"

// Flags names the rules with the action flag that the client is over, and for a settle [FlagSuspect].
// They refuse nothing: ask for a second factor, say.
func (d Decision) Flags() []string { return strings.Fields(d.flags) }

// Reference is a short code to show a client that was denied, such as "SC07-2H3K".
// Support can look it up, as people do not know their own address.
func (d Decision) Reference() string { return d.reference.String() }

// Allowed reports whether the client may go on.
func (d Decision) Allowed() bool { return d.Verdict == Allow }

func (d *Decision) from(e *decision.Decision) {
	d.Verdict = Verdict(e.Verdict.String())
	d.Reason = Reason(e.Reason.String())
	d.Scene = e.Scene
	d.Rule = e.Rule
	d.RetryAfter = e.RetryAfter
	d.Limit = e.Limit
	d.Remaining = e.Remaining
	d.Reset = e.Reset
	d.Degraded = e.Degraded
	d.Shadowed = e.Shadowed
	d.DeviceToken = e.DeviceToken
	d.reference = e.Reference
	d.flags = e.Flags
}

func decided(e decision.Decision, err error) (d Decision, _ error) {
	d.from(&e)
	return d, err
}
