// Package metrics shows an engine to Prometheus. No label holds a subject: all come from the policy or from fixed lists.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/axiomhq/hyperloglog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/version"
)

type collector struct {
	node   *node.Node
	banned *lately
}

// Collector returns a node's metrics.
func Collector(n *node.Node) prometheus.Collector {
	c := &collector{node: n, banned: &lately{sketches: map[time.Time]*hyperloglog.Sketch{}}}
	n.Events.Subscribe(c.banned.add, events.Ban)
	return c
}

// Handler serves /metrics.
func Handler(n *node.Node) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(Collector(n), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// Describe sends nothing, since the series depend on the policy.
func (*collector) Describe(chan<- *prometheus.Desc) {}

// sink takes labels as names and values in turn.
type sink chan<- prometheus.Metric

func (s sink) send(kind prometheus.ValueType, name, help string, value float64, labels []string) {
	var names, values []string
	for i := 0; i < len(labels); i += 2 {
		names = append(names, labels[i])
		values = append(values, labels[i+1])
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("iplock_"+name, help, names, nil), kind, value, values...)
}

func (s sink) counter(name, help string, n int64, labels ...string) {
	s.send(prometheus.CounterValue, name+"_total", help, float64(n), labels)
}

func (s sink) gauge(name, help string, value int64, labels ...string) {
	s.send(prometheus.GaugeValue, name, help, float64(value), labels)
}

func (s sink) flag(name, help string, set bool, labels ...string) {
	value := int64(0)
	if set {
		value = 1
	}
	s.gauge(name, help, value, labels...)
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	s := sink(out)
	e := c.node
	stats := c.node.Stats
	for key, tally := range stats.Tallies() {
		s.tally(key, tally)
	}
	s.store(stats)
	const dropped = "What was dropped because a queue or a table was full."
	s.counter("dropped", dropped, stats.DroppedEvents.Load(), "kind", "event")
	s.counter("dropped", dropped, stats.DroppedSettles.Load(), "kind", "settle")
	s.counter("dropped", dropped, stats.DroppedEntries.Load(), "kind", "entry")
	s.counter("dropped", dropped, stats.DroppedConnections.Load(), "kind", "connection")
	s.counter("list_errors", "Reloads of a list file that failed.", stats.ListErrors.Load())
	s.counter("unknown_clients", "Requests whose client could not be told from the proxy's header.", stats.UnknownClients.Load())

	origin, warnings := e.PolicyOrigin(), stats.Proxies.Warnings()
	s.gauge("build_info", "The version of iplock.", 1, "version", version.String())
	s.flag("degraded", "Whether the node is deciding without its store.", e.Outage() != nil)
	s.gauge("policy_version", "The stored policy that is in force; 0 for a file or the built-in one.", int64(origin.Version))
	s.flag("policy_stale", "Whether a newer policy cannot be used.", origin.Problem != "")
	for _, kind := range []string{"one_address", "untrusted_header"} {
		s.flag("proxy_warning", "Whether the traffic shows a wrong proxy set-up.", warnings[kind] != "", "kind", kind)
	}
	for _, rule := range e.Plan().ShareRules {
		s.flag("attack", "Whether the rule finds its whole scene under attack.", e.Engine.Attack(rule) != nil, "scene", rule.Scene.Name, "rule", rule.Name)
	}
	subjects, evictions := e.Usage()
	s.gauge("tracked_subjects", "Subjects in the node's memory.", subjects)
	s.counter("evictions", "Subjects evicted from the node's memory to make room.", evictions)
	s.gauge("banned_addresses", "About how many different addresses started a ban on this node in the last hour.", c.banned.count(e.Now()))
	if e.Outage() != nil {
		return // a scrape must not wait for a store that is down
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if running, err := e.Store.CountBans(ctx, false); err == nil {
		s.gauge("active_bans", "Running bans by rules, in the whole store.", running)
	}
}

func (s sink) tally(key decision.RuleID, t *events.Tally) {
	scene, rule := []string{"scene", key.Scene}, []string{"scene", key.Scene, "rule", key.Rule}
	for verdict := range decision.VerdictCount {
		for reason := range decision.ReasonCount {
			n := t.Decisions(verdict, reason)
			// The usual series exist from the start, so that a rate sees the first event.
			usual := key.Rule == "" && verdict == decision.Allow && reason == decision.NoReason ||
				key.Rule != "" && verdict == decision.Deny && (reason == decision.Limit || reason == decision.Banned)
			if usual || n > 0 {
				s.counter("decisions", "Decisions.", n, "scene", key.Scene, "rule", key.Rule, "verdict", verdict.String(), "reason", reason.String())
			}
			if verdict == decision.Allow && reason != decision.NoReason && n > 0 {
				s.counter("would_refuse", "Requests that only shadow mode allowed.", n, "scene", key.Scene, "rule", key.Rule, "reason", reason.String())
			}
		}
	}
	if key.Rule != "" {
		s.counter("bans", "Bans started.", t.Bans.Load(), rule...)
		s.counter("would_bans", "Bans that shadow mode would have started.", t.WouldBans.Load(), rule...)
		s.counter("bans_followed_by_login", "Bans with a successful login within 5 minutes of their end.", t.BansThenLogin.Load(), rule...)
		s.counter("flagged", "Decisions that the rule flagged.", t.Flagged.Load(), rule...)
		s.counter("skipped", "Calls that skipped a rule for want of a value.", t.Skipped.Load(), rule...)
	} else if key.Scene != "" {
		s.counter("failures", "Attempts settled as failures.", t.Failures.Load(), scene...)
		s.counter("successes", "Attempts settled as successes.", t.Successes.Load(), scene...)
		s.counter("suspects", "Logins that may be takeovers.", t.Suspects.Load(), scene...)
		s.counter("cancels", "Attempts that were cancelled.", t.Cancels.Load(), scene...)
	}
}

func (s sink) store(stats *events.Stats) {
	for i, kind := range events.StoreErrorKinds {
		s.counter("store_errors", "Calls to the store that failed.", stats.StoreErrors[i].Load(), "kind", kind)
	}
	s.counter("store_repairs", "Keys that had no TTL or a wrong content.", stats.Repairs.Load())
	calls, buckets := uint64(0), map[float64]uint64{}
	for i := range stats.StoreCalls {
		calls += uint64(stats.StoreCalls[i].Load())
		if i < len(events.LatencyBounds) {
			buckets[events.LatencyBounds[i].Seconds()] = calls
		}
	}
	s <- prometheus.MustNewConstHistogram(prometheus.NewDesc("iplock_store_latency_seconds", "How long decisions waited for Redis.", nil, nil),
		calls, time.Duration(stats.StoreTime.Load()).Seconds(), buckets)
}
