package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Usage is how much of one rule's limit a client has used. The root package documents the fields.
type Usage struct {
	Rule                   string
	Limit, Used, Remaining int
	Reset                  time.Duration
}

var errNoUsage = fmt.Errorf("the usage is unknown: %w", store.ErrUnavailable)

// ReadUsage returns the client's usage of each rule that can refuse it, and counts nothing.
// Without an address, the rules by address are left out.
func (e *Engine) ReadUsage(ctx context.Context, sceneName string, req *decision.Request) ([]Usage, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(req.Path) > match.MaxPath {
		return nil, errLongPath
	}
	c := e.uncheckedCall(req, policy.Requests)
	defer c.release()
	if err := e.addUsageOps(c, sceneName); err != nil {
		return nil, err
	}
	e.Counters.Apply(c.ops)
	c.endWithPeriods()

	usage := []Usage{}
	for i := range c.ops {
		op := &c.ops[i]
		if op.Err != nil {
			return nil, op.Err
		}
		if op.Degraded || op.Shed { // one node's own count would pass for the whole
			return nil, errNoUsage
		}
		usage = append(usage, Usage{
			Rule: c.rules[i].Name, Limit: int(op.Capacity), Used: int(op.Count + op.InFlight), Remaining: int(remaining(op)), Reset: wholeSeconds(op.Reset),
		})
	}
	return usage, nil
}

func (e *Engine) addUsageOps(c *call, sceneName string) error {
	c.allowConcurrent(sceneName)
	scene, err := c.plan.SceneCounting(sceneName, c.counts)
	if err != nil {
		return err
	}
	e.screen(c) // for the exemptions and raised limits; a refused client has its usage too
	for _, rule := range scene.Rules {
		if rule.Trap || rule.Shadow || rule.Flag || c.isExempt(rule) || !rule.Matcher.FitsAsFarAsKnown(&c.target) {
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
