package replay

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/geo"
	"github.com/iplock/iplock/internal/base/subject"
)

const (
	maxTallied  = 50_000
	maxBuckets  = 120
	fewNetworks = 3
)

// Tallied is a client and its number of events.
type Tallied struct {
	Subject string `json:"subject"`
	Count   int    `json:"count"`
	geo.Place
}

// tally is exact up to maxTallied clients. Past that the rarest are forgotten.
type tally struct {
	counts map[netip.Prefix]int
	total  int
}

func (t *tally) add(client netip.Prefix) {
	if t.counts == nil {
		t.counts = map[netip.Prefix]int{}
	}
	if t.total++; len(t.counts) >= maxTallied {
		median := slices.Sorted(maps.Values(t.counts))[maxTallied/2]
		maps.DeleteFunc(t.counts, func(_ netip.Prefix, n int) bool { return n <= median })
	}
	t.counts[client]++
}

func (t *tally) top(n int) []Tallied {
	all := []Tallied{}
	for client, count := range t.counts {
		all = append(all, Tallied{Subject: subject.FormatRange(client), Count: count})
	}
	slices.SortFunc(all, func(a, b Tallied) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Subject, b.Subject))
	})
	return all[:min(n, len(all))]
}

// topNetworks is for a CDN, which spreads its traffic over many addresses in a few ranges.
func (t *tally) topNetworks() (names string, events int) {
	networks := tally{counts: map[netip.Prefix]int{}}
	for client, count := range t.counts {
		network, _ := client.Addr().Prefix(map[bool]int{true: 16, false: 32}[client.Addr().Is4()]) // both lengths are valid
		networks.counts[network] += count
	}
	if len(networks.counts) <= 2*fewNetworks {
		return "", 0 // a small log has few ranges anyway
	}
	var list []string
	for _, network := range networks.top(fewNetworks) {
		list, events = append(list, network.Subject), events+network.Count
	}
	return strings.Join(list, ", "), events
}

// timeline doubles its step whenever it would get too long.
type timeline struct {
	start   time.Time
	step    time.Duration
	buckets [][2]int // allowed, refused
}

func (t *timeline) add(at time.Time, refused bool) {
	if t.step == 0 {
		t.start, t.step = at.Truncate(time.Second), 15*time.Second
	}
	for at.Sub(t.start)/t.step >= maxBuckets {
		halved := make([][2]int, (len(t.buckets)+1)/2)
		for i, b := range t.buckets {
			halved[i/2][0], halved[i/2][1] = halved[i/2][0]+b[0], halved[i/2][1]+b[1]
		}
		t.step, t.buckets = 2*t.step, halved
	}
	i, kind := int(at.Sub(t.start)/t.step), 0
	if refused {
		kind = 1
	}
	for len(t.buckets) <= i {
		t.buckets = append(t.buckets, [2]int{})
	}
	t.buckets[i][kind]++
}
