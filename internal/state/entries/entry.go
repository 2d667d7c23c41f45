// Package entries keeps what is said about subjects outside the rules, in every
// node's memory, so that judging it costs no round trip.
package entries

import (
	"net/netip"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
)

// Effect is what an entry does.
type Effect string

// The effects. They are part of the stored format.
const (
	Allow    Effect = "allow"
	Deny     Effect = "deny"
	Ban      Effect = "ban"      // an operator's ban
	SiteBan  Effect = "site_ban" // a rule's ban with ban_scope web or all
	Limit    Effect = "limit"    // an operator's higher limit
	Shared   Effect = "shared"   // many people use the address
	Stuffing Effect = "stuffing" // a shared address that fails on many accounts, and so is no longer treated as shared
	Targeted Effect = "targeted" // a shared address that keeps failing on one account, and so is no longer treated as shared
	Gateway  Effect = "gateway"  // other clients come through the address, which is no trusted proxy
	Revoked  Effect = "revoked"  // the account's earlier device tokens are void
	Attack   Effect = "attack"   // a rule with a share finds its whole scene under attack
)

// Reach is what a site-wide ban refuses, or where an address is a gateway.
type Reach string

// The reaches. They are part of the stored format.
const (
	Everywhere Reach = ""
	Web        Reach = "web"
	Embedded   Reach = "embedded" // of the web's requests, only those that a page can cause
)

// InWords returns the words that follow "is banned" in a message.
func (r Reach) InWords() string {
	switch r {
	case Web:
		return "from the web"
	case Embedded:
		return "from loading more pictures"
	}
	return "everywhere"
}

// Entry is one statement about an address, a range, or "name:value".
type Entry struct {
	Effect  Effect `json:"effect"`
	Subject string `json:"subject"`
	Scene   string `json:"scene,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Limit   int64  `json:"limit,omitempty"`
	// Merged marks the site-wide ban of a range in which many clients were banned. It spares those that the rule exempts.
	Merged bool  `json:"merged,omitempty"`
	Reach  Reach `json:"reach,omitempty"`
	// Clearable marks a web ban that a solved challenge ends.
	Clearable bool `json:"clearable,omitempty"`
	// OfBrowser marks such a ban of what looked like a browser. The firewall leaves it alone, or it could not fetch the challenge.
	OfBrowser bool `json:"of_browser,omitempty"`
	// Note is an operator's reason, or the evidence for a class.
	Note string `json:"note,omitempty"`
	// Operator is empty for an entry that iplock made by itself.
	Operator string    `json:"operator,omitempty"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
}

// Key names the entry: a later one with the same key replaces it.
func (e *Entry) Key() string {
	if e.Effect == Limit || e.Effect == Revoked || e.Effect == Ban {
		return strings.TrimSpace(string(e.Effect) + " " + e.Subject + " " + e.Scene + " " + e.Rule)
	}
	return strings.TrimSpace(string(e.Effect) + " " + e.Subject + " " + string(e.Reach))
}

// IsSceneBan reports whether the entry is an operator's ban that holds only in its scene.
func (e *Entry) IsSceneBan() bool { return e.Effect == Ban && e.Scene != "" }

// IsPrecious implements [mirror.Precious]: it is true if an operator made the entry, or a password reset did.
func (e *Entry) IsPrecious() bool {
	switch e.Effect {
	case Allow, Deny, Ban, Limit, Revoked:
		return true
	default:
		return e.Operator != ""
	}
}

// IsGateway reports whether the entry makes its address a gateway, on the web or off it.
// Evidence from the web is only headers, which must not excuse guesses at ssh or mail.
func (e *Entry) IsGateway(offWeb bool) bool {
	return e.Effect == Gateway && (!offWeb || e.Reach == Everywhere)
}

// Expiry is zero for a permanent entry.
func (e *Entry) Expiry() *time.Time { return &e.Expires }

// Name is the attribute that the subject is a value of, or empty for an address.
func (e *Entry) Name() string {
	if name, _, _ := strings.Cut(e.Subject, ":"); !e.Range().IsValid() {
		return name
	}
	return ""
}

// Range is the zero prefix if the subject is no address.
func (e *Entry) Range() netip.Prefix {
	prefix, _ := subject.ParseRange(e.Subject)
	return prefix
}

// Outlasts reports whether the entry ends after the other, or there is no other.
func (e *Entry) Outlasts(other *Entry) bool {
	return other == nil || EndsLater(e.Expires, other.Expires)
}

// EndsLater compares two ends, of which a zero one is never.
func EndsLater(a, b time.Time) bool { return !b.IsZero() && (a.IsZero() || a.After(b)) }

// LongestFirst orders entries by their end, the latest first.
func LongestFirst(a, b *Entry) int {
	switch {
	case a.Outlasts(b):
		return -1
	case b.Outlasts(a):
		return +1
	}
	return 0
}

// CounterKey is the key of the count that a site-wide ban came from.
func (e *Entry) CounterKey() string { return e.Scene + ":" + e.Rule + ":" + e.Subject }
