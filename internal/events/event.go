// Package events is how a decision is heard of: a bus that carries events to
// subscribers, and the counters behind the metrics. Neither ever delays a decision.
package events

import (
	"cmp"
	"net/netip"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/store"
)

// Kind says what happened.
type Kind string

// The kinds of event that leave the process.
const (
	Ban          Kind = "ban"
	WouldBan     Kind = "would_ban"
	Degraded     Kind = "degraded"
	Recovered    Kind = "recovered"
	Error        Kind = "error"
	Settled      Kind = "settled"
	Reset        Kind = "reset"
	Operator     Kind = "operator"
	Trust        Kind = "trust"
	Suspect      Kind = "suspect"
	AttackStart  Kind = "attack_start"
	AttackEnd    Kind = "attack_end"
	Quota        Kind = "quota"
	ManyFailures Kind = "many_failures"
)

// The kinds that only hand work to the node's background.
const (
	BanSeen Kind = "ban_seen" // a running ban that the index of bans may lack
)

// Notable are the kinds that people want to hear of.
var Notable = []Kind{Ban, WouldBan, Degraded, Recovered, Error, Suspect, AttackStart, AttackEnd, Quota, ManyFailures}

// Event is something that happened. The root package documents the fields that it shares.
type Event struct {
	Kind     Kind
	Time     time.Time
	Scene    string
	Rule     string
	Subject  string
	IP       netip.Addr
	Count    int
	Level    int
	Percent  int
	Until    time.Time
	SiteWide bool
	Err      error

	// Why is the evidence for a suspect or an attack.
	Why string
	// Paths are a few that led to the ban of a scanner.
	Paths []string
	// Agent is a digest of the user agent.
	Agent string
	// Account, as typed, and Outcome describe a settled attempt. A suspect has the account too.
	Account string
	Outcome decision.Outcome
	// Guess is the digest of a wrong password.
	Guess string
	// Device is the id of the device that made a settled attempt, or of the one that it has made known.
	Device uint64
	// Attrs are those that its rules have counted by, as keys have them. Solved means that it has passed a challenge.
	Attrs  map[string]string
	Solved bool

	Action *audit.Record // of an Operator event

	SeenBan   store.IndexedBan // of a BanSeen event
	ShadowBan bool             // of a BanSeen event
}

// Record is the event as the audit trail and the webhook have it, on the named node.
func (e *Event) Record(node string) audit.Record {
	if e.Action != nil {
		return *e.Action
	}
	record := audit.Record{
		Time: e.Time, Action: string(e.Kind), Subject: e.Subject, Scene: e.Scene, Rule: e.Rule,
		Count: e.Count, Level: e.Level, Percent: e.Percent, Until: e.Until, UserAgent: e.Agent, Node: node,
	}
	record.Reason = cmp.Or(e.Why, strings.Join(e.Paths, " "))
	if e.IP.IsValid() {
		record.IP = e.IP.String()
	}
	if e.Err != nil {
		record.Detail = e.Err.Error()
	} else if e.SiteWide {
		record.Detail = "site-wide"
	}
	return record
}
