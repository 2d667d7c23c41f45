package engine

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// measure is something that a rule with a share counts. The values are part of its keys.
type measure rune

// The measures of the rule's window. Each account counts once, so that padding with logins costs an attacker an account for each.
const (
	failing    measure = 'a' // accounts that strangers have failed on
	madeGood   measure = 'g' // those of them that have logged in since
	loggedIn   measure = 'l' // accounts that have logged in for the first time in a day
	challenged measure = 'c'
	solved     measure = 'p'
)

// usual maps a measure to its long-term counterpart, which is the site's usual level and leaves attacks out.
var usual = map[measure]measure{failing: 'A', madeGood: 'G', loggedIn: 'L'}

// Until a site's own logins outweigh them, it is taken to have had priorLogins, and half as many failing accounts.
const priorLogins = 20

func (m measure) counter(rule *plan.Rule) *store.Rule {
	if m < 'a' {
		return rule.UsualCounter
	}
	return rule.ShareCounter
}

// span is the length of the time slots in which a measure is counted. A slot's counter is kept for two spans.
func (m measure) span(rule *plan.Rule) int64 { return m.counter(rule).Window / 2 }

// shares counts for each rule with a share. Every login of the site would meet
// the same keys, so a node counts for itself and adds that to the store now and then.
type shares struct {
	mu     sync.Mutex
	counts map[shareKey]*shareCount
}

type shareKey struct {
	rule    string // its key prefix
	measure measure
	slot    int64
}

type shareCount struct {
	rule    *plan.Rule
	measure measure
	// stored is the count of all nodes as it was last read, and unsent is this node's since.
	stored, unsent int64
	isWanted       bool
}

func (s *shares) count(rule *plan.Rule, m measure, slot int64) *shareCount {
	key := shareKey{rule.KeyPrefix, m, slot}
	if s.counts[key] == nil {
		s.counts[key] = &shareCount{measure: m}
	}
	count := s.counts[key]
	count.rule = rule
	count.isWanted = true
	return count
}

// add counts one event. Outside an attack it is part of the usual level too.
func (s *shares) add(rule *plan.Rule, m measure, at time.Time, isUsual bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(rule, m, at.UnixMilli()/m.span(rule)).unsent++
	if long, isKept := usual[m]; isKept && isUsual {
		s.count(rule, long, at.UnixMilli()/long.span(rule)).unsent++
	}
}

// weigh returns how many accounts have failed within the rule's window and not logged in, and how many usually would.
func (s *shares) weigh(rule *plan.Rule, now time.Time) (found, expected float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := func(m measure) float64 { return s.withinSpan(rule, m, now) }
	unpaid := max(0, sum(failing)-sum(madeGood))
	logins := sum(loggedIn)
	// What is being judged must not raise the level that it is judged by.
	unpaidBefore := max(0, sum(usual[failing])-sum(usual[madeGood])-unpaid)
	loginsBefore := max(0, sum(usual[loggedIn])-logins)
	perLogin := min(1, (unpaidBefore+priorLogins/2)/(loginsBefore+priorLogins))
	// Whoever stops at a challenge has failed. Otherwise an attack would seem to end as soon as it is stopped.
	turnedAway := max(0, sum(challenged)-sum(solved))
	return unpaid + turnedAway, math.Floor(perLogin * logins)
}

// withinSpan estimates the count in the span that ends now: the current slot, and the part of the one before that it covers.
func (s *shares) withinSpan(rule *plan.Rule, m measure, now time.Time) float64 {
	span := m.span(rule)
	slot := now.UnixMilli() / span
	stillCovered := 1 - float64(now.UnixMilli()%span)/float64(span)
	current, before := s.count(rule, m, slot), s.count(rule, m, slot-1)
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
func (e *Engine) sendShares() (failed []*plan.Rule) {
	ops, counts := e.shares.takeOps(e.Now())
	isShared := e.Counters.Fallback() != nil && e.Counters.Outage() == nil
	if !isShared {
		return nil
	}
	e.Counters.Apply(ops) // one that fails may have been counted, so it is not sent again
	e.shares.mu.Lock()
	defer e.shares.mu.Unlock()
	for i, op := range ops {
		if op.Err == nil && !op.Degraded && !op.Shed {
			counts[i].stored = max(counts[i].stored, op.Count)
		}
		if op.Verb == store.Record && (counts[i].measure == failing || counts[i].measure == challenged) {
			failed = append(failed, counts[i].rule)
		}
	}
	return failed
}

func (s *shares) takeOps(now time.Time) (ops []store.Op, counts []*shareCount) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, count := range s.counts {
		rule := count.rule
		if key.slot < now.UnixMilli()/key.measure.span(rule)-1 {
			delete(s.counts, key)
			continue
		}
		if !count.isWanted {
			continue
		}
		count.isWanted = false
		name := fmt.Appendf(nil, "%s:_share:%s:%c%d", rule.Scene.Name, rule.Name, key.measure, key.slot)
		op := store.Op{Rule: key.measure.counter(rule), Key: name, Limit: math.MaxInt32, Capacity: math.MaxInt32, Cost: 1}
		if count.unsent > 0 {
			op.Verb = store.Record
			op.Cost = count.unsent
			count.stored += count.unsent
			count.unsent = 0
		}
		ops = append(ops, op)
		counts = append(counts, count)
	}
	return ops, counts
}
