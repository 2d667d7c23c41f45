package adminapi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/base/reference"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

const recentEvents = 20

// Status is all that is known of a subject.
type Status struct {
	// Subject is as iplock prints it: normalised and percent-encoded.
	Subject string `json:"subject"`
	// Refused means that some scene refuses the subject now.
	Refused bool  `json:"refused"`
	State   State `json:"state" enum:"refused,depends,clear,unknown"`
	// Summary says in a sentence how the subject stands, and Causes is what refuses it or its logins.
	Summary string  `json:"summary"`
	Causes  []Cause `json:"causes"`
	// Refusals is what refuses the subject before any rule is asked, the deciding one first.
	Refusals []Refusal `json:"refusals"`
	// Rules has every rule that counts the subject, and the banned subjects that it covers.
	Rules   []Count `json:"rules"`
	Entries []Entry `json:"entries"`
	// Familiar has an account's familiar networks, where the rules by account and address do not refuse it.
	Familiar []FamiliarNetwork `json:"familiar"`
	// Lists names the policy's lists and networks that hold the address.
	Lists []string `json:"lists"`
	// ASN, Owner and Country are an address's, as far as the policy's geo files have it.
	ASN     string `json:"asn,omitempty"`
	Owner   string `json:"owner,omitempty"`
	Country string `json:"country,omitempty"`
	// Class is shared, stuffing, targeted, gateway, or empty. Its entry has the evidence.
	Class  string   `json:"class,omitempty"`
	Events []Record `json:"events"`
	// Related has an account's recent addresses or an address's accounts, and Attempts its logins, the latest first.
	Related  []Related `json:"related"`
	Attempts []Attempt `json:"attempts"`
	// RelatedTotal is how many related subjects [Service.Timeline] has.
	RelatedTotal int `json:"related_total"`
	// HistoryOff means that the policy keeps no history, so Related and Attempts are empty.
	HistoryOff bool `json:"history_off,omitempty"`
	// Suggestions, from [Service.Search], are banned subjects that are spelled nearly alike.
	Suggestions []string `json:"suggestions,omitempty"`

	// exact is the address that was typed, where Subject is its whole IPv6 client.
	exact string
}

// Refusal is a list or a ban that refuses a subject.
type Refusal struct {
	// Reason is denylist, banned or allow_only.
	Reason iplock.Reason `json:"reason" enum:"denylist,banned,allow_only"`
	// Scene is the one that admits only other networks, or whose rule made a site-wide ban.
	Scene string `json:"scene,omitempty"`
	// Entry is nil if the refusal comes from the policy.
	Entry *Entry `json:"entry,omitempty"`
	// Shadow means that shadow mode sets the refusal aside.
	Shadow bool `json:"shadow"`
}

// Count is one rule's state for one subject.
type Count struct {
	Subject string `json:"subject"`
	Scene   string `json:"scene"`
	Rule    string `json:"rule"`
	// State is ok, exempt, flagged, challenged, limited or banned; spent, for a known client's own budget; full, while every place is taken;
	// or depends, if it is over the limit for some values of LimitBy.
	State    string   `json:"state" enum:"ok,exempt,flagged,challenged,limited,banned,spent,full,depends"`
	Count    int      `json:"count"`
	InFlight int      `json:"in_flight"`
	Limit    int      `json:"limit"`
	Window   Duration `json:"window,omitzero"`
	// Calendar is day or month for a rule that has one in place of a window.
	Calendar policy.Calendar `json:"calendar,omitempty"`
	// LimitBy names a value, such as a plan, that only a request has. Limit is then the highest that it can give.
	LimitBy string `json:"limit_by,omitempty"`
	// Per is the window in words: "in 15m", "a month" or "at once".
	Per string `json:"per"`
	// Reached is the limit at which it was refused, which may be lower than a limit raised since.
	Reached int `json:"reached,omitempty"`
	// Level is the step on the ban ladder, from 1.
	Level int `json:"level"`
	// Until is when the refusal ends or, without one, when the count is back at zero.
	Until time.Time `json:"until,omitzero"`
	// Shadow means that the rule refuses nothing.
	Shadow   bool `json:"shadow"`
	SiteWide bool `json:"site_wide"`
	// Reach narrows its site-wide bans, as in [Ban].
	Reach string `json:"reach,omitempty"`
}

func (c *Count) refuses() bool { return !c.Shadow && (c.State == "banned" || c.State == "limited") }

