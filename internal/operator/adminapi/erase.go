package adminapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/operator/backup"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/policy"
)

// Erasure asks to remove what is kept about an account.
type Erasure struct {
	// Subject is account:NAME.
	Subject string `json:"subject"`
	// Reason is kept in the audit trail, without the account.
	Reason string `json:"reason,omitempty"`
}

// Erase removes an account's attempts, counts, bans, entries, networks and audit records. It can be run again after an error.
// A revocation stays until it ends, since the tokens that it voids would otherwise be good again.
func (s *Service) Erase(ctx context.Context, e Erasure) (Done, error) {
	who, err := s.node.Plan().ParseSubject(e.Subject)
	if err = cmp.Or(err, checkReason(e.Reason)); err != nil {
		return Done{}, err
	}
	if len(who) > 1 || who[0].Name != policy.ByAccount {
		return Done{}, decision.Invalid("subject", "only an account can be erased: write account:NAME")
	}
	ctx = context.WithoutCancel(ctx)
	if err := backup.NoteErased(ctx, s.node.Core, who[0].Text); err != nil {
		return Done{}, err
	}
	attempts, err := s.eraseHistory(ctx, who)
	revoked := false
	if err == nil {
		revoked, err = s.eraseState(ctx, who, attempts)
	}
	records := 0
	if err == nil {
		records, err = audit.Erase(ctx, s.node.Store, who.String(), func(r *audit.Record) bool { return concerns(r, who) })
	}
	if err != nil {
		return Done{}, fmt.Errorf("only a part is erased; run it again: %w", err)
	}
	message := fmt.Sprintf("Erased %s, %s, and the counts, bans and networks of %s.", plural.Of(len(attempts), "attempt"), plural.Of(records, "audit record"), subject.Readable(who.String()))
	if revoked {
		message += " The revocation of its device tokens stays until it ends."
	}
	return Done{message}, s.record(ctx, audit.Record{Action: "erase", Count: len(attempts) + records, Reason: e.Reason})
}

func (s *Service) eraseHistory(ctx context.Context, who plan.Subject) ([]history.Attempt, error) {
	s.node.WriteHistory(ctx)
	recorder := s.node.Engine.Recorder
	if tape := recorder.Tape.Load(); tape != nil {
		tape.Erase(who[0].Text)
	}
	if err := recorder.Trials.Erase(ctx, s.node.Store, who.String()); err != nil {
		return nil, err
	}
	if err := recorder.EraseFromAttacks(ctx, s.node.Store, who[0].Text); err != nil {
		return nil, err
	}
	stopped, err := history.Erase(ctx, s.node.Store, who[0].Text, func(key string) bool {
		rule := s.node.Plan().RuleOfKey(key)
		return rule != nil && who.Covers(rule, key)
	})
	if err != nil {
		return nil, err
	}
	checked, err := s.inspect.EraseAccount(ctx, who[0].Text)
	return append(checked, stopped...), err
}

// eraseState finds the keys that combine the account with an address through its attempts.
func (s *Service) eraseState(ctx context.Context, who plan.Subject, attempts []history.Attempt) (revoked bool, err error) {
	subjects := []plan.Subject{who}
	var clients []netip.Prefix
	for _, a := range attempts {
		if client, err := subject.ParseRange(a.Address); err == nil && !slices.Contains(clients, client) {
			clients = append(clients, client)
			subjects = append(subjects, plan.Subject{{Range: client}, who[0]})
		}
	}
	for _, each := range subjects {
		lifting, err := s.inspect.PlanUnban(ctx, each, inspect.Only{})
		if err == nil {
			err = lifting.Apply(ctx)
		}
		if err != nil {
			return false, err
		}
	}
	var own []*entries.Entry
	s.node.Entries.Named([]byte(who.String()), func(e *entries.Entry) { own = append(own, e) })
	for _, e := range own {
		if e.Effect == entries.Revoked {
			revoked = true
		} else {
			err = errors.Join(err, s.node.Entries.Delete(ctx, e.Key()))
		}
	}
	return revoked, err
}
