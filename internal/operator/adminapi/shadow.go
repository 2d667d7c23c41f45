package adminapi

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/policy"
)

// Shadowed is a subject that only shadow mode has let in.
type Shadowed struct {
	Subject string `json:"subject"`
	Scene   string `json:"scene"`
	// Rule is the one that would have refused, or the reason if none would.
	Rule string `json:"rule"`
	// Times is at least how often.
	Times int64 `json:"times"`
	// LoggedIn means that the history has a success of the subject, so that it is likely a real user.
	LoggedIn bool `json:"logged_in"`
}

// Trial is all that a rule in shadow mode would have refused, since it last changed.
type Trial struct {
	Scene string `json:"scene"`
	// Rule is the reason, if a list would have refused.
	Rule string `json:"rule"`
	// Since is when the first of the Times was.
	Since time.Time `json:"since,omitzero"`
	Times int64     `json:"times"`
	// Subjects is how many subjects it would have refused, and Honest how many of them have logged in. With IsSample there were more, and these are a fair sample.
	Subjects int  `json:"subjects"`
	Honest   int  `json:"honest"`
	IsSample bool `json:"is_sample,omitempty"`
}

// ShadowReport is whom the policy would have refused.
type ShadowReport struct {
	Trials []Trial `json:"trials"`
	// Subjects has up to 1,000, the most frequent first. One may be [HiddenAccount].
	Subjects []Shadowed `json:"subjects"`
	// Rules names those that are in shadow mode now, as scene/rule.
	Rules []string `json:"rules"`
}

// Shadow adds up what the nodes save every five seconds.
func (s *Service) Shadow(ctx context.Context) (ShadowReport, error) {
	report := ShadowReport{Trials: []Trial{}, Subjects: []Shadowed{}, Rules: []string{}}
	trials, err := s.readTrials(ctx)
	if err != nil {
		return report, err
	}
	for _, id := range s.runningTrials(trials) {
		trial, err := s.describeTrial(id, trials[id])
		if err != nil {
			return report, err
		}
		report.Trials = append(report.Trials, trial)
		report.Subjects = append(report.Subjects, shadowedIn(trials[id])...)
		if id.Edition != 0 {
			report.Rules = append(report.Rules, id.Scene+"/"+id.Rule)
		}
	}
	slices.SortFunc(report.Subjects, func(a, b Shadowed) int {
		return cmp.Or(cmp.Compare(b.Times, a.Times), cmp.Compare(a.Subject, b.Subject))
	})
	report.Subjects = report.Subjects[:min(maxPage, len(report.Subjects))]
	return report, s.judgeShadowed(ctx, report.Subjects)
}

func (s *Service) readTrials(ctx context.Context) (map[history.TrialID]*history.Trial, error) {
	s.node.SaveTrials(ctx)
	return history.ReadTrials(ctx, s.node.Store)
}

func trialOf(rule *plan.Rule) history.TrialID {
	return history.TrialID{Scene: rule.Scene.Name, Rule: rule.Name, Edition: rule.Edition}
}

// runningTrials are those of the rules in shadow mode, and those of the lists while their scene or the whole policy is in it.
func (s *Service) runningTrials(saved map[history.TrialID]*history.Trial) (ids []history.TrialID) {
	p := s.node.Plan()
	for _, scene := range p.Scenes {
		for _, rule := range scene.EveryRule() {
			isOwn := !slices.Contains(scene.Rules, rule)
			if rule.Shadow && (!isOwn || saved[trialOf(rule)] != nil) {
				ids = append(ids, trialOf(rule))
			}
		}
	}
	for id := range saved {
		isShadowed := p.Source.Shadow || p.Scenes[id.Scene] != nil && p.Scenes[id.Scene].Shadow
		if id.Edition == 0 && isShadowed && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b history.TrialID) int {
		return cmp.Or(cmp.Compare(a.Scene, b.Scene), cmp.Compare(a.Rule, b.Rule))
	})
	return ids
}

// describeTrial takes nil for a rule that would have refused nobody.
func (s *Service) describeTrial(id history.TrialID, saved *history.Trial) (Trial, error) {
	trial := Trial{Scene: id.Scene, Rule: id.Rule}
	if saved == nil {
		return trial, nil
	}
	honest, err := s.looksHonest(slices.Collect(maps.Keys(saved.Sample)))
	trial.Since = saved.Since
	trial.Times = saved.Times
	trial.Subjects = len(saved.Sample)
	trial.Honest = len(honest)
	trial.IsSample = saved.IsSample
	return trial, err
}

func shadowedIn(trial *history.Trial) (rows []Shadowed) {
	if trial == nil {
		return nil
	}
	times := maps.Clone(trial.Sample)
	for _, count := range trial.Frequent {
		times[count.Subject] = max(times[count.Subject], count.Times)
	}
	for who, n := range times {
		rows = append(rows, Shadowed{Subject: who, Scene: trial.Scene, Rule: trial.Rule, Times: n})
	}
	return rows
}

func (s *Service) judgeShadowed(ctx context.Context, rows []Shadowed) error {
	var subjects []string
	var names []*string
	for i := range rows {
		subjects = append(subjects, rows[i].Subject)
		names = append(names, &rows[i].Subject)
	}
	honest, err := s.looksHonest(subjects)
	for i := range rows {
		rows[i].LoggedIn = honest[rows[i].Subject]
	}
	return cmp.Or(err, s.hideNames(ctx, names))
}

// looksHonest returns those of the subjects whose address, or else whose account, has logged in.
func (s *Service) looksHonest(subjects []string) (map[string]bool, error) {
	var accounts, addresses []string
	deciding := map[string]plan.Part{}
	for _, text := range subjects {
		who, err := s.node.Plan().ParseSubject(text)
		if err != nil { // the policy no longer counts by it
			continue
		}
		if address, found := who.Part(""); found {
			deciding[text] = address
			addresses = append(addresses, address.String())
		} else if account, found := who.Part(policy.ByAccount); found {
			deciding[text] = account
			accounts = append(accounts, account.Text)
		}
	}
	ofAccount, err := s.inspect.LoggedIn(accounts)
	if err != nil {
		return nil, err
	}
	fromAddress, err := s.inspect.LoggedInFrom(addresses)
	honest := map[string]bool{}
	for text, part := range deciding {
		if ofAccount[part.Text] || fromAddress[part.String()] {
			honest[text] = true
		}
	}
	return honest, err
}
