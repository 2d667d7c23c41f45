package adminapi

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/policy"
)

// maxRelatedCauses keeps an attack from many addresses from burying the subject's own.
const maxRelatedCauses = 3

// State is the short answer to "can they get in?".
type State string

// The states.
const (
	StateRefused State = "refused"
	// StateDepends means that the subject is not refused, but an address or account that it was just used with is, or some of its requests are.
	StateDepends State = "depends"
	StateClear   State = "clear"
	// StateUnknown means that iplock has no trace of the name, which may be misspelled.
	StateUnknown State = "unknown"
)

// Cause is one thing that refuses, in words for the person who is asked about it.
type Cause struct {
	Subject string `json:"subject"`
	// Text is the rest of a sentence that starts with the subject: "is banned in login by the rule account (5 in 15m)".
	Text string `json:"text"`
	// Until is zero if it does not end by itself.
	Until time.Time `json:"until,omitzero"`
	// Lift ends this cause and no other. It is nil for one that an unban cannot end.
	Lift *Unban `json:"lift,omitempty"`
	// Related means that it is about another subject than the one that was looked up, or refuses only some of its requests.
	Related bool `json:"related,omitempty"`
	// EndsWithAll means that [Service.LetIn] would end it.
	EndsWithAll bool `json:"ends_with_all,omitempty"`

	// isOfOther means that it is about an address or account that the subject was used with.
	isOfOther bool
}

func (c Cause) String() string { return subject.Readable(c.Subject) + " " + c.Text }

func (c Cause) isIn(causes []Cause) bool {
	return slices.ContainsFunc(causes, func(other Cause) bool { return other.Subject == c.Subject && other.Text == c.Text })
}

// isOperatorsRange reports whether the cause is an operator's ban of many clients, which letting one person in must not lift.
func (c Cause) isOperatorsRange(p *plan.Plan) bool {
	banned, err := subject.ParseRange(c.Subject)
	isWide := err == nil && banned.Bits() < p.ClientOf(banned.Addr()).Bits()
	return isWide && c.Lift != nil && c.Lift.OperatorsBan
}

func causeOfCount(c Count) Cause {
	what := "is over the limit"
	where := "in " + c.Scene
	limit := ""
	if c.State == "banned" {
		what = "is banned"
	}
	if c.SiteWide && c.State == "banned" {
		where = entries.Reach(c.Reach).InWords()
	}
	if c.Reached > 0 {
		limit = fmt.Sprintf(" (%d %s)", c.Reached, c.Per)
	}
	text := fmt.Sprintf("%s %s by the rule %s%s", what, where, c.Rule, limit)
	return Cause{Subject: c.Subject, Text: text, Until: c.Until, Lift: &Unban{Subject: c.Subject, Scene: c.Scene, Rule: c.Rule}, Related: c.Reach == string(entries.Embedded)}
}

func causeOfRefusal(who string, r Refusal) Cause {
	e := r.Entry
	switch {
	case r.Reason == iplock.ReasonAllowOnly:
		return Cause{Subject: who, Text: "is outside the networks that the scene " + r.Scene + " admits; elsewhere this does not refuse it"}
	case e == nil:
		return Cause{Subject: who, Text: "is on the policy's deny list; only a change of the policy, or an allow entry, lets it in"}
	}
	cause := Cause{Subject: e.Subject, Until: e.Until}
	switch e.Effect {
	case EffectDeny:
		cause.Text = "was put on the deny list by " + e.Operator
	case EffectBan:
		cause.Text = "was banned " + entries.Reach(e.Reach).InWords() + " by " + e.Operator
		if e.Scene != "" {
			cause.Text = "was banned in " + e.Scene + " by " + e.Operator
		}
		cause.Lift = &Unban{Subject: e.Subject, Scene: e.Scene, OperatorsBan: true}
	default:
		cause.Text = "is banned " + entries.Reach(e.Reach).InWords() + " by the rule " + e.Rule
		cause.Related = e.Reach == string(entries.Embedded)
		cause.Lift = &Unban{Subject: e.Subject, Scene: e.Scene, Rule: e.Rule}
	}
	if e.Reason != "" {
		cause.Text += ": " + e.Reason
	}
	return cause
}

// causesOf lists a site-wide ban once, although it is both an entry and a count.
func causesOf(who string, refusals []Refusal, counts []Count) []Cause {
	causes := []Cause{}
	for _, c := range counts {
		if c.refuses() {
			causes = append(causes, causeOfCount(c))
		}
	}
	for _, r := range refusals {
		cause := causeOfRefusal(who, r)
		isSame := func(other Cause) bool { return cause.Lift != nil && other.Lift != nil && *other.Lift == *cause.Lift }
		if !r.Shadow && !slices.ContainsFunc(causes, isSame) {
			causes = append(causes, cause)
		}
	}
	return causes
}

// ownCauses is what would refuse the subject's logins. It reads only its own keys, and so is quick enough for a list.
func (s *Service) ownCauses(who plan.Subject) ([]Cause, error) {
	states, err := s.inspect.LoginStates(who)
	var counts []Count
	for _, state := range states {
		counts = append(counts, s.countOf(state))
	}
	refusals := slices.DeleteFunc(refusalsOf(s.inspect.Refusals(who, netip.Addr{})), func(r Refusal) bool {
		return r.Reason == iplock.ReasonAllowOnly && s.node.Plan().Scenes[r.Scene].Count != policy.Failures
	})
	return slices.DeleteFunc(causesOf(who.String(), refusals, counts), func(c Cause) bool { return c.Related }), err
}

