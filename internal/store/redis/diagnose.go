package redis

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/base/finding"
	"github.com/iplock/iplock/internal/store"
)

const latencySamples = 50

type diagnosis struct {
	*Store
	findings []finding.Finding
}

func (d *diagnosis) add(severity finding.Severity, topic, message, fix string) {
	d.findings = append(d.findings, finding.Finding{Severity: severity, Topic: topic, Message: message, Fix: fix})
}

// Diagnose says what is wrong with the Redis behind the store. It writes only keys that expire.
func (s *Store) Diagnose(ctx context.Context) []finding.Finding {
	d := &diagnosis{Store: s}
	client, err := s.link.current()
	if err != nil {
		d.failed("connection", err)
		return d.findings
	}
	d.add(finding.Fine, "connection", "Redis answers in "+string(client.Mode())+" mode", "")
	if s.link.sharded.Load() {
		d.add(finding.Fine, "shards", "it is sharded behind one endpoint, so each rule is a call of its own", "")
	}
	for _, name := range s.unknownOptions {
		d.add(finding.Warning, "url", fmt.Sprintf("the option %q is ignored", name), "remove it")
	}
	if s.link.clustered() {
		d.coverage(ctx, client)
	}
	nodes := client.Nodes()
	for _, address := range slices.Sorted(maps.Keys(nodes)) {
		d.server(ctx, address, nodes[address])
	}
	if d.scripts(ctx) {
		d.latency()
	}
	return d.findings
}

// Evicting returns a finding for each server that drops keys when it is full. It finds nothing in one that it cannot ask.
func (s *Store) Evicting(ctx context.Context) []finding.Finding {
	d := &diagnosis{Store: s}
	if client, err := s.link.current(); err == nil {
		for address, node := range client.Nodes() {
			if info, err := d.infoOf(ctx, node); err == nil {
				d.eviction(address, info)
			}
		}
	}
	return slices.DeleteFunc(d.findings, func(f finding.Finding) bool { return f.Severity != finding.Problem })
}

var remedies = []struct {
	cause *regexp.Regexp
	fix   string
}{
	{regexp.MustCompile(`WRONGPASS|NOAUTH|invalid password`), "give the right user and password, in the URL or with --redis-password-file"},
	{regexp.MustCompile(`NOPERM|ACL|user executing the script`), "the ACL is too narrow: ACL SETUSER name %s"},
	{regexp.MustCompile(`x509|tls:`), "use rediss:// only for a TLS port, and name a private CA with --redis-ca"},
	{regexp.MustCompile(`READONLY`), "this is a replica: point --redis at the primary, or at the sentinels"},
	{regexp.MustCompile(`OOM`), "Redis is full: raise maxmemory"},
	{regexp.MustCompile(`MISCONF`), "Redis cannot save: free its disk"},
	{regexp.MustCompile(`CLUSTERDOWN|no redis node`), "bring the missing primary back, or run redis-cli --cluster fix"},
	{regexp.MustCompile(`script failed`), "use Redis 6.2 or later, or Valkey"},
	{regexp.MustCompile(``), "check that Redis is running, that the URL names it (rediss:// for TLS), and that --redis-timeout allows for the network"},
}

func (d *diagnosis) failed(topic string, err error) {
	for _, remedy := range remedies {
		if remedy.cause.MatchString(err.Error()) {
			namespace := strings.TrimSuffix(d.prefix, firstFormat)
			d.add(finding.Problem, topic, err.Error(), strings.Replace(remedy.fix, "%s", LeastACL(namespace), 1))
			return
		}
	}
}

func (d *diagnosis) coverage(ctx context.Context, client rueidis.Client) {
	ctx, cancel := context.WithTimeout(ctx, d.controlTimeout())
	defer cancel()
	ranges, err := slotRanges(ctx, client)
	covered := int64(0)
	for _, r := range ranges {
		covered += r.last - r.first + 1
	}
	switch {
	case err != nil:
		d.failed("slots", err)
	case covered < slotCount:
		d.add(finding.Problem, "slots", fmt.Sprintf("only %d of %d slots have a primary; the subjects in the rest are not shared", covered, slotCount),
			"run redis-cli --cluster fix")
	default:
		d.add(finding.Fine, "slots", "every slot has a primary", "")
	}
}

