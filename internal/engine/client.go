package engine

import (
	"cmp"
	"time"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// standing is how an account knows a client. It is part of a ticket.
type standing uint8

const (
	stranger standing = iota
	knownDevice
	knownNetwork
)

// client is what an attempt has found out about who makes it.
type client struct {
	device uint64 // 0 unless it has a good token
	guess  digest

	// known is what the client is, and heldAs whose rules apply: a stranger's, once its own budget is spent.
	known  standing
	heldAs standing
	// repeats means that the account has had this wrong password already.
	repeats bool
	// ownWait is how long until a budget that it has spent has room again.
	ownWait time.Duration

	// solved means that it passed a challenge that was due.
	solved bool
	// budgetSpent is for the verdict of a settle that has used up the client's own budget.
	budgetSpent bool
}

// startOver forgets what an earlier try has found.
func (cl *client) startOver() {
	*cl = client{device: cl.device, guess: cl.guess}
	if cl.device != 0 {
		cl.known = knownDevice
		cl.heldAs = knownDevice
	}
}

func (cl *client) rules(scene *plan.Scene) []*plan.Rule {
	if scene.Attempts == nil { // it is concurrent, and knows no clients
		return scene.Rules
	}
	switch cl.heldAs {
	case knownDevice:
		return scene.Attempts.Device
	case knownNetwork:
		return scene.Attempts.Network
	}
	return scene.Attempts.Stranger
}

// concernsClient leaves out the rules that are about something which this attempt does not have.
func (c *call) concernsClient(rule *plan.Rule) bool {
	switch rule.Role {
	case plan.NetworkLookup:
		return c.client.known != knownNetwork && c.hasOwnAddress()
	case plan.WrongLookup:
		return c.client.guess != noDigest && !c.client.repeats
	case plan.Repeats:
		return c.client.repeats
	}
	if c.countsByDigest(rule) {
		return c.client.guess != noDigest && c.client.heldAs == stranger
	}
	return true
}

// hasOwnAddress is false where the address is a proxy's, or unknown, and so every client's.
func (c *call) hasOwnAddress() bool {
	return c.req.IP != clientip.Unknown && !c.plan.Resolver.Trusts(c.req.IP)
}

func (c *call) completeLookup(op *store.Op, rule *plan.Rule) {
	if rule.Role == plan.WrongLookup {
		op.Value = c.wrongValue()
		return
	}
	op.Key = c.familiarKey(op.Key)
	op.Value = networkOf(c.plan.ClientOf(c.req.IP))
}

// lookupFound reports whether the network is familiar or the password a repeat, so that nothing was reserved.
func (c *call) lookupFound() bool {
	for i := range c.ops {
		if c.ops[i].Verb == store.CheckAbsent && c.ops[i].Found {
			return true
		}
	}
	return false
}

// reconsiderClient reports whether the try has shown that other rules apply.
func (c *call) reconsiderClient() (tryAgain bool) {
	cl := &c.client
	for i, rule := range c.rules {
		if rule.Role == plan.NetworkLookup && c.ops[i].Found {
			cl.known = knownNetwork
			cl.heldAs = knownNetwork
			tryAgain = true
		}
		if rule.Role == plan.WrongLookup && c.ops[i].Found {
			cl.repeats = true
			tryAgain = true
		}
	}
	if !tryAgain && c.isOwnBudgetSpent() {
		cl.heldAs = stranger
		cl.ownWait = min(c.decision.RetryAfter, cmp.Or(cl.ownWait, c.decision.RetryAfter))
		tryAgain = true
	}
	return tryAgain
}

// isOwnBudgetSpent reports whether the refusal is only the end of a known client's own budget.
func (c *call) isOwnBudgetSpent() bool {
	if c.decision.Verdict != decision.Deny || c.decision.Reason != decision.Limit {
		return false
	}
	rule := c.plan.Rule(c.decision.Scene, c.decision.Rule)
	return rule != nil && rule.Role == plan.OwnBudget
}

// shortenWait tells a known client that its own budget comes back before the strangers' does.
func (c *call) shortenWait() {
	if c.client.ownWait > 0 {
		c.decision.RetryAfter = min(c.decision.RetryAfter, c.client.ownWait)
	}
}
