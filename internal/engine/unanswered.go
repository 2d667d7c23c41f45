package engine

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
)

const (
	// freeRetries of an unanswered password cost nothing. They are not endless, since the request may hold a second secret.
	freeRetries = 200
	// An application seems to be down once outageWitnesses known clients have failed within outageSpan, and nobody has logged in since.
	outageWitnesses = 5
	outageSpan      = 15 * time.Minute
)

// retryKey stands for one password on one account. It stays in the node, since the password may be right.
func (e *Engine) retryKey(t *Ticket) uint64 {
	type key struct {
		scene string
		who   uint64
		guess attempt.Digest
	}
	return maphash.Comparable(e.seed, key{t.Scene, t.Who, t.Guess})
}

// isRetry reports whether the attempt's password has gone unanswered before, and has been counted for that.
func (e *Engine) isRetry(t *Ticket) bool {
	if t.Guess == 0 {
		return false
	}
	left, _ := e.retries.Get(e.retryKey(t))
	return left > 0
}

// countRetry notes an unanswered attempt, and reports whether it is free.
func (e *Engine) countRetry(t *Ticket) (isFree bool) {
	key := e.retryKey(t)
	left, _ := e.retries.Get(key)
	if left > 0 {
		e.retries.Put(key, left-1)
	} else if t.Guess != 0 {
		e.retries.Put(key, freeRetries)
	}
	return left > 0
}

// outages detects an application that fails every login, as some do while their user database is down.
type outages struct {
	mu sync.Mutex
	// witnesses are the known clients that have failed in each scene since its last login, and when.
	witnesses map[string]map[uint64]time.Time
}

func (o *outages) noteLogin(scene string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.witnesses, scene)
}

// noteFailure reports whether the scene's application seems to be down.
func (o *outages) noteFailure(t *Ticket, now time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	witnesses := o.witnesses[t.Scene]
	maps.DeleteFunc(witnesses, func(_ uint64, at time.Time) bool { return now.Sub(at) > outageSpan })
	if t.HeldAs == attempt.Stranger {
		return len(witnesses) >= outageWitnesses
	}
	if witnesses == nil {
		witnesses = map[uint64]time.Time{}
		o.witnesses[t.Scene] = witnesses
	}
	witness := t.Who
	if t.HeldAs == attempt.Network && !t.Repeat { // one insider can guess at all of an office's accounts
		witness = t.Network
	}
	if _, isKnown := witnesses[witness]; isKnown || len(witnesses) < 4*outageWitnesses {
		witnesses[witness] = now
	}
	return len(witnesses) >= outageWitnesses
}

// weighOutcome returns what an attempt counts as, and whether its application seems to be down.
func (e *Engine) weighOutcome(scene *plan.Scene, t *Ticket, outcome decision.Outcome) (counted decision.Outcome, inOutage bool) {
	switch outcome {
	case decision.Success, decision.Partial:
		e.outages.noteLogin(scene.Name)
	case decision.Unanswered:
		if !t.capsUnanswered(scene) {
			return decision.Failure, false
		}
	case decision.Failure:
		inOutage = e.outages.noteFailure(t, e.Now())
		if inOutage && t.HeldAs != attempt.Stranger && !t.NoExcuse {
			return decision.Unanswered, true
		}
	}
	return outcome, inOutage
}

// capsUnanswered reports whether the budgets for unanswered attempts can stand in for the attempt's rules.
// The subnet's budget alone can stand in only for rules by address.
func (t *Ticket) capsUnanswered(scene *plan.Scene) bool {
	hasSubnet, needsMore := false, false
	for _, claim := range t.Claims {
		switch rule := scene.Rule(claim.Rule); {
		case rule == nil:
		case rule.Login.Unanswered.Has(t.HeldAs) && rule.ByAccount:
			return true
		case rule.Login.Unanswered.Has(t.HeldAs):
			hasSubnet = true
		case rule.Login.Counts.Has(t.HeldAs) && !rule.ByAddress && !rule.Advisory:
			needsMore = true
		}
	}
	return hasSubnet && !needsMore
}
