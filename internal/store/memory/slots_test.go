package memory

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestSlotsAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// The hashes crowd around the end of an array of any length, so that probes are long and wrap.
	hashes := make([]uint64, 100)
	for i := range hashes {
		hashes[i] = random.Uint64()<<16 + random.Uint64N(12) - 6
	}
	var table slots
	table.resize(fewestSlots)
	want := map[uint64]*entry{}
	for step := range 3000 {
		hash := hashes[random.IntN(len(hashes))]
		if want[hash] == nil {
			want[hash] = new(entry)
			table.add(hash, want[hash])
		} else {
			delete(want, hash)
			table.remove(hash)
		}
		for _, hash := range hashes {
			if table.find(hash) != want[hash] {
				t.Fatalf("step %d: the wrong entry for %x", step, hash)
			}
		}
		if table.used != len(want) || !maps.Equal(maps.Collect(table.all()), want) {
			t.Fatalf("step %d: the table lists other entries than the %d it has", step, len(want))
		}
	}
}
