package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/policy"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// homeLock is how long a run of wrong passwords from a familiar network is held against it.
	homeLock = 30 * time.Minute
	// A shared exit gets sharedFactor times the budget of one address, up to what a sliding window can hold.
	sharedFactor   = 10
	maxSharedLimit = 5000
)

// Attempts is how a failures scene keeps its records.
type Attempts struct {
	// Rules are all that count in a record, in the order in which they are named in a refusal.
	Rules []*Rule
	Kinds []*RecordKind
	// Home is the account's record within its tenant: it has its networks and wrong passwords. Account and
	// Address have the history. Home is Account, unless every rule tells accounts apart by an attribute too.
	Home, Account, Address *RecordKind

	// DeviceLife is zero in a scene without devices.
	DeviceLife  time.Duration
	HasFamiliar bool
	// LocksAccounts is false if no rule counts by account, as for ssh, where every scanner tries root.
	LocksAccounts bool
}

// KnowsClients reports whether a success can make a client known, as a device or by its network.
func (a *Attempts) KnowsClients() bool { return a.DeviceLife > 0 || a.HasFamiliar }

// HasTenants reports whether one name can be several accounts.
func (a *Attempts) HasTenants() bool { return a.Home != a.Account }

// AccountIn returns the account's name in the subject of a home record.
func (a *Attempts) AccountIn(home string) string {
	parts := strings.Split(home, separator)
	if len(parts) != len(a.Home.By) {
		return home
	}
	return parts[slices.IndexFunc(a.Home.By, func(f Field) bool { return f.Name == policy.ByAccount })]
}

// RecordKind is the records of one scene and one `by`.
type RecordKind struct {
	attempt.Kind
	Scene *Scene
	// KeyPrefix is "scene:by:". The subject follows it, as in the keys of its rules.
	KeyPrefix string
	By        []Field
	ByAccount bool
	// ByGuess means that its keys have the digests of passwords in them.
	ByGuess bool
}

// KindOfKey returns nil if the policy has no such records.
func (p *Plan) KindOfKey(key string) *RecordKind {
	name, _, _ := strings.Cut(key, ":")
	if scene := p.Scenes[name]; scene != nil && scene.Attempts != nil {
		for _, kind := range scene.Attempts.Kinds {
			if strings.HasPrefix(key, kind.KeyPrefix) {
				return kind
			}
		}
	}
	return nil
}

// attemptCompiler sorts a scene's rules into records, and adds iplock's own budgets.
type attemptCompiler struct {
	*Attempts
	plan     *Plan
	scene    *Scene
	stats    *events.Stats
	familiar policy.Familiar
	home     []string
}

func (p *Plan) compileAttempts(scene *Scene, source policy.Scene, stats *events.Stats) *Attempts {
	c := attemptCompiler{Attempts: &Attempts{HasFamiliar: source.Familiar != nil}, plan: p, scene: scene, stats: stats, home: homeOf(source.Rules)}
	if c.HasFamiliar {
		c.familiar = *source.Familiar
	}
	c.familiar = c.familiar.WithDefaults(source.Rules)

	c.Home = c.kind(c.home, "")
	c.Account = c.kind([]string{policy.ByAccount}, "")
	c.Address = c.kind([]string{policy.ByIP}, "")
	c.LocksAccounts = slices.ContainsFunc(scene.Rules, func(r *Rule) bool { return r.ByAccount })
	c.Home.IsHome = true
	c.Account.Retention = p.Retention.Milliseconds()
	c.Address.Retention = p.Retention.Milliseconds()
	c.Address.IsAddress = true
	c.Address.HasFamiliar = c.HasFamiliar

	if source.Devices != nil {
		c.DeviceLife = source.Devices.WithDefaults().Lifetime
	}
	if devices := cmp.Or(source.Devices, p.Source.Scenes[source.Completes].Devices); devices != nil {
		c.addDeviceBudgets(devices.WithDefaults())
	}
	if c.HasFamiliar {
		c.addNetworkBudgets()
	}
	for i, rule := range scene.Rules {
		if rule.Share == 0 {
			c.addRule(rule, source.Rules[i].By, c.standingsOf(rule))
		}
	}
	if subnet, isAdded := SubnetBudget(source); isAdded {
		c.addBudget(subnet, attempt.Rule{Judges: attempt.Stranger, Counts: attempt.Stranger, Trickles: subnet.Ban == nil})
	}
	c.addUnansweredBudgets(source)
	repeats := policy.Rule{Name: "_repeats", By: c.home, Limit: policy.MaxRepeats, Window: day}
	c.addBudget(repeats, attempt.Rule{Judges: attempt.Anyone, Scope: attempt.PerGuess, Secret: true})
	return c.Attempts
}

// homeOf returns what tells accounts apart: the name, and each attribute that all of the account's rules combine it with.
func homeOf(rules []policy.Rule) (home []string) {
	for _, rule := range rules {
		switch {
		case !slices.Contains(rule.By, policy.ByAccount) || slices.ContainsFunc(rule.By, isAddress):
		case home == nil:
			home = slices.DeleteFunc(slices.Clone(rule.By), func(name string) bool { return name == policy.ByGuess || name == policy.ByPath })
		default:
			home = slices.DeleteFunc(home, func(name string) bool { return !slices.Contains(rule.By, name) })
		}
	}
	if home == nil {
		return []string{policy.ByAccount}
	}
	return home
}

