package blocks

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"go4.org/netipx"

	"github.com/iplock/iplock/internal/state/entries"
)

// Block is a range to keep out.
type Block struct {
	Range netip.Prefix
	// Until is zero for a permanent one.
	Until time.Time
}

// without returns what is left of a block outside some ranges.
func (b Block) without(spared *netipx.IPSet) []Block {
	if !spared.OverlapsPrefix(b.Range) {
		return []Block{b}
	}
	var builder netipx.IPSetBuilder
	builder.AddPrefix(b.Range)
	builder.RemoveSet(spared)
	left, _ := builder.IPSet() // the ranges are valid
	var parts []Block
	for _, prefix := range left.Prefixes() {
		parts = append(parts, Block{prefix, b.Until})
	}
	return parts
}

// flatten returns sorted blocks that do not overlap, as a kernel's set needs them. Each address keeps its latest end.
func flatten(blocks []Block, spared *netipx.IPSet) []Block {
	slices.SortFunc(blocks, func(a, b Block) int {
		return cmp.Or(a.Range.Addr().Compare(b.Range.Addr()), cmp.Compare(a.Range.Bits(), b.Range.Bits()))
	})
	s := sweep{spared: spared, flat: make([]Block, 0, len(blocks))}
	for _, block := range blocks {
		for len(s.open) > 0 && !s.innermost().Range.Contains(block.Range.Addr()) {
			s.closeInnermost()
		}
		if len(s.open) > 0 && !entries.EndsLater(block.Until, s.innermost().Until) {
			continue
		}
		if len(s.open) > 0 {
			s.emitUpTo(block.Range.Addr().Prev())
		}
		s.open = append(s.open, block)
		s.next = block.Range.Addr()
	}
	for len(s.open) > 0 {
		s.closeInnermost()
	}
	return s.flat
}

// sweep walks over the addresses in their order. Two CIDR ranges are apart, or one is inside the other.
type sweep struct {
	spared *netipx.IPSet
	// open are the blocks around the place that has been reached, the outermost first.
	open []Block
	// next is the first address that has not been dealt with. It is not valid past the last there is.
	next netip.Addr
	flat []Block
}

func (s *sweep) innermost() Block { return s.open[len(s.open)-1] }

func (s *sweep) emitUpTo(last netip.Addr) {
	for _, prefix := range netipx.IPRangeFrom(s.next, last).Prefixes() {
		s.flat = append(s.flat, Block{prefix, s.innermost().Until}.without(s.spared)...)
	}
}

func (s *sweep) closeInnermost() {
	last := netipx.PrefixLastIP(s.innermost().Range)
	s.emitUpTo(last)
	s.next = last.Next()
	s.open = s.open[:len(s.open)-1]
}
