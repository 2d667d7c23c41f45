package engine

import (
	"cmp"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/clientip"
	"github.com/iplock/iplock/internal/match"
	"github.com/iplock/iplock/internal/netlist"
	"github.com/iplock/iplock/policy"
)

// plan is a policy compiled for the hot path. It never changes: a reload swaps it whole.
type plan struct {
	source      policy.Policy
	scenes      map[string]*scene
	matched     []*scene // those with a match, by name
	traffic     []*rule  // those that HTTP traffic is charged to
	allow, deny *netlist.List
	networks    map[string]*netlist.List
	resolver    *clientip.Resolver
	ipv6Bits    int
	account     field
	fields      map[string]*field // all that a subject can name
	usesShared  bool              // some rule treats shared exits apart
	signs       bool              // some scene has devices or a challenge
	stats       *Tally            // for decisions that belong to no scene
}

type scene struct {
	name      string
	count     policy.Count
	matcher   *match.Matcher
	login     *policy.Login
	allowOnly []network
	outage    policy.Outage
	shadow    bool
	busyWait  time.Duration
	rules     []*rule
	// forDevices replaces rules for a known device.
	forDevices            []*rule
	deviceLife            time.Duration
	challengeWhenDegraded bool
	stats                 *Tally
}

// network is a named list, or the detected shared exits.
type network struct {
	list   *netlist.List
	shared bool
}

// field is one of the names that a rule counts by.
type field struct {
	name string
	policy.Attribute
}

var secretName = regexp.MustCompile(`(?i)key|token|secret|session|password|auth`)

func compile(p policy.Policy, files map[string]*netlist.File, s *Stats) *plan {
	opened := func(paths []string) (list []*netlist.File) {
		for _, path := range paths {
			list = append(list, files[path])
		}
		return list
	}
	pl := &plan{
		source:   p,
		fields:   map[string]*field{},
		scenes:   map[string]*scene{},
		allow:    netlist.New(p.Lists.Allow, opened(p.Lists.AllowFiles)...),
		deny:     netlist.New(p.Lists.Deny, opened(p.Lists.DenyFiles)...),
		networks: map[string]*netlist.List{},
		resolver: clientip.New(p.ClientIP, opened(p.ClientIP.TrustedProxyFiles)),
		ipv6Bits: cmp.Or(p.ClientIP.IPv6Prefix, policy.DefaultIPv6Prefix),
		stats:    s.tally("", ""),
	}
	pl.account = pl.field(policy.ByAccount)
	for name := range p.Attributes {
		pl.field(name)
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(p.Networks)), maps.Keys(p.NetworkFiles)) {
		pl.networks[name] = netlist.New(p.Networks[name], opened(p.NetworkFiles[name])...)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		sc := pl.compileScene(name, p.Scenes[name], s)
		if pl.scenes[name] = sc; sc.matcher != nil {
			pl.matched = append(pl.matched, sc)
		}
	}
	pl.traffic = trafficRules(pl.matched)
	return pl
}

func (pl *plan) compileScene(name string, source policy.Scene, s *Stats) *scene {
	sc := &scene{
		name:      name,
		count:     source.Count,
		matcher:   match.Compile(source.Match),
		login:     source.Login,
		allowOnly: pl.networksNamed(source.AllowOnly),
		outage:    cmp.Or(source.Outage, pl.source.Outage, policy.OutageLocal),
		shadow:    source.Shadow || pl.source.Shadow,
		busyWait:  cmp.Or(source.BusyWait, policy.DefaultBusyWait),
		stats:     s.tally(name, ""),
	}
	compile := func(r policy.Rule) *rule {
		compiled := pl.compileRule(sc, r, cmp.Or(source.AttemptTimeout, policy.DefaultAttemptTimeout))
		compiled.stats = s.tally(name, r.Name)
		return compiled
	}
	for _, r := range source.Rules {
		sc.rules = append(sc.rules, compile(r))
	}
	challenges := slices.ContainsFunc(sc.rules, func(r *rule) bool { return r.challenge && !r.Shadow })
	sc.challengeWhenDegraded = challenges && (source.ChallengeWhenDegraded == nil || *source.ChallengeWhenDegraded)
	if source.Devices != nil {
		devices := source.Devices.WithDefaults()
		sc.forDevices, sc.deviceLife = deviceRules(sc, devices, compile), devices.Lifetime
	}
	pl.signs = pl.signs || challenges || source.Devices != nil
	return sc
}

func (pl *plan) field(name string) field {
	f := field{name: name, Attribute: pl.source.Attributes[name]}
	f.Secret = f.Secret || secretName.MatchString(name)
	if name == policy.ByAccount {
		f.Normalize = cmp.Or(f.Normalize, policy.Fold)
	}
	f.Normalize = cmp.Or(f.Normalize, policy.Exact)
	if !isAddress(name) {
		pl.fields[name] = new(f)
	}
	return f
}

func (pl *plan) network(name string) network {
	pl.usesShared = pl.usesShared || name == policy.Shared
	return network{list: pl.networks[name], shared: name == policy.Shared}
}

func (pl *plan) networksNamed(names []string) (networks []network) {
	for _, name := range names {
		networks = append(networks, pl.network(name))
	}
	return networks
}

// protects reports whether a site-wide ban of the address could take the whole site down.
func (pl *plan) protects(addr netip.Addr) bool {
	return addr.IsLoopback() || addr == clientip.Unknown || pl.resolver.Trusts(addr)
}

func (pl *plan) sceneNamed(name string) (*scene, error) {
	if sc := pl.scenes[name]; sc != nil {
		return sc, nil
	}
	return nil, Invalid("scene", "the policy has no scene %.70q", name)
}

// sceneOf returns the named scene, which must count the given kind of event.
func (pl *plan) sceneOf(name string, count policy.Count) (*scene, error) {
	sc, err := pl.sceneNamed(name)
	if err == nil && sc.count != count {
		return nil, Invalid("scene", "%q counts %s, not %s: %s", name, sc.count, count, verbFor[sc.count])
	}
	return sc, err
}

// ruleOf returns the rule that a key belongs to, or nil if the policy no longer has it.
func (pl *plan) ruleOf(key string) *rule {
	sceneName, rest, _ := strings.Cut(key, ":")
	ruleName, _, whole := strings.Cut(rest, ":")
	if sc := pl.scenes[sceneName]; sc != nil && whole {
		return sc.rule(ruleName)
	}
	return nil
}

var verbFor = map[policy.Count]string{
	policy.Failures:  "begin an attempt instead",
	policy.Requests:  "check a request instead",
	policy.Responses: "observe a response instead",
}

// everyRule adds the devices' own two to the scene's rules.
func (sc *scene) everyRule() []*rule {
	return slices.Concat(sc.rules, sc.forDevices[:min(2, len(sc.forDevices))])
}

func (sc *scene) rule(name string) *rule {
	for _, rules := range [...][]*rule{sc.rules, sc.forDevices} {
		for _, r := range rules {
			if r.name == name {
				return r
			}
		}
	}
	return nil
}
