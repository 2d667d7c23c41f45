package engine

import (
	"fmt"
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

// excusedAccounts is how many accounts may fail just after an attack has ended without starting a new one.
const excusedAccounts = 4

// attacks is what this node last knew of each rule with a share.
type attacks struct {
	mu      sync.Mutex
	running map[decision.RuleID]*entries.Entry
	// excused is how many more failures start no attack. An ended attack stays
	// in the counts for a while, and a few people's typos must not bring it back.
	excused map[decision.RuleID]int64
}

// excuses uses up one of the rule's excused failures, and reports whether one was left.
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

// addAttacks adds a result, as if from the store, for each rule with a share: it acts on strangers
// while an entry says that its scene is under attack. It returns the names of those that count the attempt.
func (e *Engine) addAttacks(c *call, scene *plan.Scene, heldAs attempt.Standing) (names []string) {
	for _, rule := range c.plan.ShareRules {
		if rule.Scene != scene || !c.applies(rule) {
			continue
		}
		names = append(names, rule.Name)
		if heldAs != attempt.Stranger {
			continue
		}
		op := c.appendOp(rule, store.CheckOnly, []byte(rule.KeyPrefix+Everyone), rule.Limit)
		if attack := e.Attack(rule); attack != nil {
			op.Status = store.Limited
			op.Wait = attack.Expires.Sub(e.Now()).Milliseconds()
		}
	}
	return names
}

// countShares counts an attempt whose password was checked in the rules with a share.
func (e *Engine) countShares(scene *plan.Scene, t *Ticket, outcome decision.Outcome, streak attempt.StreakNews) {
	for _, name := range t.Shares {
		rule := scene.Rule(name)
		if rule == nil || rule.Share == 0 {
			continue
		}
		isUsual := e.Attack(rule) == nil
		if outcome != decision.Failure {
			e.countShareLogin(rule, t, streak, isUsual)
		} else if streak.StartsFailing || t.Who == 0 {
			e.shares.add(rule, failing, e.Now(), isUsual)
			e.judgeShare(rule)
		}
	}
}

func (e *Engine) countShareLogin(rule *plan.Rule, t *Ticket, streak attempt.StreakNews, isUsual bool) {
	if t.Solved {
		e.shares.add(rule, solved, e.Now(), isUsual)
	}
	if t.FirstToday {
		e.shares.add(rule, loggedIn, e.Now(), isUsual)
	}
	for range min(t.Amends.Others, attempt.DailyFavours) { // mistyped names
		e.shares.add(rule, madeGood, e.Now(), isUsual)
	}
	if streak.FailedAt != 0 {
		e.shares.add(rule, madeGood, time.UnixMilli(streak.FailedAt), isUsual)
		e.sendShares() // the failure may have been on another node, which must not take it for an attack
	}
}

// attackLife is how long an attack lasts after the counts last showed it.
func attackLife(rule *plan.Rule) time.Duration {
	return time.Duration(rule.Window) * time.Millisecond / 2
}

// isFresh reports whether an attack was started or prolonged so lately that it is not worth prolonging yet.
func isFresh(attack *entries.Entry, rule *plan.Rule, now time.Time) bool {
	life := attackLife(rule)
	return attack != nil && attack.Expires.Sub(now) > life-life/10
}

func (e *Engine) countChallenge(c *call) {
	rule := c.plan.Rule(c.decision.Scene, c.decision.Rule)
	if rule != nil && rule.Share > 0 && !c.decision.Degraded {
		e.shares.add(rule, challenged, e.Now(), false)
		e.judgeShare(rule)
	}
}

// judgeShare starts or prolongs an attack if the rule's counts show one. It ends when its entry expires.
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
	showsAttack := func(found, expected float64) bool { return found-expected >= max(enough, rule.Share*found) }
	if !showsAttack(e.shares.weigh(rule, now)) {
		return
	}
	e.sendShares() // read the other nodes' counts first: their logins may explain these failures
	found, expected := e.shares.weigh(rule, now)
	if !showsAttack(found, expected) {
		return
	}
	entry.Note = fmt.Sprintf("strangers failed on %.0f accounts within %s that have not logged in since, where %.0f are usual", found, policy.FormatDuration(2*life), expected)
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
			e.attacks.excused[rule.ID()] = min(excusedAccounts, rule.Limit-1)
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
