package engine

import (
	"sync"
	"sync/atomic"

	"github.com/iplock/iplock/internal/match"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/subject"
	"github.com/iplock/iplock/policy"
)

// maxPooledBytes keeps one huge value from pinning its buffer.
const maxPooledBytes = 4 << 10

// call is the working state of one decision. It is pooled, so that deciding allocates nothing.
type call struct {
	*Engine
	stripe uint32 // a pooled call mostly stays on one core
	plan   *plan
	req    Request
	target match.Target
	scenes []*scene
	// decision is built in place: copying it from step to step was a quarter of the work.
	decision Decision
	standing
	overrides []override
	device    uint64 // 0 unless known
	agent     string // the digest that a ticket carried

	ops     []store.Op
	charges []charge // one for each op
	keys    []byte   // backs the ops' keys
	value   []byte   // the field last read
	era     int      // of the refusals, when the store was asked
}

// charge is the engine's side of an op.
type charge struct {
	rule *rule
	// limit is the subject's own, before an outage doubles it.
	limit int64
	// failed is what the store said instead of a result.
	failed error
	// local means that the stand-in counted this op.
	local bool
}

var (
	callsMade atomic.Uint32
	calls     = sync.Pool{New: func() any { return newBlank() }}
)

// newBlank puts the slices' first room beside the call, where no other core's data shares a cache line with it.
func newBlank() *call {
	b := new(struct {
		call
		scenes      [4]*scene
		ops         [2]store.Op
		charges     [2]charge
		keys, value [128]byte
	})
	b.call = call{stripe: callsMade.Add(1) % stripes, scenes: b.scenes[:0], ops: b.ops[:0], charges: b.charges[:0], keys: b.keys[:0], value: b.value[:0]}
	return &b.call
}

func (e *Engine) newCall(req *Request) (*call, error) {
	switch {
	case !req.IP.IsValid():
		return nil, Invalid("ip", "it is missing")
	case req.Cost < 0:
		return nil, Invalid("cost", "%d is negative", req.Cost)
	case len(req.Path) > match.MaxPath:
		return nil, Invalid("path", "it is over %d bytes", match.MaxPath)
	}
	c := e.blankCall(req)
	c.req.IP = subject.Addr(req.IP)
	e.watch.Counted(c.req.IP)
	if req.Method != "" || req.Host != "" || req.Path != "" {
		c.target = match.NewTarget(req.Method, req.Host, req.Path)
	}
	return c, nil
}

func (e *Engine) blankCall(req *Request) *call {
	c, _ := calls.Get().(*call)
	c.Engine, c.plan, c.req = e, e.plan.Load(), *req
	c.target, c.standing, c.device, c.agent = match.Target{}, standing{}, 0, ""
	c.scenes, c.overrides, c.ops, c.charges, c.keys = c.scenes[:0], c.overrides[:0], c.ops[:0], c.charges[:0], c.keys[:0]
	return c
}

func (c *call) release() {
	if cap(c.value) <= maxPooledBytes {
		calls.Put(c)
	}
}

// named puts the call into the named scene, unless what it says of itself rules that out.
func (c *call) named(name string, count policy.Count) (*scene, error) {
	sc, err := c.plan.sceneOf(name, count)
	if err == nil && sc.matcher.FitsAsFarAsKnown(&c.target) {
		c.scenes = append(c.scenes, sc)
	}
	return sc, err
}

// push adds an op, and returns it to be completed.
func (c *call) push(r *rule, verb store.Verb, key []byte, limit int64) *store.Op {
	c.ops, c.charges = append(c.ops, store.Op{}), append(c.charges, charge{rule: r, limit: limit})
	op := &c.ops[len(c.ops)-1]
	op.Rule, op.Verb, op.Key, op.Limit, op.Capacity, op.Cost = &r.Rule, verb, key, limit, r.capacity(limit), 1
	return op
}

// charge adds an op for the rule, if the rule applies to this client.
func (c *call) charge(r *rule, verb store.Verb) error {
	if !r.matcher.Fits(&c.target) || c.skips(r) {
		return nil
	}
	key, err := c.key(r)
	var value uint64
	if key != nil && r.distinct != nil {
		value, err = c.hash(r.distinct)
	}
	if err != nil && !r.Shadow {
		return err
	} else if key == nil || r.distinct != nil && value == 0 {
		r.stats.Skipped.Add(1)
		return nil
	}
	op := c.push(r, verb, key, c.limitOf(r))
	switch op.Value = value; {
	case verb == store.Take && r.clearedBySuccess:
		op.Spelling, err = c.spelling()
	case verb == store.Hit && c.req.Cost > 1 && r.distinct == nil && !r.trap:
		op.Cost = min(int64(c.req.Cost), op.Capacity+1)
		if op.Cost > op.Capacity && !r.Shadow {
			return Invalid("cost", "%d can never fit rule %q, which admits %d", c.req.Cost, r.name, op.Capacity)
		}
	}
	return err
}

func (c *call) skips(r *rule) bool {
	// Such a rule has no effect but its site-wide ban, which a protected address never gets.
	onlyBans := r.siteWide && (r.trap || r.scene.count == policy.Responses)
	return r.byAddress && c.allowListed || c.inAny(r.exempt) || onlyBans && c.plan.protects(c.req.IP)
}

func (c *call) chargeAll(rules []*rule, verb store.Verb) error {
	for _, r := range rules {
		if err := c.charge(r, verb); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) limitOf(r *rule) int64 {
	limit := r.limit
	for _, other := range r.limitFor {
		if c.in(other.network) {
			limit = other.limit
			break
		}
	}
	for _, o := range c.overrides {
		if o.fits(r) && !r.trap {
			limit = max(limit, min(o.Limit, r.maxLimit))
		}
	}
	return limit
}

func (c *call) in(n network) bool {
	return n.shared && c.sharedExit && !c.suspended || n.list.Contains(c.req.IP)
}

func (c *call) inAny(networks []network) bool {
	for _, n := range networks {
		if c.in(n) {
			return true
		}
	}
	return false
}
