package replay

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Past maxPeaks subjects, a rule's distribution is of an even sample.
const maxPeaks = 100_000

// openBudget is a known client's while nothing is refused.
const openBudget = 1000

// Gauge measures how high each rule's count would go if nothing were refused.
type Gauge struct {
	player *Player
	rules  map[decision.RuleID]*Distribution
}

// Distribution is the highest count that each of a rule's subjects reached in one window.
type Distribution struct {
	Scene string
	Rule  policy.Rule
	// afterwards means that events are counted once they have happened, so that the one at the limit sets the rule off.
	afterwards bool
	Peaks      map[uint64]Peak
	// Events is how many counts were seen.
	Events int
	// sampling is how many leading zeros a subject's hash needs to be kept.
	sampling int
}

// Peak is one subject's, and who reached it.
type Peak struct {
	Count  int
	Client netip.Addr
}

// NewGauge measures every rule that has a window, but for those with a share or limit_by. A bucket is measured as a fixed window, and networks with a limit of their own are left out.
func NewGauge(p policy.Policy) (*Gauge, error) {
	g := &Gauge{rules: map[decision.RuleID]*Distribution{}}
	p = plan.Clone(p)
	for name, scene := range p.Scenes {
		scene.Devices = nil
		scene.ChallengeWhenDegraded = nil
		if scene.Familiar != nil { // a known client must stay one, or the strangers' budgets would seem to be spent by it
			scene.Familiar.Limit, scene.Familiar.AccountLimit, scene.Familiar.AddressLimit = openBudget, openBudget, openBudget
		}
		for i, r := range scene.Rules {
			scene.Rules[i].Shadow = true
			if r.Window == 0 || r.Share > 0 || len(r.LimitBy) > 0 {
				continue
			}
			g.rules[decision.RuleID{Scene: name, Rule: r.Name}] = &Distribution{Scene: name, Rule: r, afterwards: scene.Count != policy.Requests, Peaks: map[uint64]Peak{}}
			open := policy.Rule{
				Name: r.Name, By: r.By, Match: r.Match, Distinct: r.Distinct, Window: r.Window, KeepOnSuccess: r.KeepOnSuccess, Shadow: true,
				Exempt: slices.AppendSeq(slices.Clone(r.Exempt), maps.Keys(r.LimitFor)),
			}
			if r.Algorithm == policy.Sliding {
				open.Algorithm = policy.Sliding
			}
			open.Limit = open.MaxLimit()
			scene.Rules[i] = open
		}
		p.Scenes[name] = scene
	}
	var err error
	g.player, err = NewPlayer(p, func(rule *plan.Rule, op *store.Op) {
		if d := g.rules[rule.ID()]; d != nil && op.Verb != store.CheckOnly {
			d.note(subject.Hash(op.Key), Peak{int(op.Count), g.player.client})
		}
	})
	return g, err
}

func (d *Distribution) actsOn(count int) bool {
	return count > d.Rule.Limit || d.afterwards && count == d.Rule.Limit
}

func (d *Distribution) note(who uint64, peak Peak) {
	if d.Events++; len(d.Peaks) >= maxPeaks {
		d.sampling++
		maps.DeleteFunc(d.Peaks, func(who uint64, _ Peak) bool { return bits.LeadingZeros64(who) < d.sampling })
	}
	if before, known := d.Peaks[who]; bits.LeadingZeros64(who) >= d.sampling && (!known || peak.Count > before.Count) {
		d.Peaks[who] = peak
	}
}

// Play measures the next event.
func (g *Gauge) Play(event *logs.Event) { g.player.Play(event) }

// Distributions returns those of the rules, by scene and name.
func (g *Gauge) Distributions() []*Distribution {
	return slices.SortedFunc(maps.Values(g.rules), func(a, b *Distribution) int {
		return cmp.Or(cmp.Compare(a.Scene, b.Scene), cmp.Compare(a.Rule.Name, b.Rule.Name))
	})
}

// Sorted returns the peaks, lowest first.
func (d *Distribution) Sorted() []Peak {
	return slices.SortedFunc(maps.Values(d.Peaks), func(a, b Peak) int { return cmp.Or(cmp.Compare(a.Count, b.Count), a.Client.Compare(b.Client)) })
}

// Bin is the subjects whose peak is in a range.
type Bin struct {
	From     int `json:"from"`
	To       int `json:"to"`
	Subjects int `json:"subjects"`
}

// Histogram has bins for 0, 1, 2 to 3, 4 to 7 and so on, from the lowest peak to the highest.
func Histogram(sorted []Peak) (bins []Bin) {
	for _, peak := range sorted {
		for len(bins) == 0 || bins[len(bins)-1].To < peak.Count {
			from := 1 << bits.Len(uint(peak.Count)) >> 1
			if len(bins) > 0 {
				from = bins[len(bins)-1].To + 1
			}
			bins = append(bins, Bin{From: from, To: max(0, 2*from-1)})
		}
		bins[len(bins)-1].Subjects++
	}
	return bins
}

func (b Bin) String() string {
	if b.From == b.To {
		return strconv.Itoa(b.From)
	}
	return fmt.Sprintf("%d-%d", b.From, b.To)
}
