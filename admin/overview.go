package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/state/nodes"
)

const topOffenders = 10

// Overview is the state of every node that shares the store. In an outage it is that of this node alone.
type Overview struct {
	// Store is memory or redis.
	Store string `json:"store"`
	// Outage is why this node cannot use the store.
	Outage string `json:"outage,omitempty"`
	// LatencyMillis is how long the store just took to answer.
	LatencyMillis float64 `json:"latency_ms"`
	Bans          int     `json:"bans"`
	ShadowBans    int     `json:"shadow_bans"`
	Nodes         []Node  `json:"nodes"`
	// Minutes is the last hour and Hours the last day, oldest first.
	Minutes   []Traffic  `json:"minutes"`
	Hours     []Traffic  `json:"hours"`
	Offenders []Offender `json:"offenders"`
}

// Node is a running guard or daemon.
type Node struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Pinned names the file or program that it takes its policy from. Otherwise it follows PolicyVersion.
	Pinned        string   `json:"pinned,omitempty"`
	PolicyVersion int      `json:"policy_version"`
	Warnings      []string `json:"warnings"`
}

// Traffic is the decisions of a minute or an hour.
type Traffic struct {
	Start   time.Time `json:"start"`
	Allowed int64     `json:"allowed"`
	Refused int64     `json:"refused"`
}

// Offender is an address, and at least how often it was refused within the last hour.
type Offender struct {
	Subject string `json:"subject"`
	Refused int64  `json:"refused"`
}

// Overview adds up what the nodes report every five seconds.
func (s *Service) Overview(ctx context.Context) (Overview, error) {
	n, start := s.node, time.Now()
	o := Overview{Store: "memory", Nodes: []Node{}, Offenders: []Offender{}}
	if n.Shared {
		o.Store = "redis"
	}
	reports := map[string]nodes.Report{}
	bans, err := n.Store.CountBans(ctx, false)
	if o.LatencyMillis = float64(time.Since(start).Microseconds()) / 1000; err == nil {
		shadowBans, _ := n.Store.CountBans(ctx, true) // the next call reports a failure
		o.ShadowBans = int(shadowBans)
		reports, err = nodes.Read(ctx, n.Store)
	}
	if err = cmp.Or(n.Outage(), err); err != nil {
		o.Outage = err.Error()
	}
	o.Bans = int(bans) + len(s.findEntries("", entries.Ban))
	id, own := n.Report()
	reports[id] = own

	o.Minutes, o.Hours = timeline(n.Now(), time.Minute, 60), timeline(n.Now(), time.Hour, 24)
	var offenders []nodes.Offender
	for _, report := range reports {
		addTraffic(o.Minutes, report.Minutes)
		addTraffic(o.Hours, report.Hours)
		if !report.Running() {
			continue
		}
		offenders = append(offenders, report.Offenders...)
		o.Nodes = append(o.Nodes, Node{Name: report.Name, Version: report.Version, Pinned: report.Policy.Pinned, PolicyVersion: report.Policy.Version, Warnings: report.Problems()})
	}
	slices.SortFunc(o.Nodes, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	for _, offender := range nodes.Top(offenders, topOffenders) {
		o.Offenders = append(o.Offenders, Offender(offender))
	}
	return o, ctx.Err()
}

func timeline(now time.Time, step time.Duration, length int) []Traffic {
	line := make([]Traffic, length)
	for i := range line {
		line[i].Start = now.Truncate(step).Add(time.Duration(i+1-length) * step).UTC()
	}
	return line
}

func addTraffic(line []Traffic, buckets []nodes.Bucket) {
	for _, b := range buckets {
		if i := slices.IndexFunc(line, func(t Traffic) bool { return t.Start.Unix() == b.Start }); i >= 0 {
			line[i].Allowed += b.Allowed
			line[i].Refused += b.Refused
		}
	}
}
