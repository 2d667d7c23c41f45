// Package decision holds the words of a decision: what is asked, and what is answered.
// It has no logic, so a package that only reads logs or serves JSON needs no engine.
package decision

import (
	"net/netip"

	"github.com/iplock/iplock/internal/base/payload"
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
	// PasswordFingerprint is any stable digest of the password, or the password itself. It never leaves the process.
	PasswordFingerprint string
	PasswordLeaked      bool
	// MayRepeat lifts the limit on repeats of a wrong password, for a way in that has reason to think it right.
	MayRepeat bool
	// Solved stands in for ChallengePassed. It is called only if a challenge is due, since calling it uses a solution up.
	Solved func() bool

	// Happened means that the login has been made already, so that a refusal stops nothing.
	Happened bool
	// Prompted means that a page led to the request, or that it carries credentials.
	Prompted bool
	// Embedded means that the request is for a picture, or for a part of another site's page.
	Embedded bool
	// Claimed is whom the peer says that it speaks for, although it is no trusted proxy.
	Claimed string
	// FromBrowser means that the client looks like a browser, and that the way in can show it a challenge.
	FromBrowser bool
	// Redeem uses up the request's solution to a challenge. It is nil unless the request is for a page, which could show one.
	Redeem func() bool
	// AwaitsLog means that the way in will not see the response, which only a log can tell of.
	AwaitsLog bool
	// LoginsAsk means that the way in sees no login, since the application begins its attempts itself.
	LoginsAsk bool
	// AttemptID, if set, is the caller's name for an attempt, so that every node gives a repeat of the call the same one.
	AttemptID string
	// Limit, if it is not zero, replaces that of a scene which calls define.
	Limit int
	// MayLackAddress leaves out the rules by address if there is none, where that would be a mistake.
	MayLackAddress bool
	// OnlyScenes, unless nil, are the only scenes that the request can match.
	OnlyScenes []string
	// OffWeb marks a login to another service than the web's, such as mail.
	OffWeb bool
	// Body is nil unless the way in can see the body.
	Body *payload.Payload
	// FromProxy marks a trusted proxy's own request, which the deny list does not apply to.
	FromProxy bool
	// Source supplies the attributes that Attrs lacks, when a rule needs them.
	Source Source
	// Pass is set where one request may be judged twice, as under nested middleware.
	Pass *Pass
}

// Source reads attributes from HTTP traffic.
type Source interface {
	Attribute(name string, declared policy.Attribute) (string, error)
}

// RuleID names a rule. With an empty Rule it names a scene.
type RuleID struct{ Scene, Rule string }

// Pass lets a later look at a request apply the rules that an earlier one had no value for, and no rule twice.
type Pass struct {
	// Skipped is filled in by the engine.
	Skipped []RuleID
	// Later marks a pass that applies only the rules in Due.
	Later bool
	Due   []RuleID
}

// Next returns the pass that follows this one.
func (p *Pass) Next() *Pass { return &Pass{Later: true, Due: p.Skipped} }

// IsLater reports whether the request has been counted before. The nil Pass is a first one.
func (p *Pass) IsLater() bool { return p != nil && p.Later }
