package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Usage is where a client stands in a scene.
type Usage struct {
	Rules []RuleUsage
	// Locked means that a rule, a list or a ban would refuse it. RetryAfter is zero if waiting does not help.
	Locked     bool
	RetryAfter time.Duration
}

// RuleUsage is how much of one rule's limit a client has used. The root package documents the fields.
type RuleUsage struct {
	Rule                   string
	Limit, Used, Remaining int
	Reset                  time.Duration
}

var errNoUsage = fmt.Errorf("the usage is unknown: %w", store.ErrUnavailable)

// ReadUsage returns the client's usage of each rule that can refuse it, and counts nothing. For logins it takes the client for a stranger.
// Without an address, the rules by address are left out.
func (e *Engine) ReadUsage(ctx context.Context, sceneName string, req *decision.Request) (Usage, error) {
	if err := ctx.Err(); err != nil {
		return Usage{}, err
	}
	if len(req.Path) > match.MaxPath {
		return Usage{}, errLongPath
	}
	c := e.uncheckedCall(req, policy.Requests)
	defer c.release()
	scene, err := c.plan.Scene(sceneName)
	if err != nil {
		return Usage{}, err
	}
	c.counts = scene.Count
	c.scenes = append(c.scenes, scene)
	isRefused := e.screen(c) // a refused client has its usage too
	if err := c.addUsageOps(scene); err != nil {
		return Usage{}, err
	}
	if err := e.Ledger.Inspect(e.Counters, c.ops); err != nil {
		return Usage{}, err
	}
	c.endWithPeriods()

	usage := Usage{Locked: isRefused, RetryAfter: c.decision.RetryAfter}
	isForGood := isRefused && usage.RetryAfter == 0
	for i, rule := range c.rules {
		op := &c.ops[i]
		if op.Degraded || op.Shed { // one node's own count would pass for the whole
			return Usage{}, errNoUsage
		}
		usage.Rules = append(usage.Rules, RuleUsage{
			Rule: rule.Name, Limit: int(op.Capacity), Used: int(op.Count + op.InFlight), Remaining: int(remaining(op)), Reset: wholeSeconds(op.Reset),
		})
		isFull := op.Status == store.Banned || op.Status == store.Limited && op.Credit == 0
		if isFull && !rule.Advisory && !isForGood {
			usage.Locked = true
			usage.RetryAfter = max(usage.RetryAfter, retryAfter(op.Wait))
		}
	}
	return usage, nil
}

func (c *call) addUsageOps(scene *plan.Scene) error {
	for _, rule := range scene.Rules {
		hasNoQuota := rule.Trap || rule.Shadow || rule.Flag
		if hasNoQuota || c.isExempt(rule) || !rule.Matcher.FitsAsFarAsKnown(&c.target) {
			continue
		}
		key, err := c.key(rule)
		if err != nil {
			return err
		}
		if key == nil {
			continue
		}
		limit, err := c.limitFor(rule)
		if err != nil {
			return err
		}
		c.appendOp(rule, store.Inspect, key, limit)
	}
	return nil
}
