package engine

import (
	"cmp"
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

// noteShadowed counts whom shadow mode has let in.
func (e *Engine) noteShadowed(c *call) {
	d := &c.decision
	who := subject.FormatRange(c.plan.ClientOf(c.req.IP))
	if c.blamed != none && !c.rules[c.blamed].NamesGuess { // a digest may be that of a right password
		who = c.rules[c.blamed].SubjectOf(string(c.ops[c.blamed].Key)).String()
	}
	e.Stats.Activity.Shadowed(d.Scene + " " + cmp.Or(d.Rule, d.Reason.String()) + " " + who)
}
