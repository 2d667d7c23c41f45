package engine

import (
	"context"
	"net/http"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/gateways"
	"github.com/iplock/iplock/policy"
)

// ReportRequest counts a line of an access log: it springs traps, and counts as a login or a response.
// Rules without a ban are left out, since it is too late to refuse. So is what this node has already counted as it happened.
func (e *Engine) ReportRequest(req *decision.Request, status int) error {
	req = e.withCause(req)
	d, err := e.checkLogged(req)
	if err != nil || d.KeepsOut() || status == 0 {
		return err
	}
	scene, outcome := e.Plans.Current().LoggedLogin(req, status)
	if outcome != "" && !e.judgesLogins.Load() {
		_, err = e.ReportLogin(scene, req, outcome)
	} else {
		_, err = e.Observe("", req, status)
	}
	return err
}

func (e *Engine) checkLogged(req *decision.Request) (decision.Decision, error) {
	c, err := e.newCall(req, policy.Requests)
	if err != nil {
		return decision.Decision{}, err
	}
	defer c.release()
	e.Stats.SawRequest.Set()
	c.selectMatchingScenes()
	var rules []*plan.Rule
	for _, rule := range c.plan.AddressRules {
		// A trap that had been asked would have refused, so it cannot count a request twice.
		counts := rule.Trap || len(rule.Ban) > 0 && !e.judgesTraffic.Load()
		if counts && req.Method != http.MethodOptions {
			rules = append(rules, rule)
		}
	}
	err = e.decide(c, rules)
	if !c.decision.KeepsOut() {
		e.noteCarried(c, gateways.Asked)
	}
	return c.decision, err
}

// ReportLogin counts a login that has happened without asking, as a log tells of it.
// It returns what Begin would have said. A failure counts even if that is a refusal:
// otherwise a locked account would shield every address that goes on guessing at it.
func (e *Engine) ReportLogin(sceneName string, req *decision.Request, outcome decision.Outcome) (decision.Decision, error) {
	if _, known := steps[outcome]; !known {
		return decision.Decision{}, errOutcome(outcome)
	}
	if _, err := e.Plans.Current().SceneCounting(sceneName, policy.Failures); err != nil {
		return decision.Decision{}, err
	}
	made := *req
	made.ChallengePassed = true
	made.Happened = true
	d, ticket, err := e.Begin(context.Background(), sceneName, &made)
	if ticket != nil {
		_, err = e.Settle(ticket, outcome)
	} else if err == nil && outcome == decision.Failure {
		err = e.recordFailure(sceneName, &made)
	}
	return d, err
}

// recordFailure counts a refused attempt as a stranger's, in each of the policy's rules.
func (e *Engine) recordFailure(sceneName string, req *decision.Request) error {
	c := e.uncheckedCall(req, policy.Failures)
	defer c.release()
	scene, err := c.selectScene(sceneName)
	if err != nil {
		return err
	}
	t := e.newTicket(c, scene)
	t.ID = newAttemptID()
	t.happened = true
	e.screen(c) // for what the lists exempt; its refusal has come too late
	t.Suspended = c.lists.suspended
	if err := c.addAttemptOps(scene, t); err != nil {
		return err
	}
	_, err = e.Settle(t, decision.Failure)
	return err
}
