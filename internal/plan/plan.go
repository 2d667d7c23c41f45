// Package plan compiles a policy into the form that decisions read: scenes,
// rules, their keys in the store, and the address lists. It needs no store.
package plan

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/policy"
)

// Plan is a compiled policy. It never changes: a reload swaps it whole. Only
// the lists and tables in it follow their files.
type Plan struct {
	Source policy.Policy
	Scenes map[string]*Scene
	// MatchedScenes are those with a match, which HTTP traffic finds by itself. They are sorted by name.
	MatchedScenes []*Scene
	// CreditingScenes are those with credit_served: each page that a client is served makes up for one miss.
	CreditingScenes []*Scene
	// ConcurrentScenes are the matched ones that limit what is in flight.
	ConcurrentScenes []*Scene
	// ShareRules watch for an attack on a whole scene.
	ShareRules []*Rule
	// TrafficRules are what a request is held to before the application sees it, in order.
	TrafficRules []*Rule
	// AddressRules are those of TrafficRules that need no value from the client.
	AddressRules []*Rule
	// ResponseRules are those of the matched scenes that count responses.
	ResponseRules []*Rule

	// WebPorts are those that a web ban closes in the firewall.
	WebPorts []int

	Allow    *netlist.List
	Deny     *netlist.List
	Networks map[string]*netlist.List
	Resolver *clientip.Resolver

	// Retention is zero if no history is kept.
	Retention time.Duration

	IPv6Bits int
	Account  Field
	// Fields are all that an operator's subject can name, but for addresses.
	Fields map[string]*Field

	UsesSharedExits bool          // some rule treats shared exits apart
	BanScenes       []*Scene      // they count other scenes' bans
	HasAllowOnly    bool          // some scene admits only some networks
	HasCalendars    bool          // some rule counts by the day or month
	HasRefunds      bool          // some scene charges only the requests that it allows
	NeedsKeys       bool          // some scene signs device tokens or challenges, or digests passwords
	Tally           *events.Tally // of the decisions that belong to no scene

	logins []*Login
	files  Files
}

// Network is a named list, or the detected shared exits.
type Network struct {
	List        *netlist.List
	SharedExits bool
}

// Compile expects a valid policy, and its files.
func Compile(source policy.Policy, files Files, stats *events.Stats) *Plan {
	p := &Plan{
		Source:   source,
		files:    files,
		Scenes:   map[string]*Scene{},
		Allow:    files.allowList(source.Lists),
		Deny:     files.list(source.Lists.Deny, source.Lists.DenyFiles),
		Networks: map[string]*netlist.List{},
		Resolver: clientip.New(source.ClientIP, files.tablesOf(nil, source.ClientIP.TrustedProxyFiles)),
		IPv6Bits: cmp.Or(source.ClientIP.IPv6Prefix, policy.DefaultIPv6Prefix),
		Fields:   map[string]*Field{},
		Tally:    stats.Tally(decision.RuleID{}),
	}
	if !source.History.Disabled {
		p.Retention = cmp.Or(source.History.Retention, policy.DefaultRetention)
	}
	p.Account = p.compileField(policy.ByAccount)
	for name := range source.Attributes {
		p.compileField(name)
	}
	for kind := range files.geo {
		p.compileField(string(kind))
	}
	for name, entries := range networksOf(source) {
		p.Networks[name] = files.list(entries, source.NetworkFiles[name])
	}
	for _, name := range slices.Sorted(maps.Keys(source.Scenes)) {
		scene := p.compileScene(name, source.Scenes[name], stats)
		p.Scenes[name] = scene
		if scene.Count == policy.Bans {
			p.BanScenes = append(p.BanScenes, scene)
		}
		if scene.CreditServed {
			p.CreditingScenes = append(p.CreditingScenes, scene)
		}
		if scene.Matcher != nil {
			p.MatchedScenes = append(p.MatchedScenes, scene)
		}
		if scene.Matcher != nil && scene.Count == policy.Concurrent {
			p.ConcurrentScenes = append(p.ConcurrentScenes, scene)
		}
	}
	for name, scene := range p.Scenes {
		scene.Completes = p.Scenes[source.Scenes[name].Completes]
	}
	p.orderTrafficRules()
	p.findWeb()
	return p
}

