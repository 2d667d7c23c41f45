package expect

import (
	"sync/atomic"
	"time"
)

// Clock is a guard's clock under synctest. A plain time.Sleep there runs each of a guard's
// tickers twice a second, which takes many real seconds for a day.
type Clock struct{ skipped atomic.Int64 }

// Now is for iplock.WithClock.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.skipped.Load())) }

// Pass lets time go by. The guard's background work runs only in the first and the last seconds of it.
func (c *Clock) Pass(length time.Duration) {
	awake := min(2*time.Second, length/2)
	time.Sleep(awake)
	c.skipped.Add(int64(length - 2*awake))
	time.Sleep(awake)
}
