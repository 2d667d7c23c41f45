package admin

import (
	"context"
	"time"

	"github.com/iplock/iplock/internal/operator/adminapi"
)

// As returns a context under which actions are recorded as the named operator's.
// Without it they are recorded as "program".
func As(ctx context.Context, operator string) context.Context { return adminapi.As(ctx, operator) }

// Effect is what an entry does.
type Effect string

// The effects.
const (
	EffectBan    Effect = "ban"    // refuse the subject in one scene, or in all
	EffectAllow  Effect = "allow"  // put an address or range on the allow list
	EffectDeny   Effect = "deny"   // put it on the deny list
	EffectLimit  Effect = "limit"  // give the subject a higher limit for a while
	EffectShared Effect = "shared" // mark an address or range as a shared exit
)

// Duration is how long an entry lasts.
type Duration time.Duration

// Change names an entry to add or to remove.
type Change struct {
	Effect  Effect
	Subject string
	// For is zero for good, which a limit cannot be.
	For    Duration
	Reason string
	// Scene holds a ban to that scene. A limit needs it, and without Rule raises each of the scene's rules that counts the subject.
	Scene string
	Rule  string
	Limit int
}

func (c Change) forAPI() adminapi.Change {
	return adminapi.Change{
		Effect: adminapi.Effect(c.Effect), Subject: c.Subject, For: adminapi.Duration(c.For),
		Reason: c.Reason, Scene: c.Scene, Rule: c.Rule, Limit: c.Limit,
	}
}

// Entry is what was added or removed.
type Entry struct {
	// Subject is as iplock prints it: normalised and percent-encoded.
	Subject string
	// Until is zero for a permanent entry.
	Until time.Time
}

// Add makes an entry, in place of one with the same effect and subject. It holds on every node within two seconds.
func (s *Service) Add(ctx context.Context, c Change) (Entry, error) {
	entry, err := s.api.Add(ctx, c.forAPI())
	return Entry{Subject: entry.Subject, Until: entry.Until}, err
}

// Remove deletes an entry.
func (s *Service) Remove(ctx context.Context, c Change) (Entry, error) {
	entry, err := s.api.Remove(ctx, c.forAPI())
	return Entry{Subject: entry.Subject, Until: entry.Until}, err
}

// Unban says whose bans to lift.
type Unban struct {
	// Subject may be a range, which lifts every ban within it.
	Subject string
	// Scene, if set, leaves alone other scenes, and the operators' bans that hold everywhere.
	Scene string
	// Rule, with Scene, lifts only that rule's ban of just this subject.
	Rule   string
	Reason string
}

// Unbanned is the outcome of an [Unban].
type Unbanned struct {
	// Lifted is how many bans and full windows were ended.
	Lifted int
	// Refused means that something else still refuses the subject. Message says what.
	Refused bool
	Message string
}

// Unban clears the subject's bans, counts and ladder levels. It holds on every node within two seconds.
func (s *Service) Unban(ctx context.Context, u Unban) (Unbanned, error) {
	done, err := s.api.Unban(ctx, adminapi.Unban{Subject: u.Subject, Scene: u.Scene, Rule: u.Rule, Reason: u.Reason})
	return Unbanned{Lifted: done.Lifted, Refused: done.Refused, Message: done.Message}, err
}

// Status is how a subject stands. The API's /v1/status has all that is known of it.
type Status struct {
	// Refused means that some scene refuses the subject now. Summary says why.
	Refused bool
	Summary string
	// Events are its latest bans, and what operators have done to it, the latest first.
	Events []Record
}

// Record is a line of the audit trail.
type Record struct {
	Time time.Time
	// Action is such as ban or unban.
	Action string
	// Operator is empty if a rule did it.
	Operator    string
	Scene, Rule string
	Reason      string
}

// Status looks up a subject, or the reference that a refused client was shown. It changes nothing.
func (s *Service) Status(ctx context.Context, subject string) (Status, error) {
	found, err := s.api.Status(ctx, subject)
	status := Status{Refused: found.Refused, Summary: found.Summary}
	for _, e := range found.Events {
		status.Events = append(status.Events, Record{Time: e.Time, Action: e.Action, Operator: e.Operator, Scene: e.Scene, Rule: e.Rule, Reason: e.Reason})
	}
	return status, err
}
