package adminapi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/state/audit"
)

// Unban asks to let a subject back in.
type Unban struct {
	// Subject may be a range, which lifts every ban within it.
	Subject string `json:"subject"`
	// Scene, if set, leaves alone other scenes, and the operators' bans that hold everywhere.
	Scene string `json:"scene,omitempty"`
	// Rule, with Scene, lifts only that rule's ban of just this subject, and nothing within it.
	Rule string `json:"rule,omitempty"`
	// OperatorsBan lifts only an operator's ban of just this subject.
	OperatorsBan bool   `json:"operators_ban,omitempty"`
	Reason       string `json:"reason,omitempty"`
}

// Unbanned is the outcome of an [Unban].
type Unbanned struct {
	Subject string `json:"subject"`
	// Lifted is how many bans and full windows were ended.
	Lifted int `json:"lifted"`
	// Refused means that something else still refuses the subject, such as the deny list or the ban of a wider range.
	Refused bool `json:"refused"`
	// Message says what was done, and how the subject stands now.
	Message string `json:"message"`
}

// Lifting is what an [Unban] would end.
type Lifting struct {
	// Causes has the first 100 of Total.
	Causes []Cause `json:"causes"`
	Total  int     `json:"total"`
}

func (s *Service) planUnban(ctx context.Context, u Unban) (*inspect.Lifting, error) {
	who, err := s.node.Plan().ParseSubject(u.Subject)
	if err = cmp.Or(err, checkReason(u.Reason)); err != nil {
		return nil, err
	}
	if u.Rule != "" && (u.Scene == "" || u.OperatorsBan) {
		return nil, decision.Invalid("scene", "a rule needs its scene, and an operator's ban has no rule")
	}
	lifting, err := s.inspect.PlanUnban(ctx, who, inspect.Only{Scene: u.Scene, Rule: u.Rule, OperatorsBan: u.OperatorsBan})
	if err == nil && u.Rule == "" {
		lifting.KeepQuotas()
	}
	return lifting, err
}

// PreviewUnban changes nothing.
func (s *Service) PreviewUnban(ctx context.Context, u Unban) (Lifting, error) {
	const shown = 100
	lifting, err := s.planUnban(ctx, u)
	if err != nil {
		return Lifting{}, err
	}
	preview := Lifting{Causes: []Cause{}, Total: lifting.Ends()}
	for _, e := range lifting.OtherEntries() {
		preview.Causes = append(preview.Causes, causeOfRefusal(e.Subject, Refusal{Entry: new(entryOf(e))}))
	}
	var counts []Count
	refusing := lifting.Refusing()
	for _, state := range refusing[:min(shown, len(refusing))] {
		counts = append(counts, s.countOf(state))
	}
	if err := s.hideCounts(ctx, counts, u.Subject); err != nil {
		return Lifting{}, err
	}
	for _, count := range counts {
		preview.Causes = append(preview.Causes, causeOfCount(count))
	}
	preview.Causes = preview.Causes[:min(shown, len(preview.Causes))]
	return preview, nil
}

// Unban clears the subject's bans, counts and ladder levels. It holds on every node within two seconds.
// A day's or month's count stays, unless it is used up or its rule is named.
func (s *Service) Unban(ctx context.Context, u Unban) (Unbanned, error) {
	done, err := s.lift(ctx, u)
	if err != nil {
		return Unbanned{}, err
	}
	status, err := s.Status(ctx, done.Subject)
	done.Refused = status.Refused
	done.Message = sentences(fmt.Sprintf("Ended %s.", plural.Of(done.Lifted, "refusal")), status.Summary, s.unreached(ctx, false))
	return done, err
}

// lift unbans and records that.
func (s *Service) lift(ctx context.Context, u Unban) (Unbanned, error) {
	lifting, err := s.planUnban(ctx, u)
	var sprays int
	if err == nil {
		sprays, err = s.spraysLiftedBy(ctx, u, lifting)
	}
	if err == nil {
		err = lifting.Apply(ctx)
	}
	if err != nil {
		return Unbanned{}, err
	}
	done := Unbanned{Subject: lifting.Subject.String(), Lifted: lifting.Ends() + sprays}
	record := audit.Record{Action: "unban", Subject: done.Subject, Scene: u.Scene, Rule: u.Rule, Count: done.Lifted, Reason: u.Reason}
	if u.OperatorsBan {
		record.Detail = audit.OperatorsBan
	}
	return done, s.record(ctx, record)
}

// spraysLiftedBy is 1 if the account was last refused for a sprayed password, which is in none of its counts.
func (s *Service) spraysLiftedBy(ctx context.Context, u Unban, lifting *inspect.Lifting) (int, error) {
	if !lifting.FreesPasswords() {
		return 0, nil
	}
	status, err := s.Status(ctx, u.Subject)
	for _, cause := range s.passwordCause(&status) {
		if cause.Lift != nil && s.node.Plan().Rule(cause.Lift.Scene, cause.Lift.Rule).NamesGuess && cmp.Or(u.Scene, cause.Lift.Scene) == cause.Lift.Scene {
			return 1, nil
		}
	}
	return 0, err
}
