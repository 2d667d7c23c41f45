package sketch

import (
	"math/rand/v2"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

const (
	minute = 60_000
	day    = 24 * 60 * minute
)

func TestASumIsNeverUnderstatedAndMemoryIsBounded(t *testing.T) {
	type addition struct {
		share int
		until int64
	}
	random := rand.New(rand.NewPCG(1, 2))
	s := New[int]()
	added := map[int][]addition{}
	for now := int64(0); now < 2*day; now += random.Int64N(10 * minute) {
		key := random.IntN(20)
		a := addition{1 + random.IntN(60), now + 1 + random.Int64N([]int64{15 * minute, 60 * minute, day}[random.IntN(3)])}
		s.Add(key, a.share, now, a.until)
		added[key] = append(added[key], a)
		want := 0
		for _, a := range added[key] {
			if now < a.until {
				want += a.share
			}
		}
		if got, _ := s.Sum(key, now); got < min(want, Whole) || len(s.periods) > 6 {
			t.Fatalf("at %d the sum is %d, not %d, in %d periods", now, got, want, len(s.periods))
		}
	}
}

func TestAShareEndsWithItsPeriod(t *testing.T) {
	s := New[string]()
	s.Add("ann", 100, minute, 16*minute)
	s.Add("ann", 40, minute, 30*day)
	share, until := s.Sum("ann", 29*minute)
	expect.Equal(t, "share and end", [2]int64{int64(share), until}, [2]int64{140, 30 * minute})
	share, until = s.Sum("ann", 30*minute)
	expect.Equal(t, "share and end", [2]int64{int64(share), until}, [2]int64{40, 2 * day})
	share, _ = s.Sum("bob", minute)
	expect.Equal(t, "another key's share", share, 0)
	expect.Equal(t, "empty after two days", s.IsEmpty(2*day), true)
}
