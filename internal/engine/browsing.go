package engine

import (
	"hash/maphash"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/gateways"
	"github.com/iplock/iplock/policy"
)

const (
	// browsingSpan is how long a served page is remembered, and makes up for a miss.
	browsingSpan = 10 * time.Minute
	// maxCredit keeps a client from saving up for a scan by crawling first.
	maxCredit = 100

	maxBrowsingClients = 20_000
	maxBrowsingPaths   = 100_000

	// A ban is reported with this many of the client's last missed paths, each cut to this many bytes.
	keptPaths     = 5
	keptPathBytes = 80
)

// browsing is what this node has lately seen of each client's responses. It is in
// the node's memory, so that a page that was served costs no call to the store.
type browsing struct {
	seed    maphash.Seed
	mu      sync.Mutex
	clients *recent.Map[netip.Prefix, *browser]
	// paths has an entry for each path that a client was served or missed, and each route that it was served.
	paths *recent.Map[uint64, seenPath]
}

type browser struct {
	credit     int
	lastServed time.Time
	lastMisses []string
}

type seenPath struct {
	at        int64 // Unix seconds
	madeUpFor bool
}

func newBrowsing() *browsing {
	return &browsing{
		seed:    maphash.MakeSeed(),
		clients: recent.New[netip.Prefix, *browser](maxBrowsingClients),
		paths:   recent.New[uint64, seenPath](maxBrowsingPaths),
	}
}

// noteResponse credits a page that was served or, for a miss, looks for a served page that makes up for it.
func (e *Engine) noteResponse(c *call) {
	client, path := c.plan.ClientOf(c.req.IP), c.target.Path
	wasServed := c.target.Status/100 == 2 || c.target.Status == http.StatusNotModified
	switch {
	case path.Clean == "":
	case len(c.scenes) > 0:
		e.noteCarried(c, gateways.Missed)
		c.madeUpFor = e.browsing.miss(client, path.Clean, e.Now())
		// Whoever was served /authors/1/image has not guessed at /authors/2/image.
		c.target.Prompted = c.target.Prompted || e.browsing.wasServed(client, path.Route(), e.Now())
	case wasServed:
		e.noteCarried(c, gateways.Served)
		if c.creditsServed() {
			e.browsing.served(client, path, e.Now())
		}
	}
}

// creditsServed reports whether some scene that would count a miss of this request takes served pages into account.
func (c *call) creditsServed() bool {
	anyStatus := c.target
	anyStatus.Status = 0
	for _, scene := range c.plan.CreditingScenes {
		if scene.Matcher.Fits(&anyStatus) {
			return true
		}
	}
	return false
}

func (b *browsing) served(client netip.Prefix, path match.Path, now time.Time) {
	key := b.keyOf(client, path.Clean, true)
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, seen := b.lately(key, now); seen {
		return
	}
	b.paths.Put(key, seenPath{at: now.Unix()})
	if route := path.Route(); route != "" {
		b.paths.Put(b.keyOf(client, route, true), seenPath{at: now.Unix()})
	}
	who := b.browserOf(client, now)
	who.credit = min(who.credit+1, maxCredit)
	who.lastServed = now
}

// wasServed reports whether the client was lately served this path or route.
func (b *browsing) wasServed(client netip.Prefix, path string, now time.Time) bool {
	_, seen := b.lately(b.keyOf(client, path, true), now)
	return seen
}

// vouchesFor reports whether a request cannot be one more probe: its path was served before, or a served page would make up for it.
func (b *browsing) vouchesFor(client netip.Prefix, path string, now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.browserOf(client, now).credit > 0 || b.wasServed(client, path, now)
}

// miss reports whether a served page makes up for this one. A path that is missed again costs no more.
func (b *browsing) miss(client netip.Prefix, path string, now time.Time) (madeUpFor bool) {
	key := b.keyOf(client, path, false)
	b.mu.Lock()
	defer b.mu.Unlock()
	if earlier, seen := b.lately(key, now); seen {
		return earlier.madeUpFor
	}
	who := b.browserOf(client, now)
	madeUpFor = who.credit > 0
	who.credit = max(0, who.credit-1)
	b.paths.Put(key, seenPath{at: now.Unix(), madeUpFor: madeUpFor})
	if len(who.lastMisses) == keptPaths {
		who.lastMisses = slices.Delete(who.lastMisses, 0, 1)
	}
	who.lastMisses = append(who.lastMisses, printablePath(path))
	return madeUpFor
}

func (b *browsing) keyOf(client netip.Prefix, path string, served bool) uint64 {
	type key struct {
		client netip.Prefix
		path   string
		served bool
	}
	return maphash.Comparable(b.seed, key{client, path, served})
}

func (b *browsing) lately(key uint64, now time.Time) (seenPath, bool) {
	earlier, known := b.paths.Get(key)
	return earlier, known && now.Sub(time.Unix(earlier.at, 0)) < browsingSpan
}

func (b *browsing) browserOf(client netip.Prefix, now time.Time) *browser {
	who, known := b.clients.Get(client)
	if !known {
		who = new(browser)
	}
	b.clients.Put(client, who)
	if now.Sub(who.lastServed) >= browsingSpan {
		who.credit = 0
	}
	return who
}

// pathsBehind returns the paths that led to a ban by the rule, for an operator to judge it by.
func (e *Engine) pathsBehind(c *call, rule *plan.Rule) []string {
	if rule.Trap && c.target.Path.Clean != "" {
		return []string{printablePath(c.target.Path.Clean)}
	}
	if rule.Scene.Count != policy.Responses {
		return nil
	}
	e.browsing.mu.Lock()
	defer e.browsing.mu.Unlock()
	if who, known := e.browsing.clients.Get(c.plan.ClientOf(c.req.IP)); known {
		return slices.Clone(who.lastMisses)
	}
	return nil
}

// printablePath is short, and percent-encoded so that it is safe in a log.
func printablePath(path string) string {
	return strings.Clone((&url.URL{Path: path[:min(len(path), keptPathBytes)]}).EscapedPath())
}