func (s *Service) countOf(state inspect.State) Count {
	c := Count{
		Subject: state.Subject, Scene: state.Rule.Scene.Name, Rule: state.Rule.Name, State: "ok", Count: int(state.Count), InFlight: int(state.InFlight),
		Limit: int(state.Limit), Window: windowOf(state.Rule), Per: perOf(state.Rule), LimitBy: state.DependsOn,
		Level: int(state.Level), Shadow: state.Shadow(), SiteWide: state.Rule.SiteWide, Reach: string(state.Rule.Reach),
	}
	if state.Rule.Calendar != nil {
		c.Calendar = state.Rule.Calendar.Unit
	}
	if state.Rule.Scene.Count == policy.Concurrent {
		c.Count = c.InFlight
		c.InFlight = 0
	}
	left := state.Wait
	switch {
	case state.Exempt:
		c.State = "exempt"
		left = 0
	case state.Rule.Scene.Count == policy.Concurrent && c.Count >= c.Limit:
		c.State = "full"
	case state.Status == store.OK && c.LimitBy != "" && c.Count >= int(state.Lowest):
		c.State = "depends"
		left = state.Reset
	case state.Status == store.OK || state.Limit == 0 && state.Status == store.Limited: // a trap that has not sprung
		left = state.Reset
	case state.Rule.Flag:
		c.State = "flagged"
	case state.Rule.Login.Own:
		c.State = "spent"
	case state.Rule.Challenge:
		c.State = "challenged"
	case state.Status == store.Banned:
		c.State = "banned"
	default:
		c.State = "limited"
	}
	if c.State == "banned" || c.State == "limited" {
		c.Reached = c.Limit
	}
	if left > 0 {
		c.Until = s.node.Now().Add(time.Duration(left) * time.Millisecond).UTC().Truncate(time.Millisecond)
	}
	return c
}

// Status looks up a subject, or the reference that a refused client was shown. It changes nothing.
func (s *Service) Status(ctx context.Context, typed string) (Status, error) {
	ref, isReference := reference.Parse(strings.TrimSpace(typed))
	exact, _ := subject.ParseAddr(strings.TrimSpace(typed)) // a reference names a whole client
	if isReference {
		typed = ref.Client.String()
	}
	who, err := s.node.Plan().ParseSubject(typed)
	if err != nil {
		return Status{}, err
	}
	status := Status{
		Subject: who.String(), Lists: append([]string{}, s.inspect.Lists(who)...), Rules: []Count{}, Entries: s.entriesOf(who),
		Refusals: refusalsOf(s.inspect.Refusals(who, exact)), Attempts: []Attempt{}, HistoryOff: s.node.Plan().Retention == 0,
	}
	status.Class = classOf(status.Entries)
	place := s.node.Plan().PlaceOf(who.Addr())
	status.ASN = place.ASN
	status.Owner = place.Owner
	status.Country = place.Country
	states, err := s.inspect.States(ctx, who)
	if err == nil {
		err = s.addHistory(ctx, who, &status)
	}
	if err == nil && isReference {
		var more []inspect.State
		more, err = s.referred(ctx, ref, &status)
		states = append(states, more...)
	}
	if err == nil {
		status.Familiar, err = s.familiarNetworks(ctx, who)
	}
	if err != nil {
		return Status{}, err
	}
	for i, state := range states {
		if !slices.ContainsFunc(states[:i], func(other inspect.State) bool { return other.Key == state.Key }) {
			status.Rules = append(status.Rules, s.countOf(state))
		}
	}
	everyone, err := s.sceneChallenges()
	if err != nil {
		return Status{}, err
	}
	status.Events, err = s.eventsOf(ctx, who, status.Rules)
	status.noteReached()
	if err == nil && !isReference { // whoever has a reference is shown its account
		err = errors.Join(s.hideCounts(ctx, status.Rules, status.Subject), s.hideRecords(ctx, status.Events, status.Subject))
	}
	if exact.Is6() { // a list may hold this address, and not the rest of its client
		status.exact = exact.String()
	}
	s.explain(&status, everyone, who.Addr().IsValid() || status.hasTrace())
	return status, err
}

// noteReached takes the limit at which each ban began from its record.
func (status *Status) noteReached() {
	for i, c := range status.Rules {
		began := slices.IndexFunc(status.Events, func(r Record) bool {
			return r.Action == "ban" && r.Subject == c.Subject && r.Scene == c.Scene && r.Rule == c.Rule
		})
		if began >= 0 && c.State == "banned" {
			status.Rules[i].Reached = status.Events[began].Count
		}
	}
}

func (status *Status) hasTrace() bool {
	isCounted := slices.ContainsFunc(status.Rules, func(c Count) bool { return c.Count+c.InFlight+c.Level > 0 })
	return isCounted || len(status.Entries)+len(status.Familiar)+len(status.Events)+len(status.Attempts) > 0
}

