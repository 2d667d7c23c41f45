// Package netlist holds lists of addresses, written in a policy or read from files, in prefix tables.
package netlist

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync/atomic"

	"github.com/gaissmai/bart"

	"github.com/iplock/iplock/internal/base/filewatch"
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
	if l == nil {
		return netip.Prefix{}, false
	}
	tables := []*bart.Lite{&l.inline}
	for _, file := range l.files {
		tables = append(tables, file.table.Load())
	}
	for _, table := range tables {
		for inner := range table.Subnets(prefix) {
			return inner, true
		}
	}
	return netip.Prefix{}, false
}

// File is a list file that can be read again while it is in use.
type File struct {
	Path  string
	watch *filewatch.File
	table atomic.Pointer[bart.Lite]
}

// Open reads a list file.
func Open(path string) (*File, Report, error) {
	f := &File{Path: path, watch: filewatch.New(path)}
	report, err := f.Load()
	return f, report, err
}

// Changed reports whether the file should be loaded again. It is for one goroutine.
func (f *File) Changed() bool { return f.watch.Changed() }

// Load reads the file. After an error the old entries stay.
func (f *File) Load() (Report, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return Report{}, err
	}
	defer file.Close()
	table := new(bart.Lite)
	report, err := Parse(file, func(prefix netip.Prefix, _ string) error { table.Insert(prefix); return nil })
	if err == nil && report.Entries == 0 && f.table.Load() != nil {
		err = errors.New("the file is empty") // more likely a failed download than a wish
	}
	if err != nil {
		return report, fmt.Errorf("%s: %w", f.Path, err)
	}
	f.table.Store(table)
	return report, nil
}
