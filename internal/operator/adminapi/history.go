package adminapi

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/policy"
)

const (
	shownAttempts = 50
	shownRelated  = 20
	accountPrefix = policy.ByAccount + ":"
)

// HiddenAccount stands for a name that is not known to have logged in. It may be a
// password that was typed into the wrong field, so only the role admin is shown it.
const HiddenAccount = "(a name that never logged in)"

// Attempt is one login.
type Attempt struct {
	Time  time.Time `json:"time"`
	Scene string    `json:"scene"`
	// Account is a subject, or [HiddenAccount].
	Account string `json:"account,omitempty"`
	Address string `json:"address"`
	Outcome string `json:"outcome" enum:"success,partial,failure,refused,challenged"`
	// Rule is the one that refused, or the reason if none did.
	Rule string `json:"rule,omitempty"`
	// NewClient marks a login from a device and a network that the account did not know.
	NewClient bool `json:"new_client,omitempty"`
}

// Related is an address from which an account was tried, or an account that an address tried. The counts are of the history.
type Related struct {
	// Subject may be [HiddenAccount].
	Subject string `json:"subject"`
	// Refused means that something refuses that subject now.
	Refused   bool      `json:"refused"`
	Successes int       `json:"successes"`
	Failures  int       `json:"failures"`
	Stopped   int       `json:"stopped" jsonschema:"attempts that were refused or challenged"`
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
	// GotIn is when the first of the successes was.
	GotIn time.Time `json:"got_in,omitzero"`

	causes []Cause
	// real is the subject, even if that is hidden.
	real string
}

// Timeline is all that the history has of an account or a client.
type Timeline struct {
	// Attempts has the latest first. Those that were refused or challenged are a sample.
	Attempts []Attempt `json:"attempts"`
	// Related has those that got in first, and then those with the most guesses. Their Refused is not looked up.
	Related []Related `json:"related"`
	// Since is where the retention ends. AtLeast means that there were more attempts since than a record keeps.
	Since   time.Time `json:"since"`
	AtLeast bool      `json:"at_least,omitempty"`
}

// Timeline returns the history of one account or one client. It is empty for any other subject.
func (s *Service) Timeline(ctx context.Context, typed string) (Timeline, error) {
	who, err := s.node.Plan().ParseSubject(typed)
	if err != nil {
		return Timeline{}, err
	}
	timeline, err := s.timelineOf(ctx, who)
	slices.SortStableFunc(timeline.Related, func(a, b Related) int { return cmp.Or(min(b.Successes, 1)-min(a.Successes, 1), b.Failures-a.Failures) })
	return timeline, err
}

func (s *Service) history() history.Reader {
	return history.Reader{Notes: s.node.Store, Since: s.node.Now().Add(-s.node.Plan().Retention)}
}

// attemptsOf returns none unless the subject is one account or one client.
func (s *Service) attemptsOf(ctx context.Context, who plan.Subject) (attempts []history.Attempt, mayBeCut bool, err error) {
	if len(who) != 1 || s.node.Plan().Retention == 0 {
		return nil, false, nil
	}
	s.node.WriteHistory(ctx)
	var stopped []history.Attempt
	var checked inspect.Checked
	var stoppedErr, checkedErr error
	switch who[0].Name {
	case policy.ByAccount:
		stopped, stoppedErr = s.history().OfAccount(ctx, who[0].Text)
		checked, checkedErr = s.inspect.AttemptsOfAccount(who[0].Text)
	case "":
		address := subject.FormatRange(who[0].Range)
		stopped, stoppedErr = s.history().OfAddress(ctx, address)
		checked, checkedErr = s.inspect.AttemptsOfAddress(address)
	}
	// Within a millisecond, a refusal most often follows the failure that caused it.
	attempts = slices.Concat(stopped, checked.Attempts)
	slices.SortStableFunc(attempts, func(a, b history.Attempt) int { return cmp.Compare(b.At, a.At) })
	return attempts, checked.MayBeCut, cmp.Or(stoppedErr, checkedErr)
}