// referred finds what may have refused a reference's client, beside the rules of its address.
func (s *Service) referred(ctx context.Context, ref reference.Reference, status *Status) (states []inspect.State, err error) {
	keys, err := s.history().LimitsMet(ctx, status.Subject)
	if err == nil {
		states, err = s.inspect.StatesOfKeys(keys)
	}
	states = slices.DeleteFunc(states, func(state inspect.State) bool { return state.Status == store.OK && state.Count < state.Lowest })
	if err != nil || ref.Tag == 0 {
		return states, err
	}
	for i, related := range status.Related {
		account := strings.TrimPrefix(related.real, accountPrefix)
		if reference.TagOf([]byte(account)) != ref.Tag {
			status.Related[i].causes = nil // the reference names another account
			continue
		}
		status.Related[i].Subject = related.real // the caller has its reference
		own, err := s.inspect.LoginStates(plan.Subject{{Name: policy.ByAccount, Text: account}})
		if err != nil {
			return nil, err
		}
		states = append(states, own...)
	}
	banned, err := s.tagged(ctx, ref.Tag, status)
	return append(states, banned...), err
}

// tagged finds the bans of the account or attribute in a reference.
func (s *Service) tagged(ctx context.Context, tag uint32, status *Status) (states []inspect.State, err error) {
	for _, e := range s.node.Entries.All() {
		name, text, _ := strings.Cut(e.Subject, ":")
		if e.Effect == entries.Ban && e.Name() != "" && reference.TagOf([]byte(text)) == tag {
			status.Entries = append(status.Entries, entryOf(e))
			status.Refusals = append(status.Refusals, refusalsOf(s.node.Engine.Explain(plan.Subject{{Name: name, Text: text}}))...)
		}
	}
	q := inspect.BanQuery{Tag: tag, Limit: defaultPage}
	for more := true; more && err == nil; more = q.From != (store.BanCursor{}) {
		var page []inspect.State
		page, q.From, err = s.inspect.Bans(ctx, q)
		states = append(states, page...)
	}
	return states, err
}

func (s *Service) entriesOf(who plan.Subject) []Entry {
	found := []Entry{}
	add := func(e *entries.Entry) {
		if len(found) < maxPage {
			found = append(found, entryOf(e))
		}
	}
	for _, part := range who {
		if part.Name != "" {
			s.node.Entries.Named([]byte(part.String()), add)
			continue
		}
		s.node.Entries.Covering(part.Range, add)
		s.node.Entries.Within(part.Range, func(e *entries.Entry) {
			if e.Range() != part.Range {
				add(e)
			}
		})
	}
	return found
}

func refusalsOf(explained []engine.Refusal) []Refusal {
	refusals := make([]Refusal, len(explained))
	for i, r := range explained {
		refusals[i] = Refusal{Reason: iplock.Reason(r.Reason.String()), Scene: r.Scene, Shadow: r.Shadow}
		if r.Entry != nil {
			refusals[i].Entry = new(entryOf(r.Entry))
		}
	}
	return refusals
}

// classOf names the address's class. An attack outranks being shared.
func classOf(found []Entry) string {
	for _, class := range []entries.Effect{entries.Stuffing, entries.Targeted, entries.Shared, entries.Gateway} {
		if slices.ContainsFunc(found, func(e Entry) bool { return e.Effect == Effect(class) }) {
			return string(class)
		}
	}
	return ""
}

// eventsOf returns the latest records about the subject or what it covers, and the bans that its address started.
func (s *Service) eventsOf(ctx context.Context, who plan.Subject, counts []Count) ([]Record, error) {
	q := audit.Query{Backward: true, Limit: recentEvents, Containing: []string{who.Fragment()}, Keep: func(r *audit.Record) bool {
		return concerns(r, who) || slices.ContainsFunc(counts, func(c Count) bool { return c.Subject == r.Subject })
	}}
	for _, c := range counts {
		if !slices.Contains(q.Containing, c.Subject) && c.refuses() {
			q.Containing = append(q.Containing, c.Subject)
		}
	}
	var records []audit.Record
	// Apart, so that a flood of bans cannot hide what operators did.
	for _, q.Only = range []store.Stream{store.OperatorStream, store.BanStream} {
		found, _, _, err := audit.Read(ctx, s.node.Store, q)
		if err != nil {
			return nil, err
		}
		records = append(records, found...)
	}
	slices.SortStableFunc(records, func(a, b audit.Record) int { return b.Time.Compare(a.Time) })
	return recordsOf(records), nil
}