// sceneChallenges returns the challenges that a whole scene asks for, which show in no subject's counts.
func (s *Service) sceneChallenges() ([]Cause, error) {
	rules, err := s.inspect.ChallengingEveryone()
	var causes []Cause
	for _, rule := range rules {
		text := "asks every stranger for a challenge, under the rule " + rule.Name
		causes = append(causes, Cause{Subject: policy.ByScene + ":" + rule.Scene.Name, Text: text, Related: true})
	}
	return causes, err
}

// explain sums the status up, once all else is in it.
func (s *Service) explain(status *Status, everyone []Cause, isKnown bool) {
	status.Causes = causesOf(status.Subject, status.Refusals, status.Rules)
	status.Causes = append(status.Causes, possibleCauses(status.Rules)...)
	status.Causes = append(status.Causes, everyone...)
	status.Causes = append(status.Causes, relatedCauses(status)...)
	status.Causes = append(status.Causes, s.passwordCause(status)...)
	status.sumUp(s.node.Plan(), cmp.Or(status.exact, subject.Readable(status.Subject)), isKnown)
}

func (status *Status) sumUp(p *plan.Plan, name string, isKnown bool) {
	status.Refused = slices.ContainsFunc(status.Causes, func(c Cause) bool { return !c.Related })
	for i, cause := range status.Causes {
		isOwn := !cause.isOfOther && !cause.isOperatorsRange(p) && !strings.Contains(cause.Subject, HiddenAccount)
		status.Causes[i].EndsWithAll = cause.Lift != nil && isOwn
	}
	switch {
	case status.Refused:
		status.State = StateRefused
		status.Summary = name + " is refused: " + inWords(status.Causes) + "."
	case len(status.Causes) > 0:
		status.State = StateDepends
		status.Summary = name + " is not refused itself, but a login or request may still fail: " + inWords(status.Causes) + "."
	case !isKnown:
		status.State = StateUnknown
		status.Summary = "iplock has no trace of " + name + ": check the spelling."
	default:
		status.State = StateClear
		status.Summary = "Nothing refuses " + name + " now."
	}
}

func inWords(causes []Cause) string {
	const most = 4
	var words []string
	for _, cause := range causes[:min(most, len(causes))] {
		words = append(words, cause.String())
	}
	if len(causes) > most {
		words = append(words, fmt.Sprintf("and %d more", len(causes)-most))
	}
	return strings.Join(words, "; ")
}

// possibleCauses are the counts that refuse some of the subject's requests, or for a moment.
func possibleCauses(counts []Count) (causes []Cause) {
	for _, c := range counts {
		text := ""
		switch {
		case c.Shadow:
		case c.State == "challenged":
			text = fmt.Sprintf("has to pass a challenge in %s, under the rule %s", c.Scene, c.Rule)
		case c.State == "full":
			text = fmt.Sprintf("has all its %d places in %s taken, under the rule %s", c.Limit, c.Scene, c.Rule)
		case c.State == "depends":
			text = fmt.Sprintf("has used %d in %s under the rule %s, which is over the limit unless its %s has a higher one", c.Count, c.Scene, c.Rule, c.LimitBy)
		}
		if text == "" {
			continue
		}
		cause := Cause{Subject: c.Subject, Text: text, Until: c.Until, Related: true}
		if c.State == "challenged" && !strings.HasPrefix(c.Subject, policy.ByScene+":") {
			cause.Lift = &Unban{Subject: c.Subject, Scene: c.Scene, Rule: c.Rule}
		}
		causes = append(causes, cause)
	}
	return causes
}

// relatedCauses are those of the subjects that it was last used with.
func relatedCauses(status *Status) (causes []Cause) {
	subjects := 0
	for _, r := range status.Related {
		if !r.Refused || subjects == maxRelatedCauses {
			continue
		}
		subjects++
		for _, cause := range r.causes {
			if r.Subject == HiddenAccount {
				cause.Subject = HiddenAccount
				cause.Lift = nil
			}
			cause.Related = true
			cause.isOfOther = true
			if !cause.isIn(status.Causes) && !cause.isIn(causes) {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

// passwordCause tells of a last attempt that was refused for its password, which no count of the subject shows.
func (s *Service) passwordCause(status *Status) []Cause {
	if len(status.Attempts) == 0 {
		return nil
	}
	last := status.Attempts[0]
	rule := s.node.Plan().Rule(last.Scene, last.Rule)
	if rule == nil || last.Outcome != "refused" || !rule.Login.Secret {
		return nil
	}
	until := last.Time.Add(time.Duration(rule.Window) * time.Millisecond)
	isLifted := slices.ContainsFunc(status.Events, func(r Record) bool {
		return slices.Contains([]string{"unban", "reset", "trust"}, r.Action) && r.Subject == last.Account && !r.Time.Before(last.Time)
	})
	if isLifted || !until.After(s.node.Now()) {
		return nil
	}
	cause := Cause{Subject: last.Account, Text: "was last refused for repeating one wrong password too often. Any other is checked", Related: true}
	if rule.NamesGuess {
		cause.Text = "was last refused by the rule " + rule.Name + ": that password has failed on many accounts. Any other is checked"
	}
	if last.Account != HiddenAccount {
		cause.Lift = &Unban{Subject: last.Account, Scene: last.Scene, Rule: rule.Name}
	}
	return []Cause{cause}
}
