package firewall

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"go4.org/netipx"

	"github.com/iplock/iplock/internal/base/portrange"
)

const (
	// A netlink attribute holds 64 KiB, and the kernel silently drops what is past that.
	rangesPerMessage = 400
	// A transaction must fit a socket's default buffer.
	messagesPerTransaction = 4
)

// Table is the kernel's, in this process's network namespace.
type Table struct {
	conn  *nftables.Conn
	table *nftables.Table
	// generation ends the names of the sets in force. New ones are filled under the other, beside them.
	generation string
	rules      int
}

// OpenTable changes nothing yet.
func OpenTable(name string) (*Table, error) {
	conn, err := nftables.New()
	return &Table{conn: conn, table: &nftables.Table{Family: nftables.TableFamilyINet, Name: name}}, explain(err)
}

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrPermission) || strings.Contains(err.Error(), "operation not permitted"): // the library does not always wrap
		return ErrNoPrivilege
	}
	return fmt.Errorf("nftables: %w", err)
}

// Exists implements [Kernel]. Another program's table of the same name is an error.
func (t *Table) Exists() (bool, error) {
	tables, err := t.conn.ListTablesOfFamily(t.table.Family)
	if err != nil || !slices.ContainsFunc(tables, func(other *nftables.Table) bool { return other.Name == t.table.Name }) {
		return false, explain(err)
	}
	chains, err := t.conn.ListChainsOfTableFamily(t.table.Family)
	for _, chain := range chains {
		if chain.Table.Name == t.table.Name && chain.Name != hookChain && chain.Name != newChain {
			return true, fmt.Errorf("the table inet %s is not iplock's: name another with --table", t.table.Name)
		}
	}
	return true, explain(err)
}

// Remove deletes the table, and so lets everyone back in.
func (t *Table) Remove() error {
	if exists, err := t.Exists(); !exists || err != nil {
		return err
	}
	t.conn.DelTable(t.table)
	return explain(t.conn.Flush())
}

// IsIntact implements [Kernel].
func (t *Table) IsIntact() bool {
	found := 0
	for _, name := range []string{hookChain, newChain} {
		rules, _ := t.conn.GetRules(t.table, &nftables.Chain{Name: name}) // then there are none
		found += len(rules)
	}
	return found == t.rules
}

func (t *Table) setOf(name string, f family) *nftables.Set {
	keyType := nftables.TypeIP6Addr
	if f.is4 {
		keyType = nftables.TypeIPAddr
	}
	return &nftables.Set{Table: t.table, Name: name + "_" + f.suffix + t.generation, KeyType: keyType, Interval: true, HasTimeout: true}
}

// letInSet has no generation, so that it outlives each rebuilding of the table.
func (t *Table) letInSet(f family) *nftables.Set {
	set := t.setOf(letInName, f)
	set.Name = letInName + "_" + f.suffix
	return set
}

// LetIn lets an address connect until some time. It needs neither the daemon nor its store.
func (t *Table) LetIn(addr netip.Addr, until time.Time) error {
	exists, err := t.Exists()
	if err != nil {
		return err
	}
	if !exists {
		return fmt.Errorf("there is no table inet %s, so iplock blocks nobody here", t.table.Name)
	}
	set := t.letInSet(families[slices.IndexFunc(families, func(f family) bool { return f.is4 == addr.Is4() })])
	ranges := []netip.Prefix{netip.PrefixFrom(addr, addr.BitLen())}
	if t.conn.SetDeleteElements(set, elementsOf(ranges, Set{})) == nil { // old kernels renew no timeout
		_ = t.conn.Flush() // it fails if the address was not in the set
	}
	if err := t.conn.SetAddElements(set, elementsOf(ranges, Set{Ranges: map[netip.Prefix]time.Time{ranges[0]: until}})); err != nil {
		return explain(err)
	}
	return explain(t.conn.Flush())
}

// Replace implements [Kernel].
func (t *Table) Replace(ruleset Ruleset) error { return explain(t.replace(ruleset)) }

