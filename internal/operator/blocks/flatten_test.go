package blocks

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"go4.org/netipx"

	"github.com/iplock/iplock/internal/state/entries"
)

func TestFlattenKeepsEachAddressesLatestEndAndSparesTheAllowed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	addr := func(last int) netip.Addr { return netip.AddrFrom4([4]byte{255, 255, 255, byte(last)}) } // up to the last there is
	prefix := func() netip.Prefix { return netip.PrefixFrom(addr(random.IntN(256)), 24+random.IntN(9)).Masked() }
	ends := []time.Time{{}, time.Unix(1, 0), time.Unix(2, 0), time.Unix(3, 0)}
	for range 300 {
		var blocks []Block
		for range 1 + random.IntN(10) {
			blocks = append(blocks, Block{prefix(), ends[random.IntN(len(ends))]})
		}
		var builder netipx.IPSetBuilder
		builder.AddPrefix(prefix())
		spared, _ := builder.IPSet()
		flat := flatten(slices.Clone(blocks), spared)
		for last := range 256 {
			var want []time.Time
			for _, b := range blocks {
				if b.Range.Contains(addr(last)) && !spared.Contains(addr(last)) && (want == nil || entries.EndsLater(b.Until, want[0])) {
					want = []time.Time{b.Until}
				}
			}
			var got []time.Time
			for _, b := range flat {
				if b.Range.Contains(addr(last)) {
					got = append(got, b.Until)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%v in %v without %v: got %v, want %v", addr(last), blocks, spared.Prefixes(), got, want)
			}
		}
	}
}