// orderTrafficRules puts traps first, so that a client over some limit still springs them.
// A site-wide responses rule is left out: its bans are entries, which cost no round trip.
func (p *Plan) orderTrafficRules() {
	var traps, responseBans, limits []*Rule
	for _, scene := range p.MatchedScenes {
		switch {
		case scene.Count == policy.Responses:
			p.ResponseRules = append(p.ResponseRules, scene.Rules...)
			responseBans = append(responseBans, scene.Rules...)
		case scene.Count == policy.Requests && scene.HasTrap():
			traps = append(traps, scene.Rules...)
		case scene.Count == policy.Requests:
			limits = append(limits, scene.Rules...)
		}
	}
	responseBans = slices.DeleteFunc(responseBans, func(r *Rule) bool { return r.SiteWide })
	orderForRefunds(limits)
	p.TrafficRules = slices.Concat(traps, responseBans, limits)
	p.AddressRules = slices.DeleteFunc(slices.Clone(p.TrafficRules), (*Rule).readsValues)
}

func (p *Plan) compileNetwork(name string) Network {
	if name == policy.Shared {
		p.UsesSharedExits = true
	}
	return Network{List: p.Networks[name], SharedExits: name == policy.Shared}
}

func (p *Plan) compileNetworks(names []string) (networks []Network) {
	for _, name := range names {
		networks = append(networks, p.compileNetwork(name))
	}
	return networks
}

// Protects reports whether a site-wide ban of the address could take the whole site down.
func (p *Plan) Protects(addr netip.Addr) bool {
	return addr.IsLoopback() || addr == clientip.Unknown || p.Resolver.Trusts(addr)
}

// ClientOf returns the addresses that count as one client with addr.
func (p *Plan) ClientOf(addr netip.Addr) netip.Prefix { return subject.Client(addr, p.IPv6Bits) }

// Scene returns the named scene. The error is a caller's mistake.
func (p *Plan) Scene(name string) (*Scene, error) {
	scene := p.Scenes[name]
	if scene == nil {
		return nil, decision.Invalid("scene", "the policy has no scene %.70q", name)
	}
	return scene, nil
}

// NeedsAddress reports whether the named scene judges by the client's address. So does one that does not exist.
func (p *Plan) NeedsAddress(name string) bool {
	scene := p.Scenes[name]
	if scene == nil || len(p.Source.Scenes[name].AllowOnly) > 0 {
		return true
	}
	return slices.ContainsFunc(scene.Rules, func(r *Rule) bool { return r.ByAddress || r.ByGeo || r.Distinct != nil && isAddress(r.Distinct.Name) })
}

var verbFor = map[policy.Count]string{
	policy.Failures:   "begin an attempt instead",
	policy.Concurrent: "begin an attempt instead",
	policy.Requests:   "check a request instead",
	policy.Responses:  "observe a response instead",
	policy.Bans:       "it counts them by itself",
}

// SceneCounting returns the named scene, which must count the given kind of event.
func (p *Plan) SceneCounting(name string, count policy.Count) (*Scene, error) {
	scene, err := p.Scene(name)
	if err == nil && scene.Count != count {
		return nil, decision.Invalid("scene", "%q counts %s, not %s: %s", name, scene.Count, count, verbFor[scene.Count])
	}
	return scene, err
}

// Rule returns nil if the policy has no such rule.
func (p *Plan) Rule(scene, name string) *Rule {
	if found := p.Scenes[scene]; found != nil {
		return found.Rule(name)
	}
	return nil
}

// Shadows reports whether the whole policy, or the rule if it still has it, is in shadow mode.
func (p *Plan) Shadows(scene, name string) bool {
	rule := p.Rule(scene, name)
	return p.Source.Shadow || rule != nil && rule.Shadow
}

// RuleOfKey returns the rule that a key belongs to, or nil if the policy no longer has it.
func (p *Plan) RuleOfKey(key string) *Rule {
	scene, rest, _ := strings.Cut(key, ":")
	name, _, hasSubject := strings.Cut(rest, ":")
	if !hasSubject {
		return nil
	}
	return p.Rule(scene, name)
}
