package adminapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/operator/livepolicy"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/policyfile"
)

// Version is one policy in the store. Version 0 is the one that the node started with.
type Version struct {
	Version int       `json:"version"`
	Author  string    `json:"author,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Reason  string    `json:"reason,omitempty"`
	// Diff is from the version before, in the unified format.
	Diff string `json:"diff,omitempty"`
	Text string `json:"text,omitempty"`
	// Pinned names the file or program that this node takes its policy from instead of the store.
	Pinned string `json:"pinned,omitempty"`
	// Problem is set by [Service.Policy] if this node cannot use the version, and so enforces an earlier one.
	Problem string `json:"problem,omitempty"`
	// Message says what was merged or stored, and where it is not in force.
	Message string `json:"message,omitempty"`
}

// versionOf shows the secrets in lists' URLs only to who may edit the policy.
func (s *Service) versionOf(ctx context.Context, v livepolicy.Version) Version {
	if !hasRole(ctx, RoleAdmin) {
		v.Text = netlist.HideSecrets(v.Text)
		v.Diff = netlist.HideSecrets(v.Diff)
	}
	return Version{Version: v.Number, Author: v.Author, Time: v.Time, Reason: v.Reason, Diff: v.Diff, Text: v.Text, Pinned: s.node.PolicyOrigin().Pinned}
}

// Policy returns the policy that this node is to enforce. On a pinned node, Version is that of the store, to base an edit on.
func (s *Service) Policy(ctx context.Context) (Version, error) {
	_ = s.versions.Sync(ctx) // in an outage, what the node knows is what is in force
	current := s.versionOf(ctx, s.versions.Latest())
	if current.Pinned == "" {
		current.Problem = s.node.PolicyOrigin().Problem
		return current, nil
	}
	text, err := policyfile.Marshal(s.node.Policy())
	return s.versionOf(ctx, livepolicy.Version{Number: current.Version, Text: string(text)}), err
}

// Version returns one of the last 100 versions.
func (s *Service) Version(ctx context.Context, number int) (Version, error) {
	if err := s.versions.Sync(ctx); err != nil {
		return Version{}, err
	}
	v, ok := s.versions.Get(number)
	if !ok {
		return Version{}, decision.Invalid("version", "there is no version %d", number)
	}
	return s.versionOf(ctx, v), nil
}

// History returns the last 100 versions, newest first, without their texts.
func (s *Service) History(ctx context.Context) ([]Version, error) {
	_ = s.versions.Sync(ctx) // as in Policy
	history := []Version{}
	for _, v := range s.versions.NewestFirst() {
		v.Text = ""
		history = append(history, s.versionOf(ctx, v))
	}
	return history, nil
}

// Edit is a new policy for every node that is not pinned.
type Edit struct {
	// Text is YAML or JSON. List files need absolute paths that every node has.
	Text string `json:"text"`
	// Base is the version that the editor saw. If there is a newer one, the edit is an [ErrConflict].
	Base   int    `json:"base"`
	Reason string `json:"reason,omitempty"`
}

// Preview returns the version that an edit would make. A bad policy is reported as [policy.Problems].
func (s *Service) Preview(ctx context.Context, edit Edit) (Version, error) {
	if err := cmp.Or(checkReason(edit.Reason), s.versions.Sync(ctx)); err != nil {
		return Version{}, err
	}
	if pinned := s.node.PolicyOrigin().Pinned; pinned != "" && !s.node.Shared {
		return Version{}, decision.Invalid("text", "this node is pinned to %s and shares no store: change the policy there", pinned)
	}
	text := tidy(edit.Text)
	if err := s.versions.Check(text); err != nil {
		return Version{}, err
	}
	latest := s.versions.Latest()
	if edit.Base != latest.Number {
		return Version{}, fmt.Errorf("the policy was %w: the edit is based on version %d, and the store has version %d by %s",
			ErrConflict, edit.Base, latest.Number, cmp.Or(latest.Author, "default"))
	}
	return s.nextVersion(ctx, text, edit.Reason, latest), nil
}

func (s *Service) nextVersion(ctx context.Context, text, reason string, latest livepolicy.Version) Version {
	next := livepolicy.Version{Number: latest.Number + 1, Author: operatorOf(ctx), Time: s.node.Now().UTC().Truncate(time.Second), Reason: reason, Text: text}
	next.Diff = udiff.Unified(fmt.Sprint("version ", latest.Number), fmt.Sprint("version ", next.Number), latest.Text, text)
	return s.versionOf(ctx, next)
}

// Apply stores a new version, which nodes follow within two seconds. Counts and bans are kept.
func (s *Service) Apply(ctx context.Context, edit Edit) (Version, error) {
	v, err := s.Preview(ctx, edit)
	if err != nil {
		return Version{}, err
	}
	return s.store(ctx, v)
}

func (s *Service) store(ctx context.Context, v Version) (Version, error) {
	err := s.versions.Add(ctx, livepolicy.Version{Number: v.Version, Author: v.Author, Time: v.Time, Reason: v.Reason, Diff: v.Diff, Text: v.Text})
	if err != nil {
		return Version{}, err
	}
	v.Message = sentences(fmt.Sprintf("Stored as version %d.", v.Version), s.unreached(ctx, true))
	return v, s.record(ctx, audit.Record{Action: "policy", Reason: v.Reason, Detail: fmt.Sprintf("version %d\n%.*s", v.Version, maxRecordedDiff, netlist.HideSecrets(v.Diff))})
}

// maxRecordedDiff characters of a diff go into the audit trail.
const maxRecordedDiff = 20_000

// Merge is [Service.Preview] for an edit that others may have overtaken: what they changed since its base is kept.
// If they changed the same lines it is an [ErrConflict]. To store the result, apply its Text on the version before it.
func (s *Service) Merge(ctx context.Context, edit Edit) (Version, error) {
	v, conflict := s.Preview(ctx, edit)
	base, isKept := s.versions.Get(edit.Base)
	if !errors.Is(conflict, ErrConflict) || !isKept {
		return v, conflict
	}
	latest := s.versions.Latest()
	edits, merges := udiff.Merge(udiff.Lines(base.Text, latest.Text), udiff.Lines(base.Text, tidy(edit.Text)))
	text, err := udiff.Apply(base.Text, edits)
	if !merges || err != nil || s.versions.Check(text) != nil {
		return Version{}, fmt.Errorf("%w, and both change the same lines", conflict)
	}
	v, err = s.Preview(ctx, Edit{Text: text, Base: latest.Number, Reason: edit.Reason})
	v.Message = fmt.Sprintf("Version %d by %s came meanwhile. Its changes are kept, and these are yours.", latest.Number, latest.Author)
	return v, err
}

func tidy(text string) string {
	return strings.TrimRight(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), "\n") + "\n"
}

// Rollback asks for an earlier policy back.
type Rollback struct {
	To int `json:"to"`
	// Base is as in [Edit].
	Base   int    `json:"base"`
	Reason string `json:"reason,omitempty"`
}

// Rollback applies an earlier version's text as a new version.
func (s *Service) Rollback(ctx context.Context, r Rollback) (Version, error) {
	old, err := s.Version(ctx, r.To)
	if err != nil {
		return Version{}, err
	}
	return s.Apply(ctx, Edit{Text: old.Text, Base: r.Base, Reason: strings.TrimSuffix(fmt.Sprintf("back to version %d: %s", r.To, r.Reason), ": ")})
}

// Rotation asks for a new key to sign device tokens and challenges with. That also happens by itself every 30 days.
type Rotation struct {
	// Revoke voids every token that the older keys signed, as after a leak.
	Revoke bool   `json:"revoke,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// RotateKeys adds a signing key for every node.
func (s *Service) RotateKeys(ctx context.Context, r Rotation) error {
	if err := checkReason(r.Reason); err != nil {
		return err
	}
	if err := s.node.Keys.Rotate(ctx, r.Revoke); err != nil {
		return err
	}
	return s.record(ctx, audit.Record{Action: "rotate_keys", Reason: r.Reason, Detail: fmt.Sprint("revoke: ", r.Revoke)})
}
