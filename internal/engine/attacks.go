package engine

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// announceWindow is how soon after one node has announced an attack's start or end another keeps quiet about it.
const announceWindow = 10 * time.Second

// maxTypos is how many failures one login can show to be honest.
const maxTypos = 4

// attacks is what this node last knew of each rule with a share.
type attacks struct {
	mu      sync.Mutex
	running map[decision.RuleID]*entries.Entry
	// excused is how many more failures start no attack. An ended attack stays
	// in the counts for a while, and one person's typos must not bring it back.
	excused map[decision.RuleID]int64
}

// excuses reports whether a failure is too little to start a new attack.
func (a *attacks) excuses(rule *plan.Rule) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.excused[rule.ID()] == 0 {
		return false
	}
	a.excused[rule.ID()]--
	return true
}

// attackEntry names the entry that says that the rule's scene is under attack.
func attackEntry(rule *plan.Rule) entries.Entry {
	return entries.Entry{Effect: entries.Attack, Subject: "scene:" + rule.Scene.Name + "/" + rule.Name, Scene: rule.Scene.Name, Rule: rule.Name}
}

// Attack returns the attack that a rule with a share has found, or nil if there is none now.
func (e *Engine) Attack(rule *plan.Rule) *entries.Entry {
	wanted := attackEntry(rule)
	return e.Entries.Get(wanted.Key())
}

// addAttacks adds a result, as if from the store, for each rule with a share.
func (e *Engine) addAttacks(c *call, rules []*plan.Rule) {
	if len(c.plan.ShareRules) == 0 || c.counts != policy.Failures {
		return
	}
	for _, rule := range rules {
		if rule.Share == 0 || !c.applies(rule) {
			continue
		}
		op := c.appendOp(rule, store.CheckOnly, []byte(rule.KeyPrefix+Everyone), rule.Limit)
		if attack := e.Attack(rule); attack != nil {
			op.Status = store.Limited
			op.Wait = attack.Expires.Sub(e.Now()).Milliseconds()
		}
	}
}

// A share is read from four counts: the failures and the successes of this window of the clock, and of the last.
const (
	failuresNow = iota
	successesNow
	failuresBefore
	successesBefore
)

// addShareOp adds an op on one of the four counts.
func (c *call) addShareOp(rule *plan.Rule, now time.Time, count int, verb store.Verb, weight int64) {
	slot := now.UnixMilli()/rule.Window - int64(count/2)
	key := fmt.Appendf(nil, "%s:_share:%s:%c%d", rule.Scene.Name, rule.Name, "fs"[count%2], slot)
	c.rules = append(c.rules, rule)
	c.ops = append(c.ops, store.Op{Rule: rule.ShareCounter, Key: key, Verb: verb, Limit: math.MaxInt32, Capacity: math.MaxInt32, Cost: weight})
}

// addShareFailure counts a stranger's failure. If the share is due to be judged, it reads the other
// counts too, and returns where the ops start for [Engine.judgeShare]. Otherwise it returns none.
func (e *Engine) addShareFailure(c *call, rule *plan.Rule) (first int) {
	now := e.Now()
	first = len(c.ops)
	c.addShareOp(rule, now, failuresNow, store.Record, 1)
	if isFresh(e.Attack(rule), rule, now) {
		return none
	}
	for count := successesNow; count <= successesBefore; count++ {
		c.addShareOp(rule, now, count, store.Read, 1)
	}
	return first
}

// attackLife is how long an attack lasts after the counts last showed it.
func attackLife(rule *plan.Rule) time.Duration {
	return time.Duration(rule.Window) * time.Millisecond / 2
}

// isFresh reports whether there is an attack, and it has used too little of its life to be worth prolonging.
func isFresh(attack *entries.Entry, rule *plan.Rule, now time.Time) bool {
	life := attackLife(rule)
	return attack != nil && attack.Expires.Sub(now) > life-life/10
}

// successWeight lets a login outweigh the failures that it has shown to be honest:
// the typos just before it, and the challenge that it solved.
func successWeight(rule *plan.Rule, t *Ticket) int64 {
	honest := min(max(t.Typos, 0), maxTypos)
	if t.Solved {
		honest++
	}
	perFailure := min(1/rule.Share, 1000)
	return 1 + int64(math.Ceil(float64(honest)*perFailure))
}

// countChallenge takes a challenged stranger for a failure. Otherwise an attack would seem to end as soon as it is stopped.
func (e *Engine) countChallenge(c *call) {
	rule := c.plan.Rule(c.decision.Scene, c.decision.Rule)
	if rule == nil || rule.Share == 0 || c.decision.Degraded || c.client.repeats {
		return
	}
	c.clearDecision()
	first := e.addShareFailure(c, rule)
	if err := e.applyOwn(c); err == nil && first != none {
		e.judgeShare(rule, c.ops)
	}
}

// judgeShare starts or prolongs an attack, which ends by itself.
func (e *Engine) judgeShare(rule *plan.Rule, ops []store.Op) {
	now := e.Now()
	stillCovered := 1 - float64(now.UnixMilli()%rule.Window)/float64(rule.Window) // of the last window
	failures := float64(ops[failuresNow].Count) + math.Ceil(stillCovered*float64(ops[failuresBefore].Count))
	successes := float64(ops[successesNow].Count) + math.Ceil(stillCovered*float64(ops[successesBefore].Count))

	entry := attackEntry(rule)
	entry.Created = now
	life := attackLife(rule)
	entry.Expires = now.Add(life)
	enough := float64(rule.Limit)
	if running := e.Attack(rule); running != nil {
		if isFresh(running, rule, now) { // another failure has just seen to it
			return
		}
		entry.Created = running.Created
		enough /= 2 // so that an attack near the limit does not start and end again and again
	} else if e.attacks.excuses(rule) {
		return
	}
	if failures < enough || failures < rule.Share*(failures+successes) {
		return
	}
	entry.Note = fmt.Sprintf("%.0f of %.0f attempts by strangers failed within %s", failures, failures+successes, policy.FormatDuration(2*life))
	e.Entries.Publish(entry) // there is room, since a policy has few such rules
	e.WatchAttacks()
}

// WatchAttacks announces the attacks that have started or ended since the last call. Of several nodes, one does.
func (e *Engine) WatchAttacks() {
	e.attacks.mu.Lock()
	defer e.attacks.mu.Unlock()
	for _, rule := range e.Plans.Current().ShareRules {
		before, now := e.attacks.running[rule.ID()], e.Attack(rule)
		e.attacks.running[rule.ID()] = now
		if before != nil && (now == nil || now.Created.After(before.Expires)) {
			e.announceAttack(rule, events.AttackEnd, before.Expires, "it began at "+before.Created.UTC().Format(time.RFC3339))
			e.attacks.excused[rule.ID()] = min(maxTypos, rule.Limit-1)
			before = nil
		}
		if before == nil && now != nil && e.Now().Sub(now.Created) < announceWindow {
			e.announceAttack(rule, events.AttackStart, now.Created, now.Note)
		}
	}
}

func (e *Engine) announceAttack(rule *plan.Rule, kind events.Kind, at time.Time, why string) {
	quiet := min(announceWindow, attackLife(rule)+time.Millisecond)
	isFirst := e.Counters.UseOnce(string(kind)+":"+rule.KeyPrefix, quiet)
	if isFirst {
		e.Events.Publish(events.Event{Kind: kind, Time: at, Scene: rule.Scene.Name, Rule: rule.Name, Why: why})
	}
}
