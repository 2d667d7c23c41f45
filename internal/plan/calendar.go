package plan

import (
	"sort"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/policy"
)

// Calendar tells which day or month it is in a time zone, and when that ends. It is safe for concurrent use.
type Calendar struct {
	Unit policy.Calendar
	// Longest is more than any of its periods lasts, whatever the clocks do in it.
	Longest time.Duration

	layout string
	zone   *time.Location
	latest atomic.Pointer[Period]
}

// Period is one day or month.
type Period struct {
	// Name is such as 2030-01 or 2030-01-31.
	Name string
	End  time.Time
	// known is the earliest time that is known to be in it.
	known time.Time
}

// newCalendar expects a valid unit and zone.
func newCalendar(unit policy.Calendar, zone string) *Calendar {
	c := &Calendar{Unit: unit, Longest: 27 * time.Hour, layout: time.DateOnly}
	if unit == policy.Month {
		c.Longest += 30 * 24 * time.Hour
		c.layout = "2006-01"
	}
	c.zone, _ = time.LoadLocation(zone)
	return c
}

// At returns the period that a time is in.
func (c *Calendar) At(now time.Time) *Period {
	if p := c.latest.Load(); p != nil && !now.Before(p.known) && now.Before(p.End) {
		return p
	}
	p := &Period{Name: c.nameAt(now), known: now.Truncate(time.Second)}
	// The end is searched for, since some zones skip midnight or have it twice.
	seconds := sort.Search(int(c.Longest/time.Second), func(i int) bool {
		return c.nameAt(p.known.Add(time.Duration(i)*time.Second)) > p.Name
	})
	p.End = p.known.Add(time.Duration(seconds) * time.Second)
	c.latest.Store(p)
	return p
}

func (c *Calendar) nameAt(t time.Time) string { return t.In(c.zone).Format(c.layout) }
