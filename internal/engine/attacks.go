package engine

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/attempt"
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

// addAttacks adds a result, as if from the store, for each rule with a share: it acts on
// strangers while an entry says that its scene is under attack. It returns their names.
func (e *Engine) addAttacks(c *call, scene *plan.Scene, heldAs attempt.Standing) (names []string) {
	for _, rule := range c.plan.ShareRules {
		if rule.Scene != scene || heldAs != attempt.Stranger || !c.applies(rule) {
			continue
		}
		names = append(names, rule.Name)
		op := c.appendOp(rule, store.CheckOnly, []byte(rule.KeyPrefix+Everyone), rule.Limit)
		if attack := e.Attack(rule); attack != nil {
			op.Status = store.Limited
			op.Wait = attack.Expires.Sub(e.Now()).Milliseconds()
		}
	}
	return names
}

// countShares counts a stranger's attempt in the rules with a share.
func (e *Engine) countShares(scene *plan.Scene, t *Ticket, outcome decision.Outcome) {
	for _, name := range t.Shares {
		switch rule := scene.Rule(name); {
		case rule == nil || rule.Share == 0:
		case outcome == decision.Failure:
			e.countShareFailure(rule)
		default:
			weight := successWeight(rule, t)
			e.shares.add(rule, e.Now(), true, weight)
			if weight > 1 { // its typos may have been made on another node, which must not take them for an attack
				e.sendShares()
			}
		}
	}
}

func (e *Engine) countShareFailure(rule *plan.Rule) {
	e.shares.add(rule, e.Now(), false, 1)
	e.judgeShare(rule)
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
	if rule != nil && rule.Share > 0 && !c.decision.Degraded {
		e.countShareFailure(rule)
	}
}

// judgeShare starts or prolongs an attack, which ends by itself.
func (e *Engine) judgeShare(rule *plan.Rule) {
	now := e.Now()
	entry := attackEntry(rule)
	entry.Created = now
	life := attackLife(rule)
	entry.Expires = now.Add(life)
	enough := float64(rule.Limit)
	if running := e.Attack(rule); running != nil {
		if isFresh(running, rule, now) {
			return
		}
		entry.Created = running.Created
		enough /= 2 // so that an attack near the limit does not start and end again and again
	} else if e.attacks.excuses(rule) {
		return
	}
	failures, all, isAttack := e.shares.weigh(rule, now, enough)
	if isAttack { // the other nodes' successes may be news to this one
		e.sendShares()
		failures, all, isAttack = e.shares.weigh(rule, now, enough)
	}
	if !isAttack {
		return
	}
	entry.Note = fmt.Sprintf("%.0f of %.0f attempts by strangers failed within %s", failures, all, policy.FormatDuration(2*life))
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
