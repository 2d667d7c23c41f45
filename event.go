package iplock

import (
	"net/netip"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/events"
)

// EventKind says what happened. Later versions may add kinds.
type EventKind string

// The kinds of event.
const (
	EventBan       EventKind = "ban"       // a rule started a ban
	EventWouldBan  EventKind = "would_ban" // a rule in shadow mode would have
	EventDegraded  EventKind = "degraded"  // the store became unreachable
	EventRecovered EventKind = "recovered" // it is back
	EventError     EventKind = "error"     // a script failed; at most one such event a second

	EventSuspect     EventKind = "suspect"      // a login may have been a takeover; Time is the login's, up to a day ago
	EventAttackStart EventKind = "attack_start" // a rule with a share found its whole scene under attack
	EventAttackEnd   EventKind = "attack_end"   // strangers' logins have calmed down

	EventManyFailures EventKind = "many_failures" // an account has had 100 failures without a login

	EventQuota EventKind = "quota" // a subject has used 80% or 100% of a calendar rule's limit
)

// Event is passed to the hooks of the guard on which it happened.
type Event struct {
	Kind EventKind
	Time time.Time

	// Scene and Rule name what banned.
	Scene, Rule string
	// Subject is who was banned, such as "203.0.113.7" or "account:ann".
	// It is percent-encoded, and so safe in a log.
	Subject string
	// IP is the client whose call started the ban.
	IP netip.Addr
	// Count is the limit that was reached, and Level the step on the ban ladder, from 1.
	Count, Level int
	// Percent is how much of a quota is used, 80 or 100. Count is then its limit.
	Percent int
	// Until is when the ban ends, or the quota starts afresh.
	Until time.Time
	// SiteWide means that the ban holds beyond its own scene: on the web, or everywhere.
	SiteWide bool
	// Paths are the last few that a trap or a responses rule counted, percent-encoded and separated by spaces.
	Paths string

	// Account is that of a suspect or of many failures, as it was typed. Subject and IP are set too.
	Account string
	// Why is the evidence for a suspect or an attack.
	Why string

	// Err is the cause of an outage or a fault.
	Err error
}

func eventOf(e events.Event) Event {
	return Event{
		Kind: EventKind(e.Kind), Time: e.Time, Scene: e.Scene, Rule: e.Rule, Subject: e.Subject, IP: e.IP,
		Count: e.Count, Level: e.Level, Percent: e.Percent, Until: e.Until, SiteWide: e.SiteWide, Paths: strings.Join(e.Paths, " "), Account: e.Account, Why: e.Why, Err: e.Err,
	}
}
