package nodes

import (
	"cmp"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
)

const (
	trackedOffenders  = 256
	reportedOffenders = 20
	offenderTurn      = 30 * time.Minute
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
	newer, older   map[netip.Prefix]int64
	turned         time.Time
}

// Refused counts against a client, by Misra and Gries: the frequent survive a flood of the rare.
// Under contention it skips, since a decision must not wait for a chart.
func (a *Activity) Refused(client netip.Prefix) {
	if !a.mu.TryLock() {
		return
	}
	defer a.mu.Unlock()
	if a.newer == nil {
		a.newer = make(map[netip.Prefix]int64, trackedOffenders)
	}
	if len(a.newer) < trackedOffenders || a.newer[client] > 0 {
		a.newer[client]++
		return
	}
	for other := range a.newer {
		if a.newer[other]--; a.newer[other] == 0 {
			delete(a.newer, other)
		}
	}
}

// Fill brings the activity up to the totals since the start, and copies it into a report.
func (a *Activity) Fill(report *Report, now time.Time, allowed, refused int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if since := (Bucket{Allowed: allowed - a.total.Allowed, Refused: refused - a.total.Refused}); since.Allowed > 0 || since.Refused > 0 {
		a.total = Bucket{Allowed: allowed, Refused: refused}
		a.minutes, a.hours = added(a.minutes, now, time.Minute, 60, since), added(a.hours, now, time.Hour, 24, since)
	}
	if now.Sub(a.turned) >= offenderTurn {
		a.newer, a.older, a.turned = nil, a.newer, now
	}
	var offenders []Offender
	for _, counts := range []map[netip.Prefix]int64{a.newer, a.older} {
		for client, n := range counts {
			offenders = append(offenders, Offender{subject.FormatRange(client), n})
		}
	}
	report.Minutes, report.Hours, report.Offenders = slices.Clone(a.minutes), slices.Clone(a.hours), Top(offenders, reportedOffenders)
}

func added(buckets []Bucket, now time.Time, step time.Duration, keep int, more Bucket) []Bucket {
	if start := now.Truncate(step).Unix(); len(buckets) == 0 || buckets[len(buckets)-1].Start != start {
		buckets = append(buckets[max(0, len(buckets)+1-keep):], Bucket{Start: start})
	}
	buckets[len(buckets)-1].Allowed += more.Allowed
	buckets[len(buckets)-1].Refused += more.Refused
	return buckets
}

// Top adds up each subject's counts and returns the n highest.
func Top(offenders []Offender, n int) (top []Offender) {
	sums := map[string]int64{}
	for _, o := range offenders {
		sums[o.Subject] += o.Refused
	}
	for who, sum := range sums {
		top = append(top, Offender{who, sum})
	}
	slices.SortFunc(top, func(a, b Offender) int {
		return cmp.Or(cmp.Compare(b.Refused, a.Refused), cmp.Compare(a.Subject, b.Subject))
	})
	return top[:min(n, len(top))]
}
