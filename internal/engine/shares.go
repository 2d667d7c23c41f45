package engine

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// shares counts the strangers' failures and successes for each rule with a share, by window of the clock.
// Every login of the site would meet the same key, so a node counts for itself and adds that to the store now and then.
type shares struct {
	mu     sync.Mutex
	counts map[shareKey]*shareCount
}

type shareKey struct {
	rule    string // its key prefix
	slot    int64
	success bool
}

type shareCount struct {
	rule *plan.Rule
	// stored is the count of all nodes as it was last read, and unsent is this node's since.
	stored, unsent      int64
	isSuccess, isWanted bool
}

// count returns one of the two counts of this window, or of one before.
func (s *shares) count(rule *plan.Rule, slot int64, success bool) *shareCount {
	key := shareKey{rule.KeyPrefix, slot, success}
	if s.counts[key] == nil {
		s.counts[key] = &shareCount{isSuccess: success}
	}
	count := s.counts[key]
	count.rule = rule
	count.isWanted = true
	return count
}

func (s *shares) add(rule *plan.Rule, now time.Time, success bool, weight int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(rule, now.UnixMilli()/rule.Window, success).unsent += weight
}

// weigh reports whether the failures within the rule's window are enough, and a large enough share of all attempts.
func (s *shares) weigh(rule *plan.Rule, now time.Time, enough float64) (failures, all float64, isAttack bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	failures = s.withinWindow(rule, now, false)
	all = failures + s.withinWindow(rule, now, true)
	return failures, all, failures >= enough && failures >= rule.Share*all
}

// withinWindow takes the last window of the clock for as much as one that ends now still covers of it.
func (s *shares) withinWindow(rule *plan.Rule, now time.Time, success bool) float64 {
	slot := now.UnixMilli() / rule.Window
	stillCovered := 1 - float64(now.UnixMilli()%rule.Window)/float64(rule.Window)
	current, before := s.count(rule, slot, success), s.count(rule, slot-1, success)
	return float64(current.stored+current.unsent) + math.Ceil(stillCovered*float64(before.stored+before.unsent))
}

// FlushShares should be called each second. The failures of all nodes may be an attack, though none has seen enough by itself.
func (e *Engine) FlushShares() {
	for _, rule := range e.sendShares() {
		e.judgeShare(rule)
	}
}

// sendShares adds this node's counts to the store's, and reads those of the others. An idle node sends nothing.
// It returns the rules that have had failures.
func (e *Engine) sendShares() (failing []*plan.Rule) {
	ops, counts := e.shares.takeOps(e.Now())
	isShared := e.Counters.Fallback() != nil && e.Counters.Outage() == nil
	if isShared {
		e.Counters.Apply(ops) // one that fails may have been counted, so it is not sent again
	}
	e.shares.mu.Lock()
	defer e.shares.mu.Unlock()
	for i, op := range ops {
		if isShared && op.Err == nil && !op.Degraded && !op.Shed {
			counts[i].stored = max(counts[i].stored, op.Count)
		}
		if isShared && op.Verb == store.Record && !counts[i].isSuccess {
			failing = append(failing, counts[i].rule)
		}
	}
	return failing
}

func (s *shares) takeOps(now time.Time) (ops []store.Op, counts []*shareCount) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, count := range s.counts {
		rule := count.rule
		if key.slot < now.UnixMilli()/rule.Window-1 {
			delete(s.counts, key)
		} else if count.isWanted {
			count.isWanted = false
			letter := map[bool]rune{false: 'f', true: 's'}[key.success]
			op := store.Op{Rule: rule.ShareCounter, Key: fmt.Appendf(nil, "%s:_share:%s:%c%d", rule.Scene.Name, rule.Name, letter, key.slot), Limit: math.MaxInt32, Capacity: math.MaxInt32, Cost: 1}
			if count.unsent > 0 {
				op.Verb = store.Record
				op.Cost = count.unsent
				count.stored += count.unsent
				count.unsent = 0
			}
			ops = append(ops, op)
			counts = append(counts, count)
		}
	}
	return ops, counts
}
