package adminapi

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
)

// Person is someone who cannot log in, as [Service.Search] takes him.
type Person struct {
	// Subject is his account, his address or his reference.
	Subject string `json:"subject"`
	// With is optional: his account if Subject is not, and otherwise his address or reference.
	With   string `json:"with,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Why returns the status of the person's subject, with every cause that refuses him.
func (s *Service) Why(ctx context.Context, p Person) (Status, error) {
	status, err := s.Search(ctx, p.Subject)
	if err != nil || p.With == "" {
		return status, err
	}
	other, err := s.Search(ctx, p.With)
	if err != nil {
		return Status{}, err
	}
	both, err := s.node.Plan().ParseSubject(status.Subject + string(subject.Separator) + other.Subject)
	client, hasClient := both.Part("")
	account, hasAccount := both.Part(policy.ByAccount)
	if err != nil || !hasClient || !hasAccount {
		return Status{}, decision.Invalid("with", "give one account, and one address or reference")
	}
	ofBoth, err := s.ownCauses(plan.Subject{client, account})
	if err != nil {
		return Status{}, err
	}
	all := slices.Concat(status.Causes, other.Causes, ofBoth)
	status.Causes = []Cause{}
	for _, cause := range all {
		isOfAnother := cause.isOfOther || isAboutAnother(cause, account, client)
		if !isOfAnother && !cause.isIn(status.Causes) {
			status.Causes = append(status.Causes, cause)
		}
	}
	s.spareFamiliar(status.Causes, client, slices.Concat(status.Familiar, other.Familiar), slices.Concat(status.Rules, other.Rules))
	isKnown := status.State != StateUnknown && other.State != StateUnknown
	name := subject.Readable(account.String())
	if isKnown || len(status.Causes) > 0 {
		name += " at " + client.String()
	}
	status.sumUp(s.node.Plan(), name, isKnown)
	return status, nil
}

// isAboutAnother reports whether a cause names another account or address beside one of the person's.
func isAboutAnother(cause Cause, account, client plan.Part) bool {
	for part := range strings.SplitSeq(cause.Subject, string(subject.Separator)) {
		ranged, err := subject.ParseRange(part)
		isOtherAccount := strings.HasPrefix(part, accountPrefix) && part != account.String() || part == HiddenAccount
		if isOtherAccount || err == nil && !ranged.Overlaps(client.Range) {
			return true
		}
	}
	return false
}

// spareFamiliar sets aside the causes that hold only strangers, if the account knows the client's network.
func (s *Service) spareFamiliar(causes []Cause, client plan.Part, networks []FamiliarNetwork, counts []Count) {
	for i, cause := range causes {
		if cause.Lift == nil || cause.Related {
			continue
		}
		rule := s.node.Plan().Rule(cause.Lift.Scene, cause.Lift.Rule)
		if rule == nil || rule.SiteWide || rule.Login.Judges.Has(attempt.Network) {
			continue
		}
		isFamiliar := slices.ContainsFunc(networks, func(n FamiliarNetwork) bool { return n.Scene == rule.Scene.Name && n.Network == client.String() })
		isSpent := slices.ContainsFunc(counts, func(c Count) bool { return c.Scene == rule.Scene.Name && c.State == "spent" })
		if isFamiliar && !isSpent {
			causes[i].Related = true
			causes[i].Text += ", which holds only strangers: the account knows this network"
		}
	}
}

// LetIn ends each of the person's own causes that an unban can, and says whether he is still refused.
func (s *Service) LetIn(ctx context.Context, p Person) (Unbanned, error) {
	status, err := s.Why(ctx, p)
	if err = cmp.Or(err, checkReason(p.Reason)); err != nil {
		return Unbanned{}, err
	}
	done := Unbanned{Subject: status.Subject}
	for _, cause := range status.Causes {
		if !cause.EndsWithAll {
			continue
		}
		lift := *cause.Lift
		lift.Reason = p.Reason
		ended, err := s.lift(ctx, lift)
		if err != nil {
			return Unbanned{}, err
		}
		done.Lifted += ended.Lifted
	}
	status, err = s.Why(ctx, p)
	done.Refused = status.Refused
	done.Message = sentences("Ended "+plural.Of(done.Lifted, "refusal")+".", status.Summary, s.unreached(ctx, false))
	return done, err
}
