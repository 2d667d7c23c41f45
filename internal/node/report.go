package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/migrate"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/internal/version"
)

const warningInterval = 10 * time.Minute

// reporter is what a node keeps in order to tell others of itself.
type reporter struct {
	origin atomic.Pointer[nodes.Policy]
	// told are the warnings that others have set, by kind.
	told sync.Map
	// warned is when each kind of warning was last logged.
	warned map[string]time.Time
	// written means that the store has a report of this node.
	written bool
	tried   time.Time
	// evictions is the store's count at the last look, and evictedAt when it last grew, in Unix seconds.
	evictions, evictedAt atomic.Int64
}

// DescribePolicy says, for the node's report, where its policy is from.
func (n *Node) DescribePolicy(origin nodes.Policy) { n.reporter.origin.Store(&origin) }

// PolicyOrigin returns what DescribePolicy was last told.
func (n *Node) PolicyOrigin() nodes.Policy {
	if origin := n.reporter.origin.Load(); origin != nil {
		return *origin
	}
	return nodes.Policy{Pinned: "the program"}
}

// SetWarning shows a problem in the log, doctor and the console, until it is set to nothing.
func (n *Node) SetWarning(kind, text string) {
	if text == "" {
		n.reporter.told.Delete(kind)
	} else {
		n.reporter.told.Store(kind, fmt.Sprintf("%.1000s", text))
	}
}

// Report describes this node as it is now.
func (n *Node) Report() (id string, report nodes.Report) {
	report = nodes.Report{
		Name:     n.Name,
		Version:  version.String(),
		Format:   migrate.Format,
		Uptime:   1 + int64(time.Since(n.started).Seconds()),
		Policy:   n.PolicyOrigin(),
		Warnings: slices.Sorted(maps.Values(n.warnings())),
		Helpers:  n.helpers.all(n.Now()),
		Scenes:   n.sceneUses(),
	}
	if cause := n.Outage(); cause != nil {
		report.Outage = cause.Error()
	}
	allowed, refused := n.Stats.Totals()
	n.Stats.Activity.Fill(&report, n.Now(), allowed, refused)
	return strconv.FormatUint(n.Engine.ID, 36), report
}

// writeReport is called often, so that the first report comes soon after the start.
func (n *Node) writeReport(ctx context.Context) {
	if n.reporter.written && time.Since(n.reporter.tried) < nodes.Interval {
		return
	}
	n.reporter.tried = time.Now()
	id, report := n.Report()
	if report.Outage != "" {
		return
	}
	if err := nodes.Write(ctx, n.Store, id, report); err == nil { // the next report replaces one that fails
		n.reporter.written = true
	}
}

// writeLastReport tells the others that the node has stopped, if they know of it at all.
func (n *Node) writeLastReport(ctx context.Context) {
	id, report := n.Report()
	report.Stopped = true
	if n.reporter.written && report.Outage == "" {
		_ = nodes.Write(ctx, n.Store, id, report) // if this fails, they notice its silence
	}
}

// warnings are what an operator should mend, by kind.
func (n *Node) warnings() map[string]string {
	warnings := map[string]string{}
	maps.Copy(warnings, n.Stats.Proxies.Warnings())
	maps.Copy(warnings, n.Plans.Problems())
	for kind, text := range n.reporter.told.Range {
		warnings[fmt.Sprint(kind)] = fmt.Sprint(text)
	}
	for _, helper := range n.helpers.all(n.Now()) {
		if helper.Problem != "" && !helper.IsGone() {
			warnings[helper.ID()] = helper.Name() + ": " + helper.Problem
		}
	}
	for name, scene := range n.Plan().Scenes {
		if cancelsEverything(scene) {
			warnings["cancels "+name] = "The scene " + name + " has cancelled many attempts and counted no failure, so it may check any number of guesses. " +
				"Try a wrong password, and see that it is settled as a failure."
		}
	}
	if gateways := n.Entries.Gateways(); len(gateways) > 0 {
		warnings["gateways"] = gatewayWarning(gateways)
	}
	if disk, ok := n.Store.(interface{ WriteProblem() error }); ok {
		if err := disk.WriteProblem(); err != nil {
			warnings["disk"] = "Changes cannot be saved, and will be lost at a restart (" + err.Error() + "). Free the disk, or mend its permissions."
		}
	}
	if err := n.migration.problem.Load(); err != nil && *err != nil && n.Outage() == nil {
		warnings["migration"] = "The bans and counts of logins that an earlier release may have stored cannot be brought over (" + (*err).Error() + "). " +
			"It is tried again by itself. If Redis has an ACL, it must allow SCAN."
	}
	if n.hasEvictedLately() {
		warnings["full"] = "The memory store has been full within the last hour. Logins past its size are counted roughly, and some limits on requests start anew. " +
			"Raise --max-subjects, or use Redis."
	}
	if n.Counters.FullWithin(time.Hour) {
		warnings["full"] = "Redis has been full within the last hour. Each node then counts for itself, and no new network becomes familiar. Raise maxmemory."
	}
	if n.Entries.IsFull(entries.SiteBan) {
		warnings["site bans"] = "The table of site-wide bans is full, so new ones hold only in their own scene. Deny the attacking ranges, and unban them."
	}
	return warnings
}

func (n *Node) hasEvictedLately() bool {
	_, evictions := n.Usage()
	if n.reporter.evictions.Swap(evictions) < evictions {
		n.reporter.evictedAt.Store(n.Now().Unix())
	}
	return evictions > 0 && n.Now().Sub(time.Unix(n.reporter.evictedAt.Load(), 0)) < time.Hour
}

func gatewayWarning(gateways []*entries.Entry) string {
	first := gateways[0]
	others := ""
	if len(gateways) > 1 {
		others = fmt.Sprintf(" The same holds for %d more.", len(gateways)-1)
	}
	return fmt.Sprintf("%s seems to be a proxy or gateway (%s), so it is not dropped or banned site-wide, and an attacker behind it is not either.%s "+
		"Let the server see its clients' own addresses: add a proxy to client_ip.trusted_proxies, and give a container the host's network.", first.Subject, first.Note, others)
}

func (n *Node) logWarnings(context.Context) {
	if n.reporter.warned == nil {
		n.reporter.warned = map[string]time.Time{}
	}
	now := n.Now()
	for kind, warning := range n.warnings() {
		if now.Sub(n.reporter.warned[kind]) >= warningInterval {
			n.reporter.warned[kind] = now
			n.Log.Warn(warning)
		}
	}
}
