package plan

import (
	"slices"
	"time"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// The values that iplock's own rules count by. They start with an underscore, which no policy's names may.
const (
	ByDevice  = "_device"
	ByNetwork = "_network" // the client's address, as something that the allow list does not exempt
	ByDigest  = "_digest"  // the password's, whatever attributes there are
)

const (
	day = 24 * time.Hour
	// homeLock is how long a run of wrong passwords from a familiar network is held against it.
	homeLock = 30 * time.Minute
	// A shared exit's people mistype sharedFactor times as much as one household, up to the longest sliding log.
	sharedFactor   = 10
	maxSharedLimit = 5000
	// maxWrongPasswords are remembered for an account.
	maxWrongPasswords = 50
	// maxSpellings of an account can have familiar networks, beside its plain one.
	maxSpellings = 8
	// maxAccountsAtAddress are counted to judge an address.
	maxAccountsAtAddress = 1000
)

// Role says what a rule does for an attempt.
type Role uint8

// The roles.
const (
	// Ordinary is any rule of the policy.
	Ordinary Role = iota
	// OwnBudget is a known client's. Once one is spent, the client is held to the strangers' rules.
	OwnBudget
	// CountOnly counts a known client's failure in an ordinary rule, which does not refuse that client.
	CountOnly
	// NetworkLookup asks whether the client's network is familiar, and WrongLookup whether its password
	// has been counted before. If so, the ops after it reserve nothing, and the engine tries again as that.
	NetworkLookup
	WrongLookup
	// Repeats caps how often one wrong password may be tried again.
	Repeats
	// Bookkeeping is a set that is written after an attempt, and refuses nothing.
	Bookkeeping
)

// AttemptRules are the rules of a failures scene for each kind of client, in the order of their ops.
type AttemptRules struct {
	Stranger []*Rule
	// Device is nil in a scene without devices, and Network in one without familiar networks.
	Device  []*Rule
	Network []*Rule

	DeviceLife time.Duration
	// Wrong is the set of an account's wrong passwords, and Repeats counts the tries of each.
	Wrong   *Rule
	Repeats *Rule
	// Familiar is nil in a scene without familiar networks.
	Familiar *Familiar
}

// KnowsClients reports whether a success can make a client known, as a device or by its network.
func (a *AttemptRules) KnowsClients() bool { return a.Device != nil || a.Familiar != nil }

// Familiar is the keys of a scene with familiar networks.
type Familiar struct {
	// Networks is the set of an account's networks. Each spelling of the account has its own, listed in Spellings.
	Networks  *Rule
	Spellings *Rule
	// InARow count an account's failures from one of them, until it logs in there.
	InARow []*Rule
	// Failed and Entered are the sets of accounts that an address has failed on, and logged in to, within a day.
	Failed  *Rule
	Entered *Rule
}

// attemptCompiler adds iplock's own rules to a scene.
type attemptCompiler struct {
	plan  *Plan
	scene *Scene
	stats *events.Stats
}

func (p *Plan) compileAttempts(scene *Scene, source policy.Scene, stats *events.Stats) *AttemptRules {
	c := attemptCompiler{p, scene, stats}
	a := &AttemptRules{
		Wrong:   c.set("_wrong", WrongLookup, policy.ByAccount, maxWrongPasswords, day),
		Repeats: c.budget(Repeats, policy.Rule{Name: "_repeats", By: []string{policy.ByAccount, ByDigest}, Limit: policy.MaxRepeats, Window: day}),
	}
	a.Repeats.Durable = false // no digest of a password goes to disk
	// A known client is spared the rules that strangers can fill against it.
	forAll := slices.DeleteFunc(slices.Clone(scene.Rules), func(r *Rule) bool {
		return r.ByAddress || r.ByGeo || r.ByAccount || r.CountsBy(policy.ByScene) || r.KeepOnSuccess
	})
	around := func(rules ...[]*Rule) []*Rule {
		return slices.Concat([]*Rule{a.Wrong}, slices.Concat(rules...), []*Rule{a.Repeats})
	}
	a.Stranger = around(scene.Rules)
	if source.Devices != nil {
		devices := source.Devices.WithDefaults()
		a.Device = around(c.deviceBudgets(devices), forAll)
		a.DeviceLife = devices.Lifetime
	}
	if source.Familiar != nil {
		familiar := source.Familiar.WithDefaults(source.Rules)
		budgets := c.networkBudgets(familiar)
		a.Familiar = c.familiar(familiar, budgets[:2])
		a.Network = around(budgets, forAll, c.countOnly())
		a.Stranger = slices.Insert(a.Stranger, 0, a.Familiar.Networks)
	}
	return a
}

// deviceBudgets are a device's own, and that of all the account's devices.
func (c attemptCompiler) deviceBudgets(source policy.Devices) []*Rule {
	one := c.budget(OwnBudget, policy.Rule{Name: "_device", By: []string{ByDevice}, Limit: source.Limit, Window: source.Window})
	one.ClearedBySuccess = true
	every := c.budget(OwnBudget, policy.Rule{Name: "_devices", By: []string{policy.ByAccount}, Limit: source.AccountLimit, Window: source.Window})
	return []*Rule{one, every}
}

// networkBudgets are the account's from one network, briefly and for the whole window; its own
// from all of them; and the network's for all accounts.
func (c attemptCompiler) networkBudgets(source policy.Familiar) (budgets []*Rule) {
	here := []string{policy.ByAccount, ByNetwork}
	for _, rule := range []policy.Rule{
		{Name: "_network", By: here, Limit: source.Limit, Window: min(homeLock, source.Window)},
		{Name: "_network_day", By: here, Limit: 2 * source.Limit, Window: source.Window},
		{Name: "_networks", By: []string{policy.ByAccount}, Limit: source.AccountLimit, Window: source.Window},
		{
			Name: "_network_ip", By: []string{policy.ByIP}, Limit: source.AddressLimit, Window: source.Window,
			LimitFor: map[string]int{policy.Shared: max(source.AddressLimit, min(sharedFactor*source.AddressLimit, maxSharedLimit))},
		},
	} {
		rule.Algorithm = policy.Sliding
		budgets = append(budgets, c.budget(OwnBudget, rule))
	}
	return budgets
}

func (c attemptCompiler) familiar(source policy.Familiar, inARow []*Rule) *Familiar {
	f := &Familiar{
		Networks:  c.set("_familiar", NetworkLookup, policy.ByAccount, source.Networks, source.Lifetime),
		Spellings: c.set("_spellings", Bookkeeping, policy.ByAccount, maxSpellings, source.Lifetime),
		InARow:    inARow,
		Failed:    c.set("_failed", Bookkeeping, policy.ByIP, maxAccountsAtAddress, day),
		Entered:   c.set("_entered", Bookkeeping, policy.ByIP, maxAccountsAtAddress, day),
	}
	for _, rule := range []*Rule{f.Networks, f.Spellings} {
		rule.Durable = true
		rule.Valuable = true
	}
	return f
}

// countOnly returns the short rules by address and account. Failures from a familiar network still
// count in them, so that a client which has spent its own budget is locked out, and gets no second one.
func (c attemptCompiler) countOnly() (rules []*Rule) {
	for _, rule := range c.scene.Rules {
		if (rule.ByAddress || rule.ByAccount) && !rule.KeepOnSuccess && !rule.NamesGuess {
			rule.CountOnly = new(*rule)
			rule.CountOnly.Role = CountOnly
			rule.CountOnly.Advisory = true
			rule.CountOnly.Holds = false
			rule.CountOnly.Rolling = false
			rules = append(rules, rule.CountOnly)
		}
	}
	return rules
}

// budget is a rule that can refuse, and so one that operators see.
func (c attemptCompiler) budget(role Role, source policy.Rule) *Rule {
	rule := c.plan.compileRule(c.scene, source, c.stats)
	rule.Role = role
	rule.ClearedBySuccess = false
	c.scene.ownRules = append(c.scene.ownRules, rule)
	return rule
}

// set is a key that holds values for a while. It has no metrics.
func (c attemptCompiler) set(name string, role Role, by string, size int, life time.Duration) *Rule {
	rule := c.plan.compileRule(c.scene, policy.Rule{Name: name, By: []string{by}, Limit: size, Window: life}, new(events.Stats))
	rule.Role = role
	rule.Rule = store.Rule{Form: store.SlidingDistinct, Window: life.Milliseconds()}
	return rule
}