func (t *Table) replace(ruleset Ruleset) error {
	t.conn.AddTable(t.table)
	if err := t.conn.Flush(); err != nil {
		return err
	}
	old, err := t.conn.GetSets(t.table)
	if err != nil {
		return err
	}
	old = slices.DeleteFunc(old, func(s *nftables.Set) bool { return s.Anonymous || strings.HasPrefix(s.Name, letInName) })
	for _, f := range families {
		if err := t.conn.AddSet(t.letInSet(f), nil); err != nil {
			return err
		}
	}
	t.generation = freeGeneration(old)
	for _, set := range ruleset {
		for _, f := range families {
			if err := t.conn.AddSet(t.setOf(set.Name, f), nil); err != nil {
				return err
			}
		}
		if err := errors.Join(t.conn.Flush(), t.Update(Set{}, set)); err != nil {
			return err
		}
	}
	if err := t.addRules(ruleset); err != nil {
		return err
	}
	for _, set := range old {
		t.conn.DelSet(set)
	}
	return t.conn.Flush()
}

// freeGeneration returns an ending that no set has. A run that was killed may have left sets of several.
func freeGeneration(sets []*nftables.Set) string {
	for n := 0; ; n++ {
		ending := "_" + strings.Repeat("z", n/26) + string(rune('a'+n%26))
		if !slices.ContainsFunc(sets, func(s *nftables.Set) bool { return strings.HasSuffix(s.Name, ending) }) {
			return ending
		}
	}
}

// Update implements [Kernel]. A range whose end has moved is removed first, since old kernels renew no timeout.
func (t *Table) Update(before, after Set) error {
	now := time.Now()
	for _, f := range families {
		target := t.setOf(after.Name, f)
		removed := before.without(after).sorted(f.is4, now)
		if err := t.send(removed, Set{}, func(elements []nftables.SetElement) error { return t.conn.SetDeleteElements(target, elements) }); err != nil {
			return err
		}
		added := after.without(before).sorted(f.is4, now)
		if err := t.send(added, after, func(elements []nftables.SetElement) error { return t.conn.SetAddElements(target, elements) }); err != nil {
			return err
		}
	}
	return t.conn.Flush()
}

// without returns the ranges that the other set lacks, or has with another end.
func (s Set) without(other Set) Set {
	rest := Set{Ranges: map[netip.Prefix]time.Time{}}
	for prefix, until := range s.Ranges {
		if otherUntil, held := other.Ranges[prefix]; !held || !otherUntil.Equal(until) {
			rest.Ranges[prefix] = until
		}
	}
	return rest
}

// send leaves its last message unflushed, so that a small change is one transaction.
func (t *Table) send(ranges []netip.Prefix, ends Set, queue func([]nftables.SetElement) error) error {
	messages := 0
	for some := range slices.Chunk(ranges, rangesPerMessage) {
		if err := queue(elementsOf(some, ends)); err != nil {
			return err
		}
		messages++
		if len(ranges) > rangesPerMessage && (messages%messagesPerTransaction == 0 || messages*rangesPerMessage >= len(ranges)) {
			if err := t.conn.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// elementsOf makes each range a start with the timeout, and an end just past it.
func elementsOf(ranges []netip.Prefix, ends Set) (elements []nftables.SetElement) {
	for _, prefix := range ranges {
		start := nftables.SetElement{Key: prefix.Addr().AsSlice()}
		if until := ends.Ranges[prefix]; !until.IsZero() {
			start.Timeout = max(time.Until(until), 10*time.Millisecond)
		}
		elements = append(elements, start)
		if end := netipx.PrefixLastIP(prefix).Next(); end.IsValid() {
			elements = append(elements, nftables.SetElement{Key: end.AsSlice(), IntervalEnd: true})
		}
	}
	return elements
}

func (t *Table) portSet(ports []int) (*nftables.Set, error) {
	set := &nftables.Set{Table: t.table, Anonymous: true, Constant: true, Interval: true, KeyType: nftables.TypeInetService}
	var elements []nftables.SetElement
	for _, r := range portrange.Of(ports) {
		elements = append(elements, nftables.SetElement{Key: binaryutil.BigEndian.PutUint16(uint16(r.First))})
		if r.Last < math.MaxUint16 {
			elements = append(elements, nftables.SetElement{Key: binaryutil.BigEndian.PutUint16(uint16(r.Last + 1)), IntervalEnd: true})
		}
	}
	return set, t.conn.AddSet(set, elements)
}
