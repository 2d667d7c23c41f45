package entries

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
)

func TestABanHoldsWhileItIsReplaced(t *testing.T) {
	s := New(nil, time.Now)
	publish := func() {
		s.Publish(Entry{Effect: Ban, Subject: "203.0.113.7"})
		s.Publish(Entry{Effect: Ban, Subject: "account:ann"})
	}
	publish()
	var done atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for range 20_000 {
			publish()
		}
		done.Store(true)
	})
	gaps := 0
	for !done.Load() {
		if !s.HasRanges() || len(s.Names()) == 0 {
			gaps++
		}
	}
	writer.Wait()
	expect.Equal(t, "moments without a ban", gaps, 0)
}
