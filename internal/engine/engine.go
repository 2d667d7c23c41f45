// Package engine decides: it turns a request into ops on the counters, and their
// results into a verdict. It starts no goroutine and owns no connection.
//
// Read decide.go first: it is the way of a request. Then screen.go has the lists, and verdict.go
// how results are weighed. begin.go and settle.go are the two halves of a login, whose rules
// package attempt applies, to records that package ledger fetches.
package engine

import (
	"hash/maphash"
	"math/rand/v2"
	"time"

	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/state/gateways"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/internal/state/keyring"
	"github.com/iplock/iplock/internal/store/memory"
)

// maxRemembered bounds each of the engine's memories of recent bans and attempts.
const maxRemembered = 50_000

// Parts is what an engine works with. Every field is required.
type Parts struct {
	// Plans holds the compiled policy.
	Plans *plan.Loader
	// Counters holds the counts and the rules' bans, and answers in an outage too.
	Counters *failover.Counters
	// Entries is the node's copy of what operators and site-wide bans say about subjects.
	Entries *entries.Set
	// Keys sign device tokens, and digest passwords.
	Keys   *keyring.Ring
	Events *events.Bus
	Stats  *events.Stats
	Now    func() time.Time
}

// Engine is safe for concurrent use.
type Engine struct {
	Parts
	// ID tells this engine's tickets from those of other nodes.
	ID uint64
	// Ledger holds the records of logins.
	Ledger *ledger.Ledger
	// Trace is optional, and must be set before the first decision.
	Trace Trace
	// DigestKey, if it is set before the first decision, digests passwords in place of the signing key.
	DigestKey *keyring.Key
	// Recorder, if it is set before the first decision, is told of logins for the history.
	Recorder *history.Recorder

	// judgesTraffic is set once a way in has asked about a whole request.
	judgesTraffic events.Flag
	// judgesLogins is set once such a way in sees responses too, and so settles the logins that the policy describes.
	judgesLogins events.Flag

	waiters waiters
	// seenBans keeps a ban from being indexed or counted again and again.
	seenBans *recent.Map[uint64, struct{}]
	seed     maphash.Seed
	settled  *recent.Map[uint64, settlement]
	// retries has how many more times each unanswered password is free.
	retries    *recent.Map[uint64, int]
	outages    outages
	attacks    attacks
	shares     shares
	browsing   *browsing
	causes     *recent.Map[uint64, cause]
	gateways   *gateways.Detector
	preflights *memory.Store
}

// New returns an engine, once Plans has a plan.
func New(parts Parts) *Engine {
	e := &Engine{
		shares:     shares{counts: map[shareKey]*shareCount{}},
		Parts:      parts,
		ID:         rand.Uint64(),
		seenBans:   recent.New[uint64, struct{}](maxRemembered),
		seed:       maphash.MakeSeed(),
		settled:    recent.New[uint64, settlement](maxRemembered),
		attacks:    attacks{running: map[decision.RuleID]*entries.Entry{}, excused: map[decision.RuleID]int64{}},
		retries:    recent.New[uint64, int](maxRemembered),
		outages:    outages{witnesses: map[string]map[uint64]time.Time{}},
		browsing:   newBrowsing(),
		causes:     recent.New[uint64, cause](maxRemembered),
		gateways:   gateways.New(),
		preflights: memory.New(memory.Config{Capacity: maxRemembered, Now: parts.Now}),
	}
	e.Ledger = ledger.New(parts.Counters, parts.Plans, parts.Now, e.announceLoginBan)
	return e
}
