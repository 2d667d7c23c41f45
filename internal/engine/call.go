package engine

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// maxPooledBytes keeps one huge value from pinning its buffer.
const maxPooledBytes = 4 << 10

// call is the working state of one decision. It is pooled, so that deciding allocates nothing.
type call struct {
	plan   *plan.Plan // as it was when the call began
	req    decision.Request
	target match.Target
	// counts is the kind of event that the call is about.
	counts policy.Count
	// scenes are those that the request is in. HTTP traffic can be in several, of every kind.
	scenes []*plan.Scene
	// lastChecked is the plan's scene that Check last named. Most often it is named again, and comparing is faster than looking up.
	lastChecked *plan.Scene

	lists    listMatches
	ops      []store.Op
	rules    []*plan.Rule // of each op
	decision decision.Decision
	// blamed is the index of the op that has refused, or would have but for shadow mode.
	blamed int

	now time.Time // set only if the plan has calendars, so that a key and its end are of one period

	madeUpFor bool // a page that the client was served makes up for this response

	place  uint64 // the id under which a piece of work holds its places
	guess  attempt.Digest
	solved bool // the client has passed a challenge that was due
	login  ledger.Login
	// spareOps and spareRules are the buffers that keepOps filters into, and then swaps with ops and rules.
	spareOps   []store.Op
	spareRules []*plan.Rule
	agent      string // the user agent's digest, if it came with a ticket

	keys   []byte // backs the ops' keys
	value  []byte // the field that was read last
	stripe uint32 // of the tallies; a pooled call mostly stays on one core
}

var (
	callsMade atomic.Uint32
	calls     = sync.Pool{New: func() any { return allocateCall() }}
)

// allocateCall makes one block of a call and its slices' arrays, so that they share no cache line with another core's data.
func allocateCall() *call {
	block := new(struct {
		call
		scenes [4]*plan.Scene
		ops    [2]store.Op
		rules  [2]*plan.Rule
		keys   [128]byte
		value  [128]byte
	})
	block.call = call{
		scenes: block.scenes[:0], ops: block.ops[:0], rules: block.rules[:0], keys: block.keys[:0], value: block.value[:0],
		stripe: callsMade.Add(1) % events.Stripes,
	}
	return &block.call
}

var errLongPath = decision.Invalid("path", "it is over %d bytes", match.MaxPath)

var errNoAddress = decision.Invalid("ip", "it is missing")

// newCall checks a request, and returns a call that must be released.
func (e *Engine) newCall(req *decision.Request, counts policy.Count) (*call, error) {
	if !req.IP.IsValid() {
		return nil, errNoAddress
	}
	return e.newCallIn("", req, counts)
}

// newCallIn is newCall for a named scene, which may need no address.
func (e *Engine) newCallIn(scene string, req *decision.Request, counts policy.Count) (*call, error) {
	switch {
	case !req.IP.IsValid() && !req.MayLackAddress && e.Plans.Current().NeedsAddress(scene):
		return nil, errNoAddress
	case req.Cost < 0:
		return nil, decision.Invalid("cost", "%d is negative", req.Cost)
	case len(req.Path) > match.MaxPath:
		return nil, errLongPath
	}
	c := e.uncheckedCall(req, counts)
	e.Stats.Proxies.Counted(c.req.IP)
	return c, nil
}

// uncheckedCall is for work that needs no address, or whose request was checked before.
func (e *Engine) uncheckedCall(req *decision.Request, counts policy.Count) *call {
	c, _ := calls.Get().(*call)
	if current := e.Plans.Current(); current != c.plan {
		c.plan = current
		c.lastChecked = nil
	}
	c.req = *req
	c.req.IP = subject.Addr(req.IP)
	c.counts = counts
	c.scenes = c.scenes[:0]
	c.clearDecision()
	c.place = 0
	c.guess = 0
	c.agent = ""
	c.madeUpFor = false
	if c.plan.HasCalendars {
		c.now = e.Now()
	}
	c.target = match.Target{Prompted: req.Prompted, Embedded: req.Embedded}
	if req.Method != "" || req.Host != "" || req.Path != "" {
		c.target = plan.TargetOf(req)
	}
	return c
}

// clearDecision drops what an earlier decision left in the call.
func (c *call) clearDecision() {
	c.lists.clear()
	c.ops = c.ops[:0]
	c.rules = c.rules[:0]
	c.keys = c.keys[:0]
	c.decision = decision.Decision{}
	c.blamed = none
}

func (c *call) release() {
	if cap(c.value) <= maxPooledBytes {
		calls.Put(c)
	}
}

// selectScene puts the call into the named scene, unless its method, host or path rules that out.
func (c *call) selectScene(name string) (*plan.Scene, error) {
	scene, err := c.plan.SceneCounting(name, c.counts)
	if err != nil {
		return nil, err
	}
	c.enterIfFitting(scene)
	return scene, nil
}

func (c *call) enterIfFitting(scene *plan.Scene) {
	if c.target.IsUnknown() || scene.Matcher.FitsAsFarAsKnown(&c.target) {
		c.scenes = append(c.scenes, scene)
	}
}

// selectMatchingScenes puts the call into every scene whose match fits.
func (c *call) selectMatchingScenes() {
	for _, scene := range c.plan.MatchedScenes {
		isOpenToCaller := c.req.OnlyScenes == nil || slices.Contains(c.req.OnlyScenes, scene.Name)
		if isOpenToCaller && scene.Matcher.Fits(&c.target) {
			c.scenes = append(c.scenes, scene)
		}
	}
}

// appendOp adds an op, and returns it to be completed.
func (c *call) appendOp(rule *plan.Rule, verb store.Verb, key []byte, limit int64) *store.Op {
	rule.Tally.Applied.Set()
	c.rules = append(c.rules, rule)
	c.ops = append(c.ops, store.Op{})
	op := &c.ops[len(c.ops)-1]
	rule.FillOp(op, verb, key, limit)
	return op
}

// tallyDecision counts a plain allow under each scene that counted it, and anything else under what caused it.
func (c *call) tallyDecision() {
	d := &c.decision
	if d.Flags != "" {
		c.tallyFlags()
	}
	if d.Reason == decision.NoReason && c.req.Pass.IsLater() {
		return // the first pass has counted it
	}
	if d.Reason == decision.NoReason && d.Scene != "" {
		for _, scene := range c.scenes {
			if scene.Count == c.counts {
				scene.Tally.CountDecision(c.stripe, decision.Allow, decision.NoReason)
			}
		}
		return
	}
	c.tallyOfCause().CountDecision(c.stripe, d.Verdict, d.Reason)
}

// tallyOfCause returns the tally of the rule that the decision names, or else of its scene, or else of the policy.
func (c *call) tallyOfCause() *events.Tally {
	if c.blamed != none { // spares a flood the search by name
		return c.rules[c.blamed].Tally
	}
	scene := c.plan.Scenes[c.decision.Scene]
	if scene == nil {
		return c.plan.Tally
	}
	if rule := scene.Rule(c.decision.Rule); rule != nil {
		return rule.Tally
	}
	return scene.Tally
}

func (c *call) tallyFlags() {
	for i, rule := range c.rules {
		if rule.Flag && !rule.Shadow && c.ops[i].Status != store.OK {
			rule.Tally.Flagged.Add(1)
		}
	}
}
