package node

import (
	"sync"

	"github.com/iplock/iplock/internal/state/callsites"
)

// callSites keeps the plan in step with the table of limits that calls have given.
type callSites struct {
	*callsites.Table
	mu sync.Mutex
	// compiled is the table's count of changes when it was last put into the plan.
	compiled int64
}

// DefineLimit defines a scene from the limit that a call gives, unless the policy has that scene.
// It returns the number that the call is to be held to, or zero for the policy's.
func (c *Core) DefineLimit(limit callsites.Limit) (int, error) {
	if _, isOverridden := c.Plan().Source.Scenes[limit.Scene]; isOverridden {
		return 0, nil
	}
	if !c.callSites.Has(&limit) {
		if err := c.callSites.Define(limit); err != nil {
			return 0, err
		}
	}
	c.compileCallSites()
	return limit.Limit, nil
}

func (c *Core) compileCallSites() {
	sites := &c.callSites
	sites.mu.Lock()
	defer sites.mu.Unlock()
	if changes := sites.Changes(); changes != sites.compiled {
		sites.compiled = changes
		c.Plans.SetCallSites(sites.Scenes())
	}
}
