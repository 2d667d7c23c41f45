package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/frequent"
	"github.com/iplock/iplock/internal/state/history"
)

// Shadowed is a subject that only shadow mode has let in.
type Shadowed struct {
	Subject string `json:"subject"`
	Scene   string `json:"scene"`
	// Rule is the one that would have refused, or the reason if none would.
	Rule string `json:"rule"`
	// Times is at least how often, within the last 12 to 24 hours.
	Times int64 `json:"times"`
	// LoggedIn means that the history has a success of the subject, so that it is likely a real user.
	LoggedIn bool `json:"logged_in"`
}

// ShadowReport is whom the policy would have refused.
type ShadowReport struct {
	// Subjects has the 100 most frequent. One may be [HiddenAccount].
	Subjects []Shadowed `json:"subjects"`
	// Rules names those that are in shadow mode now, as scene/rule.
	Rules []string `json:"rules"`
}

// Shadow adds up what the nodes report every five seconds.
func (s *Service) Shadow(ctx context.Context) (ShadowReport, error) {
	const shown = 100
	report := ShadowReport{Subjects: []Shadowed{}, Rules: []string{}}
	for _, scene := range s.Scenes(ctx).Scenes {
		for _, rule := range scene.Rules {
			if rule.Shadow {
				report.Rules = append(report.Rules, scene.Name+"/"+rule.Name)
			}
		}
	}
	reports, err := s.reports(ctx)
	var counts []frequent.Count
	for _, r := range reports {
		counts = append(counts, r.Shadowed...)
	}
	for _, count := range frequent.Top(counts, shown) {
		words := strings.SplitN(count.Subject, " ", 3)
		if len(words) < 3 || err != nil {
			continue
		}
		row := Shadowed{Scene: words[0], Rule: words[1], Subject: words[2], Times: count.Times}
		who, unreadable := s.node.Plan().ParseSubject(row.Subject)
		if unreadable == nil {
			attempts, failed := s.attemptsOf(ctx, who)
			err = cmp.Or(err, failed)
			row.LoggedIn = slices.ContainsFunc(attempts, func(a history.Attempt) bool { return a.Outcome == history.Success })
		}
		err = cmp.Or(err, s.hideNames(ctx, []*string{&row.Subject}))
		report.Subjects = append(report.Subjects, row)
	}
	return report, err
}
