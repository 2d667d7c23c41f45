package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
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
	Outcome string `json:"outcome" enum:"success,failure,refused,challenged"`
	// Rule is the one that refused, or the reason if none did.
	Rule string `json:"rule,omitempty"`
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
	Last      time.Time `json:"last"`

	causes []Cause
	// real is the subject, even if that is hidden.
	real string
}

func (s *Service) history() history.Reader {
	return history.Reader{Notes: s.node.Store, Since: s.node.Now().Add(-s.node.Plan().Retention)}
}

// attemptsOf returns none unless the subject is one account or one client.
func (s *Service) attemptsOf(ctx context.Context, who plan.Subject) ([]history.Attempt, error) {
	if len(who) != 1 || s.node.Plan().Retention == 0 {
		return nil, nil
	}
	s.node.WriteHistory(ctx)
	var stopped, checked []history.Attempt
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
	attempts := slices.Concat(stopped, checked)
	slices.SortStableFunc(attempts, func(a, b history.Attempt) int { return cmp.Compare(b.At, a.At) })
	return attempts, cmp.Or(stoppedErr, checkedErr)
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

func (s *Service) addHistory(ctx context.Context, who plan.Subject, status *Status) error {
	attempts, err := s.attemptsOf(ctx, who)
	if err != nil {
		return err
	}
	ofAccount := who[0].Name != ""
	name := func(account string) string { return accountPrefix + account } // the caller has typed it
	if !ofAccount {
		var accounts []string
		for _, a := range attempts {
			accounts = append(accounts, a.Account)
		}
		if name, err = s.namer(ctx, accounts); err != nil {
			return err
		}
	}
	bySubject := map[string]*Related{}
	for i, a := range attempts {
		at := time.UnixMilli(a.At).UTC()
		if i < shownAttempts {
			status.Attempts = append(status.Attempts, Attempt{at, a.Scene, name(a.Account), a.Address, string(a.Outcome), a.Rule})
		}
		other := Related{Subject: name(a.Account), real: accountPrefix + a.Account, Last: at}
		if ofAccount {
			other = Related{Subject: a.Address, real: a.Address, Last: at}
		}
		if bySubject[other.real] == nil && other.Subject != "" {
			bySubject[other.real] = &other
		}
		bySubject[other.real].count(a.Outcome)
	}
	status.Related, err = s.judgeRelated(ctx, slices.Collect(maps.Values(bySubject)))
	return err
}

func (r *Related) count(outcome history.Outcome) {
	switch {
	case r == nil:
	case outcome == history.Success || outcome == history.Partial:
		r.Successes++
	case outcome == history.Failure:
		r.Failures++
	default:
		r.Stopped++
	}
}

// judgeRelated keeps the latest, and besides those the latest that got in.
func (s *Service) judgeRelated(ctx context.Context, all []*Related) ([]Related, error) {
	slices.SortFunc(all, func(a, b *Related) int { return b.Last.Compare(a.Last) })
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
		kept = append(kept, *r)
	}
	return kept, ctx.Err()
}
