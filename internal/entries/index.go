package entries

import (
	"net/netip"
	"slices"

	"github.com/gaissmai/bart"
)

// index finds entries by key, by address and by name. Its owner locks it.
type index struct {
	byKey     map[string]*Entry
	byRange   bart.Table[[]*Entry]
	byName    map[string][]*Entry
	automatic int
}

func newIndex() *index { return &index{byKey: map[string]*Entry{}, byName: map[string][]*Entry{}} }

// set replaces the entry under key; nil removes it.
func (x *index) set(key string, e *Entry) {
	if old := x.byKey[key]; old != nil {
		delete(x.byKey, key)
		x.edit(old, -1, func(list []*Entry) []*Entry {
			return slices.DeleteFunc(list, func(other *Entry) bool { return other == old })
		})
	}
	if e != nil {
		x.byKey[key] = e
		x.edit(e, +1, func(list []*Entry) []*Entry { return append(list, e) })
	}
}

func (x *index) edit(e *Entry, sign int, change func([]*Entry) []*Entry) {
	if e.Effect == SiteBan {
		x.automatic += sign
	}
	if prefix := e.Range(); prefix.IsValid() {
		x.byRange.Modify(prefix, func(list []*Entry, _ bool) ([]*Entry, bool) {
			list = change(list)
			return list, len(list) == 0
		})
	} else if x.byName[e.Subject] = change(x.byName[e.Subject]); len(x.byName[e.Subject]) == 0 {
		delete(x.byName, e.Subject)
	}
}

// covering visits the entries of every range that holds the given one, narrowest first.
func (x *index) covering(prefix netip.Prefix, visit func(*Entry)) {
	for prefix.IsValid() {
		found, list, ok := x.byRange.LookupPrefixLPM(prefix)
		if !ok {
			return
		}
		for _, e := range list {
			visit(e)
		}
		prefix = netip.PrefixFrom(found.Addr(), found.Bits()-1).Masked()
	}
}
