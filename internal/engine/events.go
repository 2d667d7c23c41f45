package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/audit"
	"github.com/iplock/iplock/internal/exits"
	"github.com/iplock/iplock/internal/store"
)

// EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	EventBan       EventKind = "ban"
	EventWouldBan  EventKind = "would_ban"
	EventDegraded  EventKind = "degraded"
	EventRecovered EventKind = "recovered"
	EventError     EventKind = "error"
	EventSettled   EventKind = "settled"
	EventReset     EventKind = "reset"
	EventOperator  EventKind = "operator"

	eventLogin   EventKind = "login"    // one that may change its address's class
	eventBanSeen EventKind = "ban_seen" // one that the index of bans may lack
)

// Notable are the kinds that people want to hear of.
var Notable = []EventKind{EventBan, EventWouldBan, EventDegraded, EventRecovered, EventError}

// Event is something that happened. The root package documents the fields that it shares.
type Event struct {
	Kind     EventKind
	Time     time.Time
	Scene    string
	Rule     string
	Subject  string
	IP       netip.Addr
	Count    int
	Level    int
	Until    time.Time
	SiteWide bool
	Err      error

	// Agent is a digest of the user agent.
	Agent string
	// Account, as typed, and Outcome describe a settled attempt.
	Account string
	Outcome Outcome

	action *audit.Record
	login  exits.Login
	seen   store.IndexedBan
	shadow bool
}

// Record is the event as the audit trail and the webhook have it.
func (e *Engine) Record(event Event) audit.Record {
	if event.action != nil {
		return *event.action
	}
	record := audit.Record{
		Time: event.Time, Action: string(event.Kind), Subject: event.Subject, Scene: event.Scene, Rule: event.Rule,
		Count: event.Count, Level: event.Level, Until: event.Until, UserAgent: event.Agent, Node: e.name,
	}
	if event.IP.IsValid() {
		record.IP = event.IP.String()
	}
	if event.Err != nil {
		record.Detail = event.Err.Error()
	} else if event.SiteWide {
		record.Detail = "site-wide"
	}
	return record
}

// agentDigest tells two clients apart without keeping text that an attacker chose.
func (c *call) agentDigest() string {
	if c.req.UserAgent == "" {
		return c.agent
	}
	sum := sha256.Sum256([]byte(c.req.UserAgent))
	return hex.EncodeToString(sum[:6])
}

// loggedAccount is the account as typed, unless the policy says that it is a secret.
func (c *call) loggedAccount() string {
	if c.plan.account.Secret {
		return c.plan.account.text(c.req.Account)
	}
	return c.req.Account
}
