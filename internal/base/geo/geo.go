// Package geo says whose an address is, and in which country, from files in MaxMind's format.
package geo

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/filewatch"
	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/policy"
)

const maxSize = 1 << 30

// Kind is what a file is read for.
type Kind string

// The kinds, by the names that rules count by.
const (
	ASN     Kind = policy.ByASN
	Country Kind = policy.ByCountry
)

// Spell returns a typed value as a [Record] has it: 64500 is AS64500, and de is DE.
func (k Kind) Spell(typed string) string {
	value := strings.ToUpper(strings.TrimSpace(typed))
	if k == ASN && value != "" && value[0] >= '0' && value[0] <= '9' {
		return "AS" + value
	}
	return value
}

// Selection is the autonomous systems or countries of one list, sorted.
type Selection []string

// Select picks the entries of this kind from one of a valid policy's lists.
func (k Kind) Select(entries []string) (selection Selection) {
	for _, entry := range entries {
		entry = strings.ToUpper(entry)
		code, isCountry := strings.CutPrefix(entry, "COUNTRY:")
		if k == Country && isCountry || k == ASN && strings.HasPrefix(entry, "AS") {
			selection = append(selection, code)
		}
	}
	slices.Sort(selection)
	return slices.Compact(selection)
}

// Record is what a file says of an address. It is zero for one that the file lacks.
type Record struct {
	// Value is such as AS64500 or DE.
	Value string
	// Owner is the name of an autonomous system, if the file has it.
	Owner string
}

// File follows one file. The nil File has no address.
type File struct {
	*filewatch.Content[database]
	Kind       Kind
	selections []Selection
	tables     []netlist.Table // of each selection
}

// Open reads a file, and keeps a table of the ranges of each selection. So a list
// treats them as any others, in the firewall too, and a lookup costs no more.
func Open(path string, kind Kind, selections []Selection) (f *File, err error) {
	f = &File{Kind: kind, selections: selections, tables: make([]netlist.Table, len(selections))}
	f.Content, err = filewatch.Open(path, maxSize, f.parse)
	return f, err
}

// Serves reports whether the file is what [Open] would return.
func (f *File) Serves(path string, selections []Selection) bool {
	return f != nil && f.Name() == path && slices.EqualFunc(f.selections, selections, slices.Equal)
}

// TableOf returns the ranges that a list's entries select, or nil if they select none.
func (f *File) TableOf(entries []string) *netlist.Table {
	if f == nil {
		return nil
	}
	wanted := f.Kind.Select(entries)
	if i := slices.IndexFunc(f.selections, func(s Selection) bool { return slices.Equal(s, wanted) }); i >= 0 {
		return &f.tables[i]
	}
	return nil
}

// Has reports whether some address has the value, such as DE.
func (f *File) Has(value string) bool { return f.Get().values[value] }

// Lookup allocates nothing.
func (f *File) Lookup(addr netip.Addr) Record {
	if f == nil || !addr.IsValid() {
		return Record{}
	}
	db := f.Get()
	found := db.reader.Lookup(addr)
	if !found.Found() {
		return Record{}
	}
	return db.records[found.Offset()]
}

// Place is all that is known of an address. Its JSON is part of the reports.
type Place struct {
	ASN     string `json:"asn,omitempty"`
	Owner   string `json:"owner,omitempty"`
	Country string `json:"country,omitempty"`
}

// String is such as "AS64500 Example Hosting, DE", or empty.
func (p Place) String() string {
	return strings.Trim(strings.TrimSpace(p.ASN+" "+p.Owner)+", "+p.Country, ", ")
}
