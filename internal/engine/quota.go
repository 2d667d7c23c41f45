package engine

import (
	"fmt"
	"time"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// quotaMarks are the percentages of a calendar quota that are announced.
var quotaMarks = [...]int64{80, 100}

func (c *call) endWithPeriods() {
	if !c.plan.HasCalendars {
		return
	}
	for i, rule := range c.rules {
		rule.EndWithPeriod(&c.ops[i].Result, c.now)
	}
}

// refund gives a refused request its cost back, in the scenes that charge only what they allow.
func (e *Engine) refund(c *call) {
	if !c.plan.HasRefunds || c.decision.Allowed() {
		return
	}
	refunded := e.Counters.Refund(c.ops)
	if !refunded || c.blamed == none {
		return
	}
	// A rule that this request had filled has room again, so the wait may be shorter.
	c.endWithPeriods()
	var found findings
	c.examine(&found)
	c.decision.RetryAfter = retryAfter(found.wait)
}

func (e *Engine) announceQuotas(c *call) {
	if !c.plan.HasCalendars {
		return
	}
	for i, rule := range c.rules {
		op := &c.ops[i]
		refunded := rule.Refundable && op.Status == store.OK && !c.decision.Allowed()
		if rule.Calendar == nil || rule.Shadow || op.Degraded || refunded {
			continue
		}
		for _, percent := range quotaMarks {
			// A costly request can be refused before the count reaches the limit.
			if 100*op.Count >= percent*op.Limit || op.Status == store.Limited {
				e.announceQuota(c, rule, op, percent)
			}
		}
	}
}

// announceQuota publishes a percentage once for each subject, period and limit, on whichever node meets it first.
func (e *Engine) announceQuota(c *call, rule *plan.Rule, op *store.Op, percent int64) {
	isNewHere := e.noteSeen(op.Key, 1000*op.Limit+percent)
	if !isNewHere {
		return
	}
	end := rule.Calendar.At(c.now).End
	isFirst := e.Counters.UseOnce(fmt.Sprintf("quota:%d:%d:%s", percent, op.Limit, op.Key), end.Sub(c.now)+2*time.Hour)
	if isFirst {
		e.Events.Publish(events.Event{
			Kind: events.Quota, Time: c.now, Scene: rule.Scene.Name, Rule: rule.Name, Subject: rule.SubjectOf(string(op.Key)).String(),
			IP: c.req.IP, Count: int(op.Limit), Percent: int(percent), Until: end,
		})
	}
}
