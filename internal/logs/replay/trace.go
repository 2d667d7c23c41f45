package replay

import (
	"net/netip"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
)

// Trace is told of each count that a decision or a settle leaves.
type Trace func(rule decision.RuleID, key []byte, count int64, client netip.Addr)

// tracedStore is the player's store, which tells the trace of what the policy's rules count.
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
		if rule := s.player.Plan().RuleOfKey(string(op.Key)); rule != nil && op.Verb != store.CheckOnly {
			s.trace(rule.ID(), op.Key, op.Count, s.player.client)
		}
	}
}
