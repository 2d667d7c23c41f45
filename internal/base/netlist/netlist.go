// Package netlist holds lists of addresses, written in a policy or read from files, in prefix tables.
package netlist

import (
	"net/netip"

	"github.com/gaissmai/bart"

	"github.com/iplock/iplock/internal/base/subject"
)

// List is safe for concurrent use. The nil List is empty.
type List struct {
	inline   bart.Lite
	changing []*Table
}

// New returns the list of the given addresses and ranges, and of whatever the tables hold.
func New(inline []string, changing ...*Table) *List {
	if len(inline)+len(changing) == 0 {
		return nil
	}
	l := &List{changing: changing}
	for _, text := range inline {
		if prefix, err := subject.ParseRange(text); err == nil { // anything else names a network by its owner or country
			l.inline.Insert(prefix)
		}
	}
	return l
}

// Contains expects an address from [subject.Addr].
func (l *List) Contains(addr netip.Addr) bool {
	if l == nil {
		return false
	}
	for _, table := range l.changing {
		if table.ranges.Load().Contains(addr) {
			return true
		}
	}
	return l.inline.Contains(addr)
}

// Overlaps reports whether the list holds any address of the range.
func (l *List) Overlaps(prefix netip.Prefix) bool {
	if l == nil {
		return false
	}
	for _, table := range l.changing {
		if table.ranges.Load().OverlapsPrefix(prefix) {
			return true
		}
	}
	return l.inline.OverlapsPrefix(prefix)
}

// FirstWithin returns a listed range that lies inside the given one.
func (l *List) FirstWithin(prefix netip.Prefix) (netip.Prefix, bool) {
	for _, table := range l.tables() {
		for inner := range table.Subnets(prefix) {
			return inner, true
		}
	}
	return netip.Prefix{}, false
}

// All yields the list's ranges, which may overlap.
func (l *List) All(yield func(netip.Prefix) bool) {
	for _, table := range l.tables() {
		for prefix := range table.All() {
			if !yield(prefix) {
				return
			}
		}
	}
}

// Loads grows whenever one of the list's tables has been replaced.
func (l *List) Loads() (loads int64) {
	if l == nil {
		return 0
	}
	for _, table := range l.changing {
		loads += table.loads.Load()
	}
	return loads
}

func (l *List) tables() []*bart.Lite {
	if l == nil {
		return nil
	}
	tables := []*bart.Lite{&l.inline}
	for _, table := range l.changing {
		tables = append(tables, table.ranges.Load())
	}
	return tables
}
