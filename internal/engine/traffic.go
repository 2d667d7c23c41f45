package engine

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/gateways"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// CheckTraffic counts an HTTP request in every requests scene that matches, and
// holds it to the bans that the responses scenes have made.
func (e *Engine) CheckTraffic(req *decision.Request) (decision.Decision, error) {
	c, err := e.newCall(req, policy.Requests)
	if err != nil {
		return decision.Decision{}, err
	}
	defer c.release()
	e.judgesTraffic.Set()
	if !req.AwaitsLog && !req.LoginsAsk {
		e.judgesLogins.Set()
	}
	e.Stats.SawRequest.Set()
	if err := e.checkNamedValues(c); err != nil {
		return decision.Decision{}, err
	}
	c.selectMatchingScenes()
	err = e.decide(c, c.plan.TrafficRules)
	if c.decision.Allowed() { // or a banned scanner could invent clients for free
		e.noteCarried(c, gateways.Asked)
		e.keepCause(c)
		e.tape(c, history.Call{Verb: history.CheckedTraffic})
	}
	return e.finish(c, err)
}

// CheckAddress counts an HTTP request whose values are not valid, in the rules that need only its address.
func (e *Engine) CheckAddress(req *decision.Request) (d decision.Decision, refused bool) {
	c, err := e.newCall(req, policy.Requests)
	if err != nil {
		return d, false
	}
	defer c.release()
	c.selectMatchingScenes()
	if err := e.decide(c, c.plan.AddressRules); err != nil || c.decision.Allowed() {
		return d, false
	}
	d, _ = e.finish(c, nil)
	return d, true
}

// checkNamedValues keeps HTTP traffic from hiding a banned value behind a second one.
func (e *Engine) checkNamedValues(c *call) error {
	for _, name := range e.Entries.Names() {
		field := c.plan.Fields[name]
		if field == nil || field.Field != "" || c.plan.Source.Shadow { // most bodies have no such field, and need not be readable
			continue
		}
		if _, err := c.typed(field); err != nil {
			return err
		}
	}
	return nil
}

// CheckPreflight is CheckTraffic for a browser's CORS preflight. It is free, or each call would cost
// twice. A banned client's goes through too, or its browser would hide the refusal that follows.
// Past a generous limit of its own, it is a request like any other.
func (e *Engine) CheckPreflight(req *decision.Request) (decision.Decision, error) {
	c, err := e.newCall(req, policy.Requests)
	if err != nil {
		return decision.Decision{}, err
	}
	defer c.release()
	c.selectMatchingScenes()
	err = e.decide(c, nil)
	d := c.decision
	bannedForNow := d.Reason == decision.Banned && d.RetryAfter > 0
	switch {
	case !d.Allowed() && !bannedForNow:
		return e.finish(c, err)
	case e.admitPreflight(c, bannedForNow):
		return decision.Decision{Verdict: decision.Allow}, nil
	}
	return e.CheckTraffic(req)
}

// Preflights in a minute are free up to these limits, on each node.
const (
	freePreflights       = 1200
	freeBannedPreflights = 30
)

var preflightRule = store.Rule{Form: store.Fixed, Window: time.Minute.Milliseconds()}

func (e *Engine) admitPreflight(c *call, banned bool) bool {
	key := subject.AppendClient(nil, c.req.IP, c.plan.IPv6Bits)
	limit := int64(freePreflights)
	if banned {
		key = append(key, " banned"...)
		limit = freeBannedPreflights
	}
	ops := []store.Op{{Rule: &preflightRule, Key: key, Verb: store.Hit, Limit: limit, Capacity: limit, Cost: 1}}
	e.preflights.Apply(ops)
	return ops[0].Status == store.OK
}

// Observe counts a response in the named scene or, without a name, in every scene that matches.
// It takes no context: a client must not erase a response by hanging up.
func (e *Engine) Observe(sceneName string, req *decision.Request, status int) (decision.Decision, error) {
	if status < 100 || status > 599 {
		return decision.Decision{}, decision.Invalid("status", "%d is not an HTTP status", status)
	}
	c, err := e.newCall(req, policy.Responses)
	if err != nil {
		return decision.Decision{}, err
	}
	defer c.release()
	e.Stats.SawResponse.Set()
	c.target.Status = status
	rules, err := c.selectResponseScenes(sceneName)
	if err != nil {
		return decision.Decision{}, err
	}
	e.tape(c, history.Call{Verb: history.Observed, Scene: sceneName, Status: int16(status)})
	e.noteResponse(c)
	err = e.decide(c, rules)
	if len(c.scenes) == 0 { // most responses are of no interest, and no decision for the metrics
		return c.decision, err
	}
	return e.finish(c, err)
}

func (c *call) selectResponseScenes(name string) ([]*plan.Rule, error) {
	if name != "" {
		scene, err := c.selectScene(name)
		if err != nil {
			return nil, err
		}
		return scene.Rules, nil
	}
	c.selectMatchingScenes()
	expected := slices.ContainsFunc(c.scenes, c.isExpectedFailure)
	c.scenes = slices.DeleteFunc(c.scenes, func(scene *plan.Scene) bool { return expected || scene.Count != policy.Responses })
	return c.plan.ResponseRules, nil
}

// isExpectedFailure reports whether the response is a failed login or the scene's own refusal, and so no sign of a scanner.
func (c *call) isExpectedFailure(scene *plan.Scene) bool {
	if scene.Count == policy.Failures {
		// A scene that describes its logins may match a whole site. A failure there is one path at most.
		return len(scene.Logins) == 0
	}
	return scene.Count == policy.Requests && !scene.Shadow && c.target.Status == http.StatusForbidden && c.isOutside(scene)
}

type attemptsKey struct{}

// WatchAttempts returns a context that sets begun when an attempt is begun
// under it, so that the response to a failed login is not taken for a scanner's.
func WatchAttempts(ctx context.Context, begun *atomic.Bool) context.Context {
	return context.WithValue(ctx, attemptsKey{}, begun)
}

// tellWatcher sets the flag of [WatchAttempts], if the context has one.
func tellWatcher(ctx context.Context) {
	if begun, ok := ctx.Value(attemptsKey{}).(*atomic.Bool); ok {
		begun.Store(true)
	}
}
