package replay

import (
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
)

// Trace is told of each op that has run on a key of one of the policy's rules.
type Trace func(rule *plan.Rule, op *store.Op)

// tracedStore is the player's store, which tells the trace of its ops.
type tracedStore struct {
	*memory.Store
	player *Player
	trace  Trace // may be nil
}

// Apply implements [store.Counters].
func (s *tracedStore) Apply(ops []store.Op) {
	s.Store.Apply(ops)
	if s.trace == nil {
		return
	}
	for i := range ops {
		op := &ops[i]
		if rule := s.player.Plan().RuleOfKey(string(op.Key)); rule != nil {
			s.trace(rule, op)
		}
		if op.Stops() { // the rest have only read
			return
		}
	}
}
