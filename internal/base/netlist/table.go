package netlist

import (
	"sync/atomic"

	"github.com/gaissmai/bart"
)

// Table is ranges that can be replaced while they are in use.
type Table struct {
	ranges atomic.Pointer[bart.Lite]
	loads  atomic.Int64
}

// Replace takes over the ranges. It is called before the table is used.
func (t *Table) Replace(ranges *bart.Lite) {
	t.ranges.Store(ranges)
	t.loads.Add(1)
}
