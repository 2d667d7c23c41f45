// Package blocks turns a node's lists and bans into the plain ranges that a firewall can hold.
package blocks

import (
	"context"
	"hash/fnv"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"go4.org/netipx"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/base/pace"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
)

const (
	// sharedPoll is how soon another node's ban is seen, which is no event here.
	sharedPoll = 250 * time.Millisecond
	// After making the lists, the source rests restFactor times as long as that took, up to maxRest.
	restFactor = 4
	maxRest    = time.Second
)

// WebBans names the list of the bans that close only the web's ports.
const WebBans = "web_bans"

// List is ranges that do not overlap, in order. It must not be changed.
type List struct {
	// Name is deny_list for the policy's, bans for the entries, [WebBans], or scene_ and a scene's name.
	Name string
	// Ports is empty for every port.
	Ports []int
	// Cuts means that open connections to those ports end too.
	Cuts bool
	// Version changes when the blocks do.
	Version string
	Blocks  []Block
}

// State is all that is to be kept out.
type State struct {
	Lists []*List
	// Partial means that the store could not be read, so that bans may be missing.
	Partial bool
}

// Source is safe for concurrent use.
type Source struct {
	core *node.Core
	// banned has a signal after a ban on this node.
	banned    chan struct{}
	subscribe sync.Once

	mu        sync.Mutex
	restUntil time.Time
	made      inputs
	spared    *netipx.IPSet
	// sparedUntil is when the first entry ends that spares an address.
	sparedUntil time.Time
	gateways    gateways
	denied      *List
	entries     *List
	web         *List
	// inScenes are the operators' bans that hold in one scene, by the scene's name.
	inScenes map[string][]Block
	scenes   sceneBans
}

// inputs tell whether the lists that come from memory need to be made anew.
type inputs struct {
	plan    *plan.Plan
	loads   int64
	entries int64
}

// NewSource does no work until it is asked.
func NewSource(core *node.Core) *Source {
	return &Source{core: core, banned: make(chan struct{}, 1), scenes: sceneBans{core: core}}
}

// Await returns the state once done says that it will do, or when ctx ends.
func (s *Source) Await(ctx context.Context, done func(State) bool) State {
	s.subscribe.Do(func() {
		s.core.Events.Subscribe(func(events.Event) {
			select {
			case s.banned <- struct{}{}:
			default:
			}
		}, events.Ban, events.Operator)
	})
	interval := pace.Beat
	if s.core.Shared {
		interval = sharedPoll
	}
	for {
		state := s.Current(context.WithoutCancel(ctx))
		if done(state) {
			return state
		}
		select {
		case <-ctx.Done():
			return state
		case <-s.banned:
		case <-pace.Next(interval):
		}
	}
}

// Current returns the state. If making it is costly, it waits a little first, so that asking often cannot take a processor.
func (s *Source) Current(ctx context.Context) State {
	s.mu.Lock()
	defer s.mu.Unlock()
	time.Sleep(time.Until(s.restUntil))
	start := time.Now()
	p := s.core.Plan()
	s.renewFromMemory(p)
	byScene, complete := s.scenes.read(ctx, p)
	state := State{Lists: []*List{s.denied, s.entries, s.web}, Partial: !complete}
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		if scene := p.Scenes[name]; scene.Ports != nil {
			banned := slices.Concat(s.gateways.spare(byScene[name], scene.OffWeb), s.inScenes[name])
			state.Lists = append(state.Lists, newList("scene_"+name, scene.Ports, flatten(banned, s.spared)))
		}
	}
	s.restUntil = time.Now().Add(min(restFactor*time.Since(start), maxRest))
	return state
}

func (s *Source) renewFromMemory(p *plan.Plan) {
	now := inputs{p, p.Allow.Loads() + p.Deny.Loads() + p.Resolver.Trusted().Loads(), s.core.Entries.Changes()}
	if now == s.made && !entries.EndsLater(s.core.Now(), s.sparedUntil) {
		return
	}
	all := s.core.Entries.All()
	before := s.spared
	s.noteSpared(p, all)
	if now.plan != s.made.plan || now.loads != s.made.loads || !before.Equal(s.spared) {
		var denied []Block
		for prefix := range p.Deny.All {
			if !p.Source.Shadow {
				denied = append(denied, Block{Range: prefix})
			}
		}
		s.denied = newList("deny_list", nil, flatten(denied, s.spared))
	}
	s.gateways = gatewaysOf(all)
	s.entries = newList("bans", nil, flatten(s.blocksOf(p, all, entries.Everywhere), s.spared))
	s.web = newList(WebBans, p.WebPorts, flatten(s.blocksOf(p, all, entries.Web), s.spared))
	s.web.Cuts = !hasSSHOnWebPort(p)
	s.inScenes = map[string][]Block{}
	for _, entry := range all {
		if entry.IsSceneBan() && entry.Range().IsValid() && !p.Shadows(entry.Scene, entry.Rule) {
			s.inScenes[entry.Scene] = append(s.inScenes[entry.Scene], Block{entry.Range(), entry.Expires})
		}
	}
	s.made = now
}

