package ledger

import (
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/store"
)

// An attempt that keeps others waiting is looked up this often, since it may have been settled on another node.
const guessCheckInterval = 100 * time.Millisecond

// guesses are this node's attempts in flight under the rules that count by password. Nothing of
// a password is stored before it has failed, so those rules cannot hold room in a record.
type guesses struct {
	mu    sync.Mutex
	byKey *recent.Map[string, []guess]
}

type guess struct {
	id, value uint64
	lapses    time.Time
	// witness is a record that has the attempt's row, once it has been admitted.
	witness Edit
	checked time.Time
}

// eachKey calls change with the guesses in flight under each op that is checked against them.
func (g *guesses) eachKey(login *Login, change func(i int, inFlight []guess) []guess) {
	for i, rule := range login.Rules {
		if rule.NamesGuess && !rule.Advisory && login.Client.Guess != 0 {
			g.change(string(login.Ops[i].Key), func(inFlight []guess) []guess { return change(i, inFlight) })
		}
	}
}

func (g *guesses) change(key string, change func([]guess) []guess) {
	g.mu.Lock()
	defer g.mu.Unlock()
	inFlight, _ := g.byKey.Take(key)
	inFlight = change(inFlight)
	if len(inFlight) > 0 {
		g.byKey.Put(key, inFlight)
	}
}

// enter adds the attempt, and returns by op the values of those ahead of it. It comes before
// the record is read, so that each of those is either still in flight or a failure in the record.
func (g *guesses) enter(login *Login, now time.Time) (ahead map[int][]uint64) {
	g.eachKey(login, func(i int, inFlight []guess) []guess {
		if login.Ops[i].Verb == store.Reserve { // the caller has an attribute called guess
			return inFlight
		}
		inFlight = slices.DeleteFunc(inFlight, func(other guess) bool { return !other.lapses.After(now) })
		for _, other := range inFlight {
			if ahead == nil {
				ahead = map[int][]uint64{}
			}
			ahead[i] = append(ahead[i], other.value)
		}
		if len(inFlight) >= store.MaxPlaces {
			return inFlight
		}
		return append(inFlight, guess{id: login.ID, value: login.Ops[i].Value, lapses: now.Add(login.Scene.AttemptTimeout)})
	})
	return ahead
}

// admit keeps the attempt's guess only if its failure would count.
func (g *guesses) admit(login *Login, verdict *attempt.Verdict) {
	if verdict.HeldAs != attempt.Stranger || verdict.Repeat {
		g.leave(login)
		return
	}
	stored := slices.IndexFunc(login.pages, func(p page) bool { return p.written && !p.state.Local })
	g.eachKey(login, func(_ int, inFlight []guess) []guess {
		for i := range inFlight {
			if inFlight[i].id == login.ID && stored >= 0 {
				p := &login.pages[stored]
				inFlight[i].witness = Edit{Kind: p.kind, Subject: p.subject()}
			}
		}
		return inFlight
	})
}

func (g *guesses) leave(login *Login) {
	g.eachKey(login, func(_ int, inFlight []guess) []guess {
		return slices.DeleteFunc(inFlight, func(other guess) bool { return other.id == login.ID })
	})
}

// pruneGuesses drops the guesses whose attempts have been settled on another node.
func (l *Ledger) pruneGuesses(key string) {
	if l.counters.Fallback() == nil {
		return
	}
	var ids []uint64
	var witnesses []Edit
	l.guesses.change(key, func(inFlight []guess) []guess {
		for i := range inFlight {
			if g := &inFlight[i]; g.witness.Kind != nil && time.Since(g.checked) > guessCheckInterval && len(ids) < recordsAtOnce {
				g.checked = time.Now()
				ids = append(ids, g.id)
				witnesses = append(witnesses, g.witness)
			}
		}
		return inFlight
	})
	pages, _ := l.load(false, witnesses) // if this fails, they stay until they lapse
	l.guesses.change(key, func(inFlight []guess) []guess {
		return slices.DeleteFunc(inFlight, func(g guess) bool {
			i := slices.Index(ids, g.id)
			return i >= 0 && pages != nil && !pages[i].record.IsInFlight(g.id)
		})
	})
}
