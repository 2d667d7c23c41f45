package engine

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/iplock/iplock/internal/nodes"
	"github.com/iplock/iplock/internal/version"
)

const warningInterval = 10 * time.Minute

// DescribePolicy says, for the node's report, where its policy is from.
func (e *Engine) DescribePolicy(origin nodes.Policy) { e.origin.Store(&origin) }

// PolicyOrigin returns what DescribePolicy was last told.
func (e *Engine) PolicyOrigin() nodes.Policy {
	if origin := e.origin.Load(); origin != nil {
		return *origin
	}
	return nodes.Policy{Pinned: "the program"}
}

// Warnings returns the signs of a wrong proxy set-up, by kind.
func (e *Engine) Warnings() map[string]string { return e.watch.Warnings() }

// Report describes this node as it is now.
func (e *Engine) Report() (id string, report nodes.Report) {
	report = nodes.Report{Name: e.name, Version: version.String(), Policy: e.PolicyOrigin(), Warnings: slices.Sorted(maps.Values(e.Warnings()))}
	if cause := e.Outage(); cause != nil {
		report.Outage = cause.Error()
	}
	allowed, refused := e.stats.totals()
	e.activity.Fill(&report, e.now(), allowed, refused)
	return strconv.FormatUint(e.node, 36), report
}

func (e *Engine) writeReport(ctx context.Context, stopped bool) {
	id, report := e.Report()
	if report.Stopped = stopped; report.Outage == "" {
		e.reported = nodes.Write(ctx, e.store, id, report) == nil || e.reported // the next one replaces one that fails
	}
}

func (e *Engine) logWarnings(context.Context) {
	for kind, warning := range e.Warnings() {
		if now := e.now(); now.Sub(e.warned[kind]) >= warningInterval {
			e.warned[kind] = now
			e.log.Warn(warning)
		}
	}
}
