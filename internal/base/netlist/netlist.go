// Package netlist holds lists of addresses, written in a policy or read from files, in prefix tables.
package netlist

import (
	"net/netip"

	"github.com/gaissmai/bart"

	"github.com/iplock/iplock/internal/base/subject"
)

// List is safe for concurrent use. The nil List is empty.
type List struct {
	inline bart.Lite
	files  []*File
}

// New returns the list of the given addresses and ranges, and of whatever the files hold.
func New(inline []string, files ...*File) *List {
	if len(inline)+len(files) == 0 {
		return nil
	}
	l := &List{files: files}
	for _, text := range inline {
		if prefix, err := subject.ParseRange(text); err == nil { // the policy was validated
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
	for _, file := range l.files {
		if file.table.Load().Contains(addr) {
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
	for _, file := range l.files {
		if file.table.Load().OverlapsPrefix(prefix) {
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

// Loads grows whenever one of the list's files has been read again.
func (l *List) Loads() (loads int64) {
	if l == nil {
		return 0
	}
	for _, file := range l.files {
		loads += file.loads.Load()
	}
	return loads
}

func (l *List) tables() []*bart.Lite {
	if l == nil {
		return nil
	}
	tables := []*bart.Lite{&l.inline}
	for _, file := range l.files {
		tables = append(tables, file.table.Load())
	}
	return tables
}
