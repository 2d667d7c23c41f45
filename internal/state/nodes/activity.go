package nodes

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/base/frequent"
	"github.com/iplock/iplock/internal/base/subject"
)

const (
	reportedOffenders = 20
	offenderTurn      = 30 * time.Minute
	reportedShadowed  = 100
	shadowTurn        = 12 * time.Hour
)

// Bucket is the decisions of a minute or an hour.
type Bucket struct {
	Start   int64 `json:"start"` // Unix seconds
	Allowed int64 `json:"allowed"`
	Refused int64 `json:"refused"`
}

// Offender is an address and at least how often it was refused within the last hour.
type Offender struct {
	Subject string `json:"subject"`
	Refused int64  `json:"refused"`
}

// Activity is a node's recent traffic, in a fixed size.
type Activity struct {
	mu             sync.Mutex
	total          Bucket
	minutes, hours []Bucket
	refused        lately[netip.Prefix]
	shadowed       lately[string]
}

// lately counts for one to two turns.
type lately[K comparable] struct {
	newer, older frequent.Counter[K]
	turned       time.Time
}

func (l *lately[K]) top(now time.Time, turn time.Duration, name func(K) string, n int) []frequent.Count {
	if now.Sub(l.turned) >= turn {
		*l = lately[K]{older: l.newer, turned: now}
	}
	return frequent.Top(frequent.Counts(name, l.newer, l.older), n)
}

// Refused counts against a client. Under contention it skips, since a decision must not wait for a chart.
func (a *Activity) Refused(client netip.Prefix) {
	if a.mu.TryLock() {
		defer a.mu.Unlock()
		a.refused.newer.Add(client)
	}
}

// Shadowed counts a request that only shadow mode let in, as "scene rule subject". Under contention it skips too.
func (a *Activity) Shadowed(what string) {
	if a.mu.TryLock() {
		defer a.mu.Unlock()
		a.shadowed.newer.Add(what)
	}
}

// ForgetShadowed drops the counts of a subject.
func (a *Activity) ForgetShadowed(who string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	isIts := func(what string, _ int64) bool { return slices.Contains(strings.FieldsFunc(what, isSeparator), who) }
	maps.DeleteFunc(a.shadowed.newer, isIts)
	maps.DeleteFunc(a.shadowed.older, isIts)
}

func isSeparator(r rune) bool { return r == ' ' || r == subject.Separator }

// Fill brings the activity up to the totals since the start, and copies it into a report.
func (a *Activity) Fill(report *Report, now time.Time, allowed, refused int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if since := (Bucket{Allowed: allowed - a.total.Allowed, Refused: refused - a.total.Refused}); since.Allowed > 0 || since.Refused > 0 {
		a.total = Bucket{Allowed: allowed, Refused: refused}
		a.minutes, a.hours = added(a.minutes, now, time.Minute, 60, since), added(a.hours, now, time.Hour, 24, since)
	}
	report.Minutes = slices.Clone(a.minutes)
	report.Hours = slices.Clone(a.hours)
	report.Shadowed = a.shadowed.top(now, shadowTurn, func(what string) string { return what }, reportedShadowed)
	for _, count := range a.refused.top(now, offenderTurn, subject.FormatRange, reportedOffenders) {
		report.Offenders = append(report.Offenders, Offender{count.Subject, count.Times})
	}
}

func added(buckets []Bucket, now time.Time, step time.Duration, keep int, more Bucket) []Bucket {
	if start := now.Truncate(step).Unix(); len(buckets) == 0 || buckets[len(buckets)-1].Start != start {
		buckets = append(buckets[max(0, len(buckets)+1-keep):], Bucket{Start: start})
	}
	buckets[len(buckets)-1].Allowed += more.Allowed
	buckets[len(buckets)-1].Refused += more.Refused
	return buckets
}