func (d *diagnosis) server(ctx context.Context, address string, node rueidis.Client) {
	ctx, cancel := context.WithTimeout(ctx, d.controlTimeout())
	defer cancel()
	info, err := d.infoOf(ctx, node)
	if err != nil {
		d.failed("server", fmt.Errorf("%s: %w", address, err))
		return
	}
	var major, minor int
	_, _ = fmt.Sscanf(info["redis_version"], "%d.%d", &major, &minor) // an unreadable version is too old
	if version := address + " has version " + info["redis_version"]; major < 6 || major == 6 && minor < 2 {
		d.add(finding.Problem, "version", version, "use Redis 6.2 or later, or Valkey")
	} else {
		d.add(finding.Fine, "version", version, "")
	}
	d.eviction(address, info)
	d.room(address, info)

	// Hosted services often forbid CONFIG.
	switch settings, err := node.Do(ctx, node.B().ConfigGet().Parameter("save").Build()).AsStrMap(); {
	case info["aof_enabled"] == "1" || settings["save"] != "":
		d.add(finding.Fine, "persistence", address+" saves to disk", "")
	case err != nil:
		d.add(finding.Warning, "persistence", address+" has no append-only file, and does not say whether it saves snapshots", "set appendonly yes")
	default:
		d.add(finding.Warning, "persistence", address+" has no persistence: a restart forgets bans and the audit trail", "set appendonly yes")
	}
}

func (d *diagnosis) infoOf(ctx context.Context, node rueidis.Client) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, d.controlTimeout())
	defer cancel()
	text, err := node.Do(ctx, node.B().Info().Build()).ToString()
	info := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	return info, err
}

func (d *diagnosis) eviction(address string, info map[string]string) {
	const fix = "set maxmemory-policy noeviction"
	switch policy := info["maxmemory_policy"]; {
	case policy == "noeviction":
		d.add(finding.Fine, "eviction", address+" evicts nothing", "")
	case info["maxmemory"] == "0":
		d.add(finding.Warning, "eviction", address+" has the eviction policy "+policy+", which would drop bans once maxmemory is set", fix)
	default:
		d.add(finding.Problem, "eviction", address+" has the eviction policy "+policy+", so a flood of addresses can drop bans", fix)
	}
}

func (d *diagnosis) room(address string, info map[string]string) {
	const nearlyFull = 80 // percent
	if limit := number(info["maxmemory"]); limit > 0 {
		if used := 100 * number(info["used_memory"]) / limit; used >= nearlyFull {
			d.add(finding.Warning, "memory", address+" has used "+text(used)+"% of its memory; once it is full, each node counts for itself", "raise maxmemory")
		}
	}
}

// scripts runs every kind of call that a node makes.
func (d *diagnosis) scripts(ctx context.Context) bool {
	const table store.Table = "doctor"
	ops := []store.Op{{Rule: &probeRule, Key: []byte("_probe:doctor"), Verb: store.Record, Limit: 1, Capacity: 1, Cost: 1}}
	for _, try := range []func() error{
		func() error { return d.Ping(ctx) },
		func() error { d.Apply(ops); return ops[0].Err },
		func() error {
			_, err := d.Swap(ctx, table, store.Item{Key: "probe", Value: "1", TTL: time.Second, Revision: store.AnyRevision})
			return err
		},
		func() error { _, err := d.CountBans(ctx, false); return err },
		func() error { _, err := d.Read(ctx, store.BanStream, store.Page{Limit: 1}); return err },
		func() error { _, err := d.Changes(ctx, table, store.Cursor{}); return err },
	} {
		if err := try(); err != nil {
			d.failed("scripts", err)
			return false
		}
	}
	d.add(finding.Fine, "scripts", "the scripts run, and the ACL allows them", "")
	return true
}

func (d *diagnosis) latency() {
	var took []time.Duration
	for i := range int64(latencySamples) {
		start := time.Now()
		d.Apply([]store.Op{{Rule: &probeRule, Key: []byte("_probe:" + text(i)), Verb: store.Read, Limit: 1, Capacity: 1, Cost: 1}})
		took = append(took, time.Since(start).Round(10*time.Microsecond))
	}
	slices.Sort(took)
	median, slowest := took[len(took)/2], took[len(took)-1]
	message := fmt.Sprintf("a call takes %v, the slowest of %d took %v, and the timeout is %v", median, len(took), slowest, d.timeout)
	if median > d.timeout/5 || slowest > d.timeout/2 {
		d.add(finding.Warning, "latency", message, "raise --redis-timeout, or run iplock closer to Redis")
	} else {
		d.add(finding.Fine, "latency", message, "")
	}
}
