package engine

import (
	"context"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// ReportLogin counts a login that has happened without asking, as a log tells of it.
// It returns what Begin would have said. A failure counts even if that is a refusal:
// otherwise a locked account would shield every address that goes on guessing at it.
func (e *Engine) ReportLogin(sceneName string, req *decision.Request, outcome decision.Outcome) (decision.Decision, error) {
	if _, known := settleVerbs[outcome]; !known {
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

// recordFailure counts a refused attempt in each of the policy's rules.
func (e *Engine) recordFailure(sceneName string, req *decision.Request) error {
	c := e.uncheckedCall(req, policy.Failures)
	defer c.release()
	scene, err := c.selectScene(sceneName)
	if err != nil {
		return err
	}
	c.client.guess = e.digest(req.PasswordFingerprint)
	if e.isKnownWrong(c, scene) {
		return nil
	}
	e.screen(c) // for what the lists exempt; its refusal has come too late
	for _, rule := range scene.Rules {
		if err := c.addOp(rule); err != nil {
			return err
		}
	}
	for i := range c.ops {
		c.ops[i].Verb = store.Record
	}
	e.Counters.Apply(c.ops)
	e.announceBans(c)
	e.announceSettled(c, scene, decision.Failure)
	return nil
}

// isKnownWrong reports whether the account has had this wrong password already, and remembers it if not.
func (e *Engine) isKnownWrong(c *call, scene *plan.Scene) bool {
	return c.client.guess != noDigest && e.turnsOutRepeated(c, scene)
}
