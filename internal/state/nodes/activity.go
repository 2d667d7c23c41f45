package nodes

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/base/frequent"
	"github.com/iplock/iplock/internal/base/subject"
)

const (
	refusedStripes    = 16
	reportedOffenders = 20
	// OffenderTurn is how long an offender is remembered at least, and twice that at most.
	OffenderTurn = 30 * time.Minute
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

	// refused is in parts, so that in a flood the cores do not take turns at one lock.
	refused [refusedStripes]struct {
		sync.Mutex
		lately[packedClient]
		_ [128]byte // keeps the next part off this one's cache lines
	}
}

// packedClient is a [netip.Prefix] without its pointer and padding, which make a map's key slow.
type packedClient struct {
	address [16]byte
	bits    int64
}

func (c packedClient) String() string {
	return subject.FormatRange(netip.PrefixFrom(netip.AddrFrom16(c.address).Unmap(), int(c.bits)))
}

// lately counts recent keys in two counters. At each turn the older is dropped, so a count lasts one to two turns.
type lately[K comparable] struct {
	newer, older frequent.Counter[K]
	turned       time.Time
}

func (l *lately[K]) counts(now time.Time, turn time.Duration, name func(K) string) []frequent.Count {
	if now.Sub(l.turned) >= turn {
		*l = lately[K]{older: l.newer, turned: now}
	}
	return frequent.Counts(name, l.newer, l.older)
}

// Refused counts against a client. Under contention it skips, since a decision must not wait for a chart.
// The stripe is any number that mostly stays with one core.
func (a *Activity) Refused(stripe uint32, client netip.Prefix) {
	if part := &a.refused[stripe%refusedStripes]; part.TryLock() {
		defer part.Unlock()
		part.newer.Add(packedClient{client.Addr().As16(), int64(client.Bits())})
	}
}

// Fill brings the activity up to the totals since the start, and copies it into a report.
func (a *Activity) Fill(report *Report, now time.Time, allowed, refused int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if since := (Bucket{Allowed: allowed - a.total.Allowed, Refused: refused - a.total.Refused}); since.Allowed > 0 || since.Refused > 0 {
		a.total = Bucket{Allowed: allowed, Refused: refused}
		a.minutes = added(a.minutes, now, time.Minute, 60, since)
		a.hours = added(a.hours, now, time.Hour, 24, since)
	}
	report.Minutes = slices.Clone(a.minutes)
	report.Hours = slices.Clone(a.hours)
	var offenders []frequent.Count
	for i := range a.refused {
		part := &a.refused[i]
		part.Lock()
		offenders = append(offenders, part.counts(now, OffenderTurn, packedClient.String)...)
		part.Unlock()
	}
	for _, count := range frequent.Top(offenders, reportedOffenders) {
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
