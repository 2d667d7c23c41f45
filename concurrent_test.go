package iplock_test

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
)

func exports(rules string) string {
	return "scenes: {export: {count: concurrent, attempt_timeout: 1m, busy_wait: 1ms, rules: [" + rules + "]}}\n"
}

func (s site) startExport(req iplock.Request) iplock.Attempt {
	s.t.Helper()
	attempt, err := s.Begin(s.t.Context(), "export", req)
	expect.NoError(s.t, err)
	return attempt
}

func TestNeverMoreThanTheLimitInFlight(t *testing.T) {
	onBothStores(t, exports("{name: jobs, by: [api_key], limit: 4}"), func(a, b site) {
		var running, finished atomic.Int64
		expect.Together(64, func(caller int) bool {
			for range 20 {
				job := []site{a, b}[caller%2].startExport(withKey("k", ""))
				if !job.Allowed() {
					continue
				}
				if n := running.Add(1); n > 4 {
					t.Errorf("%d are in flight", n)
				}
				runtime.Gosched()
				running.Add(-1)
				finished.Add(1)
				b.must(b.Settle(t.Context(), job.Token(), []iplock.Outcome{iplock.Success, iplock.Failure, iplock.Cancel}[caller%3]))
			}
			return true
		})
		expect.Equal(t, "places were used again", finished.Load() > 4, true)
		expect.Equal(t, "afterwards", a.usage("export", withKey("k", "")), "jobs 0/4")
	})
}

func TestAPlaceIsTakenUnderEveryRuleOrNone(t *testing.T) {
	onBothStores(t, exports("{name: all, by: [scene], limit: 3}, {name: jobs, by: [api_key], limit: 1, limit_by: {plan: {pro: 2}}}"), func(a, b site) {
		first := a.startExport(withKey("free", ""))
		b.refused(b.startExport(withKey("free", "")).Decision, iplock.ReasonBusy, "jobs")
		b.allowed(b.startExport(withKey("paid", "pro")).Decision)
		b.allowed(b.startExport(withKey("paid", "pro")).Decision)
		a.refused(a.startExport(withKey("third", "")).Decision, iplock.ReasonBusy, "all")
		for range 2 {
			a.allowed(a.must(first.Fail(t.Context())))
			expect.Equal(t, "usage", b.usage("export", withKey("paid", "pro")), "all 2/3 jobs 2/2")
		}
	})
}

func TestAPlaceThatIsNeverReturnedLapses(t *testing.T) {
	onFakeClock(t, exports("{name: jobs, by: [ip], limit: 1}"), func(s site) {
		lost := s.startExport(from(home))
		time.Sleep(59 * time.Second)
		s.waits(s.startExport(from(home)).Decision, time.Second)
		time.Sleep(time.Second)
		s.allowed(s.startExport(from(home)).Decision)
		s.must(lost.Succeed(t.Context()))
		expect.Equal(t, "after a late settle", s.usage("export", from(home)), "jobs 1/1")
	})
}

func TestAConcurrentRuleInShadowModeRefusesNothing(t *testing.T) {
	onBothStores(t, exports("{name: jobs, by: [ip], limit: 1, shadow: true}"), func(a, b site) {
		expect.Equal(t, "the first is shadowed", a.startExport(from(home)).Shadowed, false)
		second := b.startExport(from(home))
		expect.Equal(t, "the second is allowed, and shadowed", second.Allowed() && second.Shadowed, true)
	})
}