// neverBlocked are loopback, and the addresses that stand for no client.
var neverBlocked = netlist.New([]string{"127.0.0.0/8", "::1", "0.0.0.0", "::"})

func (s *Source) noteSpared(p *plan.Plan, all []*entries.Entry) {
	builder := builderOf(neverBlocked, p.Allow, p.Resolver.Trusted())
	s.sparedUntil = time.Time{}
	for _, entry := range all {
		if entry.Effect == entries.Allow {
			builder.AddPrefix(entry.Range())
		}
		spares := entry.Effect == entries.Allow || entry.Effect == entries.Gateway
		if spares && entries.EndsLater(s.sparedUntil, entry.Expires) {
			s.sparedUntil = entry.Expires
		}
	}
	s.spared, _ = builder.IPSet() // the ranges are valid
}

func builderOf(lists ...*netlist.List) *netipx.IPSetBuilder {
	builder := new(netipx.IPSetBuilder)
	for _, list := range lists {
		for prefix := range list.All {
			builder.AddPrefix(prefix)
		}
	}
	return builder
}

// blocksOf returns the entries of one reach that keep addresses out.
func (s *Source) blocksOf(p *plan.Plan, all []*entries.Entry, reach entries.Reach) (blocks []Block) {
	for _, entry := range all {
		if !isInFirewall(p, entry) || p.ReachOf(entry) != reach {
			continue
		}
		block := Block{entry.Range(), entry.Expires}
		parts := []Block{block}
		if entry.Merged {
			parts = block.without(exemptWithin(s.core, block.Range, p.Rule(entry.Scene, entry.Rule), true))
		}
		if entry.Effect == entries.SiteBan {
			parts = s.gateways.spare(parts, p.IsOffWeb(entry.Scene))
		}
		blocks = append(blocks, parts...)
	}
	return blocks
}

func isInFirewall(p *plan.Plan, entry *entries.Entry) bool {
	if !entry.Range().IsValid() || entry.OfBrowser {
		return false
	}
	isOperatorsBan := entry.Effect == entries.Ban && !entry.IsSceneBan()
	refuses := entry.Effect == entries.Deny || entry.Effect == entries.SiteBan || isOperatorsBan
	return refuses && !p.Shadows(entry.Scene, entry.Rule)
}

// hasSSHOnWebPort reports whether cutting the web's connections could end an operator's session.
func hasSSHOnWebPort(p *plan.Plan) bool {
	sshPorts := []int{22}
	if scene := p.Scenes["ssh"]; scene != nil {
		sshPorts = append(sshPorts, scene.Ports...)
	}
	return slices.ContainsFunc(p.WebPorts, func(port int) bool { return slices.Contains(sshPorts, port) })
}

// exemptWithin returns the addresses that a rule's ban of a range leaves alone. The rule may be nil.
func exemptWithin(core *node.Core, banned netip.Prefix, rule *plan.Rule, sparesShared bool) *netipx.IPSet {
	builder := new(netipx.IPSetBuilder)
	if rule != nil {
		for _, network := range rule.Exempt {
			sparesShared = sparesShared || network.SharedExits
			if network.List.Overlaps(banned) {
				listed, _ := builderOf(network.List).IPSet()
				builder.AddSet(listed)
			}
		}
	}
	var suspended []netip.Prefix
	var shared netipx.IPSetBuilder
	note := func(entry *entries.Entry) {
		if entry.Effect == entries.Shared && sparesShared {
			shared.AddPrefix(entry.Range())
		} else if entry.Effect == entries.Stuffing || entry.Effect == entries.Targeted {
			suspended = append(suspended, entry.Range())
		}
	}
	core.Entries.Covering(banned, note)
	core.Entries.Within(banned, note)
	for _, prefix := range suspended {
		shared.RemovePrefix(prefix)
	}
	exits, _ := shared.IPSet() // the ranges are valid
	builder.AddSet(exits)
	exempt, _ := builder.IPSet()
	return exempt
}

func newList(name string, ports []int, blocks []Block) *List {
	hash := fnv.New64a()
	var buffer []byte
	for _, port := range ports {
		buffer = strconv.AppendInt(append(buffer, ' '), int64(port), 10)
	}
	for _, block := range blocks {
		buffer, _ = block.Range.AppendBinary(buffer) // which cannot fail
		buffer = strconv.AppendInt(buffer, block.Until.Unix(), 10)
		hash.Write(buffer)
		buffer = buffer[:0]
	}
	hash.Write(buffer)
	return &List{Name: name, Ports: ports, Version: name + "." + strconv.FormatUint(hash.Sum64(), 36), Blocks: blocks}
}

// Merge returns the lists' ranges as one list.
func Merge(lists []*List) []Block {
	var all []Block
	for _, list := range lists {
		all = append(all, list.Blocks...)
	}
	return flatten(all, new(netipx.IPSet))
}