// namer returns how the caller is shown each of some accounts, which are given as keys have them.
func (s *Service) namer(ctx context.Context, accounts []string) (func(account string) string, error) {
	seesAll := hasRole(ctx, RoleAdmin) || s.node.Plan().Account.Secret
	var loggedIn map[string]bool
	var err error
	if !seesAll {
		loggedIn, err = s.inspect.LoggedIn(slices.Compact(slices.Sorted(slices.Values(accounts))))
	}
	return func(account string) string {
		switch {
		case account == "":
			return ""
		case seesAll || loggedIn[account]:
			return accountPrefix + account
		}
		return HiddenAccount
	}, err
}

// timelineOf lists the related subjects by their last attempt, the latest first.
func (s *Service) timelineOf(ctx context.Context, who plan.Subject) (Timeline, error) {
	attempts, mayBeCut, err := s.attemptsOf(ctx, who)
	if err != nil {
		return Timeline{}, err
	}
	ofAccount := who[0].Name != ""
	name := func(account string) string { return accountPrefix + account } // the caller has typed it
	if !ofAccount {
		var accounts []string
		for _, a := range attempts {
			accounts = append(accounts, a.Account)
		}
		if name, err = s.namer(ctx, accounts); err != nil {
			return Timeline{}, err
		}
	}
	timeline := Timeline{Attempts: []Attempt{}, Related: []Related{}, Since: s.history().Since.UTC(), AtLeast: mayBeCut}
	places := map[string]int{}
	for _, a := range attempts {
		attempt := Attempt{Time: time.UnixMilli(a.At).UTC(), Scene: a.Scene, Account: name(a.Account), Address: a.Address, Outcome: string(a.Outcome), Rule: a.Rule}
		attempt.NewClient = a.ByStranger && gotIn(a.Outcome)
		timeline.Attempts = append(timeline.Attempts, attempt)
		other := Related{Subject: attempt.Account, real: accountPrefix + a.Account, Last: attempt.Time}
		if ofAccount {
			other = Related{Subject: a.Address, real: a.Address, Last: attempt.Time}
		}
		if other.Subject == "" {
			continue
		}
		if _, isListed := places[other.real]; !isListed {
			places[other.real] = len(timeline.Related)
			timeline.Related = append(timeline.Related, other)
		}
		timeline.Related[places[other.real]].count(a.Outcome, attempt.Time)
	}
	return timeline, nil
}

func (s *Service) addHistory(ctx context.Context, who plan.Subject, status *Status) error {
	timeline, err := s.timelineOf(ctx, who)
	if err != nil {
		return err
	}
	status.Attempts = timeline.Attempts[:min(shownAttempts, len(timeline.Attempts))]
	status.RelatedTotal = len(timeline.Related)
	status.Related, err = s.judgeRelated(ctx, timeline.Related)
	return err
}

func gotIn(outcome history.Outcome) bool {
	return outcome == history.Success || outcome == history.Partial
}

// count is given the latest attempt first.
func (r *Related) count(outcome history.Outcome, at time.Time) {
	r.First = at
	switch {
	case gotIn(outcome):
		r.Successes++
		r.GotIn = at
	case outcome == history.Failure:
		r.Failures++
	default:
		r.Stopped++
	}
}

// judgeRelated keeps the latest subjects, and older ones that got in, and looks up what refuses each.
func (s *Service) judgeRelated(ctx context.Context, all []Related) ([]Related, error) {
	kept := []Related{}
	for i, r := range all {
		if i >= shownRelated && (r.Successes == 0 || len(kept) >= 2*shownRelated) {
			continue
		}
		who, err := s.node.Plan().ParseSubject(r.real)
		if err != nil {
			continue // the policy has changed how names are spelled
		}
		if r.causes, err = s.ownCauses(who); err != nil {
			return nil, err
		}
		r.Refused = len(r.causes) > 0
		kept = append(kept, r)
	}
	return kept, ctx.Err()
}
