package adminapi

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/frequent"
	"github.com/iplock/iplock/internal/base/sheet"
	"github.com/iplock/iplock/internal/state/history"
)

const (
	shownAttacks = 50
	shownLogins  = 100
)

// Attack is a time in which a rule with a share found its whole scene under attack, as all nodes saw it.
type Attack struct {
	ID    string    `json:"id"`
	Scene string    `json:"scene"`
	Rule  string    `json:"rule"`
	Start time.Time `json:"start"`
	// End is zero while it runs.
	End time.Time `json:"end,omitzero"`
	// CountedSince is before Start, since the counts include the failures that gave it away.
	CountedSince time.Time `json:"counted_since"`
	Why          string    `json:"why"`

	// The counts are of all the scene's logins in that time, honest ones too.
	Failures   int64 `json:"failures"`
	Refused    int64 `json:"refused"`
	Challenged int64 `json:"challenged"`
	Successes  int64 `json:"successes"`

	Addresses []Tally `json:"addresses"`
	Ranges    []Tally `json:"ranges"`
	// Accounts may be [HiddenAccount].
	Accounts []Tally   `json:"accounts"`
	Suspects []Suspect `json:"suspects"`
	// Logins has the first 100 of the StrangerLogins. [Service.StrangerLogins] has them all.
	Logins         []StrangerLogin `json:"logins"`
	StrangerLogins int64           `json:"stranger_logins"`
}

// Tally is at least how many of a subject's attempts failed or were stopped.
type Tally struct {
	Subject string `json:"subject"`
	Times   int64  `json:"times"`
}

// Attacks is those of the last 30 days, the latest first.
type Attacks struct {
	Attacks []Attack `json:"attacks"`
	// Total is more than are listed once there are over 50.
	Total int `json:"total"`
	// OtherSuspects are those of the latest 1,000 that belong to no listed attack.
	OtherSuspects []Suspect `json:"other_suspects"`
	// MoreSuspects means that there are older ones, which no attack here lists.
	MoreSuspects bool `json:"more_suspects,omitempty"`
	// Watched is false if the policy has no rule with a share, and so finds no attack.
	Watched bool `json:"watched"`
}

// Attacks reads what the nodes have recorded.
func (s *Service) Attacks(ctx context.Context) (Attacks, error) {
	s.node.WriteHistory(ctx)
	recorded, err := history.Attacks(ctx, s.node.Store)
	if err != nil {
		return Attacks{}, err
	}
	page, err := s.Suspects(ctx, SuspectQuery{Limit: maxPage})
	if err != nil {
		return Attacks{}, err
	}
	all := Attacks{Attacks: []Attack{}, Total: len(recorded), OtherSuspects: page.Suspects, MoreSuspects: page.Next != "", Watched: len(s.node.Plan().ShareRules) > 0}
	for _, r := range recorded[:min(shownAttacks, len(recorded))] {
		attack, err := s.attackOf(ctx, r)
		if err != nil {
			return Attacks{}, err
		}
		all.OtherSuspects = slices.DeleteFunc(all.OtherSuspects, func(suspect Suspect) bool {
			during := suspect.Scene == r.Scene && !suspect.At.Before(r.CountedSince) && !suspect.At.After(r.End)
			if during {
				attack.Suspects = append(attack.Suspects, suspect)
			}
			return during
		})
		all.Attacks = append(all.Attacks, attack)
	}
	return all, nil
}

func (s *Service) attackOf(ctx context.Context, r *history.Attack) (Attack, error) {
	var accounts []string
	for _, account := range r.Accounts {
		accounts = append(accounts, account.Subject)
	}
	name, err := s.namer(ctx, accounts)
	asItIs := func(subject string) string { return subject }
	attack := Attack{
		ID: idOf(r), Logins: strangerLoginsOf(r.Logins[:min(shownLogins, len(r.Logins))]), StrangerLogins: int64(len(r.Logins)) + r.UnlistedLogins,
		Scene: r.Scene, Rule: r.Rule, Start: r.Start, CountedSince: r.CountedSince, Why: r.Why, Suspects: []Suspect{},
		Failures: r.Outcomes[history.Failure], Refused: r.Outcomes[history.Refused], Challenged: r.Outcomes[history.Challenged], Successes: r.Outcomes[history.Success],
		Addresses: talliesOf(r.Addresses, asItIs), Ranges: talliesOf(r.Ranges, asItIs), Accounts: talliesOf(r.Accounts, name),
	}
	if !r.End.After(s.node.Now()) {
		attack.End = r.End
	}
	return attack, err
}

func talliesOf(counts []frequent.Count, name func(string) string) []Tally {
	tallies := []Tally{}
	for _, count := range counts {
		tallies = append(tallies, Tally{name(count.Subject), count.Times})
	}
	return tallies
}

// CSV has a row for each count, top subject and suspect of each attack. It is safe to open in a spreadsheet.
func (a Attacks) CSV() string {
	rows := [][]string{strings.Fields("scene start end kind subject count time address why dealt_with_by")}
	stamp := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.UTC().Format(time.RFC3339)
	}
	addSuspects := func(attack Attack, suspects []Suspect) {
		for _, s := range suspects {
			rows = append(rows, []string{s.Scene, stamp(attack.Start), stamp(attack.End), "suspect", accountPrefix + s.Account, "1", stamp(s.At), s.IP, s.Why, s.DealtWithBy})
		}
	}
	for _, attack := range a.Attacks {
		add := func(kind string, tallies ...Tally) {
			for _, t := range tallies {
				rows = append(rows, []string{attack.Scene, stamp(attack.Start), stamp(attack.End), kind, t.Subject, fmt.Sprint(t.Times), "", "", "", ""})
			}
		}
		add("logins", Tally{"failures", attack.Failures}, Tally{"refused", attack.Refused}, Tally{"challenged", attack.Challenged}, Tally{"successes", attack.Successes})
		add("address", attack.Addresses...)
		add("range", attack.Ranges...)
		add("account", attack.Accounts...)
		addSuspects(attack, attack.Suspects)
	}
	addSuspects(Attack{}, a.OtherSuspects)
	var text strings.Builder
	_ = sheet.Write(&text, rows) // into memory
	return text.String()
}
