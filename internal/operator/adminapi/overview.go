package adminapi

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/frequent"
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
	// Bans and ShadowBans are unknown in an outage.
	Bans       int    `json:"bans"`
	ShadowBans int    `json:"shadow_bans"`
	Nodes      []Node `json:"nodes"`
	// Lost are the nodes that have gone silent within the last hour, without saying that they stop.
	Lost []Node `json:"lost"`
	// Findings are what doctor says of the nodes, their logs, scenes, rules and firewalls.
	Findings []Finding `json:"findings"`
	// Minutes is the last hour and Hours the last day, oldest first.
	Minutes   []Traffic  `json:"minutes"`
	Hours     []Traffic  `json:"hours"`
	Offenders []Offender `json:"offenders"`
	// Attacked are the scenes that are under attack now.
	Attacked []string `json:"attacked"`
}

// Finding is one thing that was checked.
type Finding struct {
	Severity string `json:"severity" enum:"ok,warning,problem"`
	Topic    string `json:"topic"`
	Message  string `json:"message"`
	Fix      string `json:"fix,omitempty"`
}

// Node is a running guard or daemon.
type Node struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Pinned names the file or program that it takes its policy from. Otherwise it follows PolicyVersion.
	Pinned        string   `json:"pinned,omitempty"`
	PolicyVersion int      `json:"policy_version"`
	Warnings      []string `json:"warnings"`
	// LastHeard is when it last reported.
	LastHeard time.Time `json:"last_heard"`
}

// Traffic is the decisions of a minute or an hour.
type Traffic struct {
	Start   time.Time `json:"start"`
	Allowed int64     `json:"allowed"`
	Refused int64     `json:"refused"`
}

// Offender is an address, and at least how often it was refused in the last half hour or more.
type Offender struct {
	Subject string `json:"subject"`
	Refused int64  `json:"refused"`
}

// Overview adds up what the nodes report every five seconds.
func (s *Service) Overview(ctx context.Context) (Overview, error) {
	n, start := s.node, time.Now()
	o := Overview{Store: "memory", Nodes: []Node{}, Lost: []Node{}, Findings: []Finding{}, Offenders: []Offender{}, Attacked: []string{}}
	if n.Shared {
		o.Store = "redis"
	}
	err := s.countBans(ctx, &o)
	o.LatencyMillis = float64(time.Since(start).Microseconds()) / 1000 / 2 // of two calls
	reports, unread := s.reports(ctx)
	if err = cmp.Or(err, unread); err != nil {
		o.Outage = err.Error()
	}

	for _, f := range nodes.Diagnose(reports) {
		o.Findings = append(o.Findings, Finding{string(f.Severity), f.Topic, f.Message, f.Fix})
	}
	for _, rule := range n.Plan().ShareRules {
		if n.Engine.Attack(rule) != nil && !slices.Contains(o.Attacked, rule.Scene.Name) {
			o.Attacked = append(o.Attacked, rule.Scene.Name)
		}
	}
	o.Bans += len(s.findEntries("", entries.Ban))
	o.Minutes = timeline(n.Now(), time.Minute, 60)
	o.Hours = timeline(n.Now(), time.Hour, 24)
	var offenders []frequent.Count
	for _, report := range reports {
		addTraffic(o.Minutes, report.Minutes)
		addTraffic(o.Hours, report.Hours)
		node := Node{
			Name: report.Name, Version: report.Version, Pinned: report.Policy.Pinned, PolicyVersion: report.Policy.Version,
			Warnings: report.Problems(), LastHeard: n.Now().Add(-report.Age).UTC().Truncate(time.Second),
		}
		for _, offender := range report.Offenders {
			if report.Age < nodes.OffenderTurn { // also of a node that has restarted since
				offenders = append(offenders, frequent.Count{Subject: offender.Subject, Times: offender.Refused})
			}
		}
		if report.Running() {
			o.Nodes = append(o.Nodes, node)
		} else if !report.Stopped {
			o.Lost = append(o.Lost, node)
		}
	}
	byName := func(a, b Node) int { return cmp.Compare(a.Name, b.Name) }
	slices.SortFunc(o.Nodes, byName)
	slices.SortFunc(o.Lost, byName)
	for _, top := range frequent.Top(offenders, topOffenders) {
		o.Offenders = append(o.Offenders, Offender{top.Subject, top.Times})
	}
	return o, ctx.Err()
}

func (s *Service) countBans(ctx context.Context, o *Overview) error {
	if err := s.node.Outage(); err != nil {
		return err
	}
	bans, err := s.node.Store.CountBans(ctx, false)
	if err != nil {
		return err
	}
	shadowBans, err := s.node.Store.CountBans(ctx, true)
	o.Bans = int(bans)
	o.ShadowBans = int(shadowBans)
	return err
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
