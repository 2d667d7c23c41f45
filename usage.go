package iplock

import (
	"context"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/node"
)

// Usage is how much of one rule's limit a client has used.
type Usage struct {
	Rule string
	// Limit is this client's. Used can be above it after a change of plan.
	Limit, Used, Remaining int
	// Reset is how long until the whole limit is available again: for a calendar rule, until the day or month ends.
	Reset time.Duration
}

// Usage returns the client's usage of each rule that can refuse it, in any scene; at a login, a stranger's.
// It counts nothing, and needs an IP only for the rules by address.
// While the store is unreachable the error is an [ErrUnavailable].
func (g *Guard) Usage(ctx context.Context, scene string, req Request) ([]Usage, error) {
	read, err := node.Of(g).Engine.ReadUsage(ctx, scene, req.into(&decision.Request{}))
	var usage []Usage
	for _, rule := range read.Rules {
		usage = append(usage, Usage(rule))
	}
	return usage, err
}
