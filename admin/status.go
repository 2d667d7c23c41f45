package admin

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/audit"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/entries"
	"github.com/iplock/iplock/internal/reference"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/subject"
)

const recentEvents = 20

// Status is all that is known of a subject.
type Status struct {
	// Subject is as iplock prints it: normalised and percent-encoded.
	Subject string `json:"subject"`
	// Refused means that some scene refuses the subject now.
	Refused bool `json:"refused"`
	// Rules has every rule that counts the subject, and the banned subjects that it covers.
	Rules   []Count `json:"rules"`
	Entries []Entry `json:"entries"`
	// Lists names the policy's lists and networks that hold the address.
	Lists []string `json:"lists"`
	// Class is shared, stuffing, targeted, or empty. Its entry has the evidence.
	Class  string   `json:"class,omitempty"`
	Events []Record `json:"events"`
}

// Count is one rule's state for one subject.
type Count struct {
	Subject string `json:"subject"`
	Scene   string `json:"scene"`
	Rule    string `json:"rule"`
	// State is ok, exempt, challenged, limited or banned.
	State    string   `json:"state"`
	Count    int      `json:"count"`
	InFlight int      `json:"in_flight"`
	Limit    int      `json:"limit"`
	Window   Duration `json:"window"`
	// Level is the step on the ban ladder, from 1.
	Level int `json:"level"`
	// Until is when the refusal ends or, without one, when the count is back at zero.
	Until time.Time `json:"until,omitzero"`
	// Shadow means that the rule refuses nothing.
	Shadow   bool `json:"shadow"`
	SiteWide bool `json:"site_wide"`
}

func (c *Count) refuses() bool { return !c.Shadow && (c.State == "banned" || c.State == "limited") }

func (s *Service) countOf(state engine.State) Count {
	c := Count{
		Subject: state.Subject, Scene: state.Scene, Rule: state.Rule, State: "ok", Count: int(state.Count), InFlight: int(state.InFlight),
		Limit: int(state.Limit), Window: Duration(state.Window), Level: int(state.Level), Shadow: state.Shadow, SiteWide: state.SiteWide,
	}
	left := state.Wait
	switch {
	case state.Exempt:
		c.State, left = "exempt", 0
	case state.Status == store.OK || state.Limit == 0 && state.Status == store.Limited: // a trap that has not sprung
		left = state.Reset
	case state.Challenge:
		c.State = "challenged"
	case state.Status == store.Banned:
		c.State = "banned"
	default:
		c.State = "limited"
	}
	if left > 0 {
		c.Until = s.engine.Now().Add(time.Duration(left) * time.Millisecond).UTC().Truncate(time.Millisecond)
	}
	return c
}

// Status looks up a subject, or the reference that a refused client was shown. It changes nothing.
func (s *Service) Status(ctx context.Context, typed string) (Status, error) {
	ref, isReference := reference.Parse(strings.TrimSpace(typed))
	if isReference {
		typed = ref.Client.String()
	}
	who, err := s.engine.ParseSubject(typed)
	if err != nil {
		return Status{}, err
	}
	states, err := s.engine.Look(ctx, who)
	if err != nil {
		return Status{}, err
	}
	status := Status{Subject: who.String(), Lists: append([]string{}, s.engine.Lists(who)...), Rules: []Count{}, Entries: s.entriesOf(who)}
	if ref.Tag != 0 {
		tagged, err := s.tagged(ctx, ref.Tag, &status)
		if err != nil {
			return Status{}, err
		}
		states = append(states, slices.DeleteFunc(tagged, func(t engine.State) bool { return slices.ContainsFunc(states, t.Same) })...)
	}
	for _, state := range states {
		status.Rules = append(status.Rules, s.countOf(state))
	}
	status.judge(s.engine.Policy().Shadow)
	status.Events, err = s.eventsOf(ctx, who, status.Rules)
	return status, err
}

// tagged finds the bans of the account or attribute in a reference.
func (s *Service) tagged(ctx context.Context, tag uint32, status *Status) (states []engine.State, err error) {
	for _, e := range s.engine.Entries().All() {
		if _, text, _ := strings.Cut(e.Subject, ":"); e.Effect == entries.Ban && e.Name() != "" && reference.TagOf([]byte(text)) == tag {
			status.Entries = append(status.Entries, entryOf(e))
		}
	}
	q := engine.BanQuery{Tag: tag, Limit: defaultPage}
	for more := true; more && err == nil; more = q.From != (store.BanCursor{}) {
		var page []engine.State
		page, q.From, err = s.engine.Bans(ctx, q)
		states = append(states, page...)
	}
	return states, err
}

func (s *Service) entriesOf(who engine.Subject) []Entry {
	found := []Entry{}
	add := func(e *entries.Entry) {
		if len(found) < maxPage {
			found = append(found, entryOf(e))
		}
	}
	for _, part := range who {
		if part.Name != "" {
			s.engine.Entries().Named([]byte(part.String()), add)
			continue
		}
		s.engine.Entries().Covering(part.Range, add)
		s.engine.Entries().Within(part.Range, func(e *entries.Entry) {
			if e.Range() != part.Range {
				add(e)
			}
		})
	}
	return found
}

// judge follows the engine's precedence.
func (status *Status) judge(shadow bool) {
	has, namedBan := map[entries.Effect]bool{}, false
	for _, e := range status.Entries {
		has[entries.Effect(e.Effect)] = true
		_, notAddress := subject.ParseRange(e.Subject)
		namedBan = namedBan || e.Effect == EffectBan && notAddress != nil
	}
	allowed := has[entries.Allow] || slices.Contains(status.Lists, "allow")
	screened := has[entries.Deny] || has[entries.Ban] || has[entries.SiteBan] || slices.Contains(status.Lists, "deny")
	status.Refused = !shadow && (namedBan || screened && !allowed) || slices.ContainsFunc(status.Rules, func(c Count) bool { return c.refuses() })
	for _, class := range []entries.Effect{entries.Shared, entries.Targeted, entries.Stuffing} {
		if has[class] {
			status.Class = string(class)
		}
	}
}

// eventsOf returns the latest records about the subject or what it covers, and the bans that its address started.
func (s *Service) eventsOf(ctx context.Context, who engine.Subject, counts []Count) ([]Record, error) {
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
		found, _, _, err := audit.Read(ctx, s.engine.Store(), q)
		if err != nil {
			return nil, err
		}
		records = append(records, found...)
	}
	slices.SortStableFunc(records, func(a, b audit.Record) int { return b.Time.Compare(a.Time) })
	return recordsOf(records), nil
}