// standingsOf says whom a rule of the policy judges and counts. A known client is spared the rules that strangers could
// fill to lock it out. But failures from a familiar network still count in the rules by address or account without
// keep_on_success, so that a client which has spent its own budget gets no second one as a stranger.
func (c attemptCompiler) standingsOf(r *Rule) attempt.Rule {
	terms := attempt.Rule{Judges: attempt.Stranger, Counts: attempt.Stranger, ClearedBySuccess: r.ByAccount && !r.KeepOnSuccess, Secret: r.NamesGuess}
	switch {
	case r.KeepOnSuccess || r.NamesGuess && c.plan.Fields[policy.ByGuess].IsGuess:
	case r.ByAddress || r.ByAccount:
		terms.Counts |= attempt.Network
	case !r.ByGeo && !r.CountsBy(policy.ByScene):
		terms.Judges = attempt.Anyone
		terms.Counts = attempt.Anyone
	}
	return terms
}

// addDeviceBudgets adds one budget for each device, and one for all of an account's devices together.
func (c attemptCompiler) addDeviceBudgets(source policy.Devices) {
	all := attempt.Rule{Judges: attempt.Device, Counts: attempt.Device, Own: true}
	one := all
	one.Scope = attempt.PerDevice
	one.ClearedBySuccess = true
	all.Unanswered = attempt.Device
	c.addBudget(policy.Rule{Name: "_device", By: c.home, Limit: source.Limit, Window: source.Window}, one)
	c.addBudget(policy.Rule{Name: "_devices", By: c.home, Limit: source.AccountLimit, Window: source.Window}, all)
}

// addNetworkBudgets adds four budgets: a short and a long one for an account on one familiar network,
// one for the account on all of them, and one for an address over all accounts.
func (c attemptCompiler) addNetworkBudgets() {
	source := c.familiar
	all := attempt.Rule{Judges: attempt.Network, Counts: attempt.Network, Own: true}
	one := all
	one.Scope = attempt.PerNetwork
	sliding := func(name string, by []string, limit int, window time.Duration) policy.Rule {
		return policy.Rule{Name: name, By: by, Algorithm: policy.Sliding, Limit: limit, Window: window}
	}
	c.addBudget(sliding("_network", c.home, source.Limit, min(homeLock, source.Window)), one)
	c.addBudget(sliding("_network_day", c.home, 2*source.Limit, source.Window), one)
	everywhere := all
	everywhere.Unanswered = attempt.Network
	c.addBudget(sliding("_networks", c.home, source.AccountLimit, source.Window), everywhere)
	address := sliding("_network_ip", []string{policy.ByIP}, source.AddressLimit, source.Window)
	address.LimitFor = map[string]int{policy.Shared: max(source.AddressLimit, min(sharedFactor*source.AddressLimit, maxSharedLimit))}
	c.addBudget(address, all)
}

// addUnansweredBudgets limits the attempts that the application has not answered. They cannot be free, since an attacker
// may be able to break the answer after the password is checked. Those of a known client count in its own budgets.
func (c attemptCompiler) addUnansweredBudgets(source policy.Scene) {
	// In a scene that locks no account, this one counts nothing. It still makes every login read the account's record.
	terms := attempt.Rule{Judges: attempt.Stranger}
	account, isInForce := UnansweredBudget(source)
	if isInForce {
		terms.Unanswered = attempt.Stranger
	}
	c.addBudget(account, terms)
	if subnet, limitsAddresses := subnetRule(source); limitsAddresses {
		subnet.Name = "_unanswered_subnet"
		c.addBudget(subnet, attempt.Rule{Judges: attempt.Stranger, Unanswered: attempt.Anyone, Trickles: true})
	}
}

func (c attemptCompiler) addBudget(source policy.Rule, terms attempt.Rule) {
	rule := c.plan.compileRule(c.scene, source, c.stats)
	c.scene.ownRules = append(c.scene.ownRules, rule)
	c.addRule(rule, source.By, terms)
}

func (c attemptCompiler) addRule(rule *Rule, by []string, terms attempt.Rule) {
	terms.Rule = &rule.Rule
	terms.ID = attempt.IDOf(rule.Name)
	terms.Name = rule.Name
	terms.Limit = rule.Limit
	isSpray := slices.Contains(by, policy.ByGuess) && c.plan.Fields[policy.ByGuess].IsGuess
	terms.Forgives = !rule.ByAccount && (rule.ByAddress || isSpray)
	terms.Grows = terms.Forgives && !isSpray
	rule.Login = terms
	apart := ""
	if rule.Calendar != nil { // its keys end with the day or month, so it needs records of its own
		apart = "@" + rule.Name
	}
	rule.Record = c.kind(by, apart)
	rule.Record.Forgives = rule.Record.Forgives || terms.Forgives
	rule.Record.Grows = rule.Record.Grows || terms.Grows
	rule.Record.Rules = append(rule.Record.Rules, &rule.Login)
	c.Rules = append(c.Rules, rule)
}

func (c attemptCompiler) kind(by []string, apart string) *RecordKind {
	prefix := c.scene.Name + ":" + strings.Join(by, "+") + apart + ":"
	for _, kind := range c.Kinds {
		if kind.KeyPrefix == prefix {
			return kind
		}
	}
	kind := &RecordKind{
		Kind:  attempt.Kind{Timeout: c.scene.AttemptTimeout.Milliseconds(), Networks: c.familiar.Networks, NetworkLife: c.familiar.Lifetime.Milliseconds()},
		Scene: c.scene, KeyPrefix: prefix, ByAccount: slices.Contains(by, policy.ByAccount), ByGuess: slices.Contains(by, policy.ByGuess),
	}
	for _, name := range by {
		kind.By = append(kind.By, c.plan.compileField(name))
	}
	c.Kinds = append(c.Kinds, kind)
	return kind
}
