package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/policy"
)

// A key that keeps refusing one client is noted again this often.
const renoteInterval = 30 * time.Second

// noteAttempt passes a login on to the history.
func (e *Engine) noteAttempt(c *call, seen history.Seen) {
	if e.Recorder == nil {
		return
	}
	seen.At = e.Now()
	seen.Client = c.plan.ClientOf(c.req.IP)
	keep := c.plan.Retention > 0
	if keep {
		seen.Account = strings.TrimPrefix(c.account(), policy.ByAccount+":")
	}
	e.Recorder.Note(seen, keep)
}

func (e *Engine) noteCheckedAttempt(c *call, scene *plan.Scene, t *Ticket, outcome decision.Outcome) {
	e.tape(c, history.Call{Verb: history.LoggedIn, Scene: scene.Name, Outcome: history.Outcome(outcome)})
	e.noteAttempt(c, history.Seen{Scene: scene.Name, Outcome: history.Outcome(outcome), ByStranger: t.Known == attempt.Stranger})
}

func (e *Engine) noteRefusedAttempt(c *call, scene *plan.Scene, d *decision.Decision) {
	switch {
	case c.req.Happened || d.Reason == decision.NoReason: // the second is a caller's mistake
	case d.Verdict == decision.Challenge:
		e.noteAttempt(c, history.Seen{Scene: scene.Name, Outcome: history.Challenged, Rule: d.Rule})
	default:
		e.noteAttempt(c, history.Seen{Scene: scene.Name, Outcome: history.Refused, Rule: cmp.Or(d.Rule, d.Reason.String())})
	}
}

// noteLimit lets support find the value that refused a request, such as a phone, from the client's address.
func (e *Engine) noteLimit(c *call) {
	rule, op := c.rules[c.blamed], &c.ops[c.blamed]
	addressOnly := rule.ByAddress && len(rule.By) == 1
	if e.Recorder == nil || c.plan.Retention == 0 || addressOnly || c.counts == policy.Failures {
		return
	}
	client := c.plan.ClientOf(c.req.IP)
	isNew := e.noteSeen(op.Key, e.Now().Truncate(renoteInterval).Unix()^int64(attempt.NetworkOf(client)<<20))
	if isNew {
		e.Recorder.NoteLimit(client, string(op.Key), max(time.Duration(op.Wait)*time.Millisecond, renoteInterval)+renoteInterval)
	}
}

// noteShadowed counts the client in the trial of each thing that only shadow mode has kept from refusing it.
func (e *Engine) noteShadowed(c *call) {
	if e.Recorder == nil {
		return
	}
	client := subject.FormatRange(c.plan.ClientOf(c.req.IP))
	var noted []history.TrialID
	note := func(id history.TrialID, who string) {
		if !slices.Contains(noted, id) { // a site-wide ban is both an entry and a count
			noted = append(noted, id)
			e.Recorder.Trials.Note(id, who, e.Now())
		}
	}
	for i, rule := range c.rules {
		if !rule.Shadow || !c.isOverLimit(i) {
			continue
		}
		who := client
		mayBeNamed := rule.ByAddress && len(rule.By) == 1 || c.plan.Retention > 0
		if mayBeNamed && !rule.NamesGuess { // a digest may be that of a right password
			who = rule.SubjectOf(string(c.ops[i].Key)).String()
		}
		note(history.TrialID{Scene: rule.Scene.Name, Rule: rule.Name, Edition: rule.Edition}, who)
	}
	for _, refusal := range c.lists.refusals {
		id := history.TrialID{Scene: refusal.Scene, Rule: cmp.Or(refusal.Rule, refusal.Reason.String())}
		if rule := c.plan.Rule(refusal.Scene, refusal.Rule); rule != nil {
			id.Edition = rule.Edition
		}
		note(id, client)
	}
}

// tape keeps a call that was let through, for trying another policy on.
func (e *Engine) tape(c *call, call history.Call) {
	if e.Recorder == nil || c.plan.Retention == 0 {
		return
	}
	if tape := e.Recorder.Tape.Load(); tape != nil {
		call.At = e.Now().UnixMilli()
		call.IP = c.req.IP
		call.Method = c.req.Method
		call.Host = c.req.Host
		call.Path = c.req.Path
		call.Prompted = c.req.Prompted
		call.Embedded = c.req.Embedded
		call.Account = strings.TrimPrefix(c.account(), policy.ByAccount+":")
		tape.Add(call)
	}
}
