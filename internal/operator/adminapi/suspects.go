package adminapi

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

const (
	// dealtTable has, under a suspect's id, the operator who has dealt with it.
	dealtTable store.Table = "dealt"
	dealtLife              = 400 * 24 * time.Hour
)

// Suspect is a login that may have been a takeover.
type Suspect struct {
	ID string `json:"id"`
	// Account is as iplock prints it: normalised and percent-encoded.
	Account string    `json:"account"`
	IP      string    `json:"ip"`
	At      time.Time `json:"at"`
	Why     string    `json:"why"`
	Scene   string    `json:"scene"`
	// DealtWithBy is empty until an operator has.
	DealtWithBy string `json:"dealt_with_by,omitempty"`
}

// SuspectQuery is optional in every field. Limit and Cursor are as in [BanQuery].
type SuspectQuery struct {
	Limit  int    `json:"limit,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// SuspectPage has the latest findings first.
type SuspectPage struct {
	Suspects []Suspect `json:"suspects"`
	Next     string    `json:"next,omitempty"`
}

// Suspects lists the last 100,000 suspected takeovers.
func (s *Service) Suspects(ctx context.Context, q SuspectQuery) (SuspectPage, error) {
	limit, err := pageSize(q.Limit)
	if err != nil {
		return SuspectPage{}, err
	}
	from, ok := store.ParseLineID(q.Cursor)
	if !ok && q.Cursor != "" {
		return SuspectPage{}, errCursor
	}
	lines, err := s.node.Store.Read(ctx, store.SuspectStream, store.Page{From: from, Backward: true, Limit: limit})
	if err != nil {
		return SuspectPage{}, err
	}
	dealt, err := s.node.Store.Changes(ctx, dealtTable, store.Cursor{})
	operators := map[string]string{}
	for _, item := range dealt.Items {
		operators[item.Key] = item.Value
	}
	page := SuspectPage{Suspects: []Suspect{}}
	for _, line := range lines {
		if suspect, ok := suspectOf(line); ok {
			suspect.DealtWithBy = operators[suspect.ID]
			page.Suspects = append(page.Suspects, suspect)
		}
	}
	if len(lines) == limit {
		page.Next = lines[limit-1].ID.String()
	}
	return page, err
}

func suspectOf(line store.Line) (Suspect, bool) {
	var r audit.Record
	err := json.Unmarshal([]byte(line.Text), &r)
	return Suspect{ID: line.ID.String(), Account: strings.TrimPrefix(r.Subject, accountPrefix), IP: r.IP, At: r.Time, Why: r.Reason, Scene: r.Scene}, err == nil
}

// Dealing marks a suspect as dealt with.
type Dealing struct {
	ID string `json:"id"`
	// Revoke also voids the account's device tokens and forgets its familiar networks, in every scene.
	Revoke bool   `json:"revoke,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Done is the outcome of an action, in words.
type Done struct {
	Message string `json:"message"`
}

// DealWith records that someone has looked after a suspect.
func (s *Service) DealWith(ctx context.Context, d Dealing) (Done, error) {
	suspect, err := s.suspect(ctx, d.ID)
	if err = cmp.Or(err, checkReason(d.Reason)); err != nil {
		return Done{}, err
	}
	record := audit.Record{Action: "dealt_with", Subject: accountPrefix + suspect.Account, Scene: suspect.Scene, IP: suspect.IP, Reason: d.Reason}
	message := "Marked as dealt with."
	if d.Revoke {
		if err := s.revoke(ctx, suspect.Account); err != nil {
			return Done{}, err
		}
		record.Action = "revoke"
		message = s.revokedInWords(ctx, record.Subject)
	}
	mark := store.Item{Key: suspect.ID, Value: operatorOf(ctx), TTL: dealtLife, Revision: store.AnyRevision}
	if _, err := s.node.Store.Swap(ctx, dealtTable, mark); err != nil {
		return Done{}, err
	}
	return Done{message}, s.record(ctx, record)
}

func (s *Service) suspect(ctx context.Context, id string) (Suspect, error) {
	lineID, ok := store.ParseLineID(id)
	justAfter := store.LineID{Millisecond: lineID.Millisecond, Sequence: lineID.Sequence + 1}
	lines, err := s.node.Store.Read(ctx, store.SuspectStream, store.Page{From: justAfter, Backward: true, Limit: 1})
	if err != nil {
		return Suspect{}, err
	}
	if !ok || len(lines) == 0 || lines[0].ID != lineID {
		return Suspect{}, decision.Invalid("id", "there is no suspect %.40q", id)
	}
	suspect, _ := suspectOf(lines[0])
	return suspect, nil
}

// Revocation names an account whose device tokens and familiar networks are to be void.
type Revocation struct {
	// Subject is account:NAME.
	Subject string `json:"subject"`
	Reason  string `json:"reason,omitempty"`
}

// Revoke makes strangers of all of an account's clients, in every scene.
func (s *Service) Revoke(ctx context.Context, r Revocation) (Done, error) {
	who, err := s.node.Plan().ParseSubject(r.Subject)
	if err = cmp.Or(err, checkReason(r.Reason)); err != nil {
		return Done{}, err
	}
	if len(who) > 1 || who[0].Name != policy.ByAccount {
		return Done{}, decision.Invalid("subject", "only an account has devices: write account:NAME")
	}
	if err := s.revoke(ctx, who[0].Text); err != nil {
		return Done{}, err
	}
	return Done{s.revokedInWords(ctx, who.String())}, s.record(ctx, audit.Record{Action: "revoke", Subject: who.String(), Reason: r.Reason})
}

func (s *Service) revokedInWords(ctx context.Context, account string) string {
	return sentences("The devices and networks of "+subject.Readable(account)+" are strangers again.",
		"Its password and sessions are the application's to reset.", s.unreached(ctx, false))
}

func (s *Service) revoke(ctx context.Context, account string) error {
	for _, scene := range s.node.Plan().Scenes {
		if err := s.node.Engine.RevokeClients(ctx, scene, account); err != nil {
			return err
		}
	}
	return nil
}
