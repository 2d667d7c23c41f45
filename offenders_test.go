package iplock_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

const repeatOffenders = `
scenes:
  login:
    count: failures
    rules:
      - {name: ip, by: [ip], limit: 2, window: 10m, ban: [10m]}
      - {name: twin, by: [ip], limit: 2, window: 10m, ban: [10m]}
      - {name: account, by: [account], limit: 1, window: 10m, ban: [10m]}
  api: {count: requests, rules: [{name: ip, by: [ip], limit: 1, window: 1m, ban: [10m]}]}
  other: {count: requests, rules: [{name: ip, by: [ip], limit: 1000, window: 1m}]}
  repeat: {count: bans, rules: [{name: ip, by: [ip], limit: 3, window: 1d, ban: [1w, forever], ban_scope: all}]}
`

func (s site) earnBans(times int, ip string) {
	for range times {
		s.clock.Pass(11 * time.Minute)
		for i := range 2 {
			s.fail(1, as(fmt.Sprint(s.clock.Now().Unix(), i), ip))
		}
		synctest.Wait()
	}
}

func TestARepeatOffenderIsBannedEverywhere(t *testing.T) {
	onFakeClock(t, repeatOffenders, func(s site) {
		const ip = "203.0.113.7"
		s.earnBans(2, ip)
		s.allowed(s.check("other", from(ip)))
		s.earnBans(1, ip)
		s.waits(s.check("other", from(ip)), 7*24*time.Hour)
		s.allowed(s.check("other", from("203.0.113.8")))
	})
}

func TestTheLastStepMayBeForever(t *testing.T) {
	onBothStores(t, login("{name: ip, by: [ip], limit: 1, window: 1m, ban: [forever]}"), func(a, b site) {
		a.fail(1, as("ann", "203.0.113.7"))
		refused := b.probe(as("bob", "203.0.113.7"))
		b.refused(refused, iplock.ReasonBanned, "ip")
		expect.Equal(t, "the wait", refused.RetryAfter.Round(time.Hour), policy.Forever)
	})
}

func TestTooManyRequestsMakeNoRepeatOffender(t *testing.T) {
	onFakeClock(t, repeatOffenders, func(s site) {
		for range 4 {
			s.clock.Pass(11 * time.Minute)
			s.check("api", from("203.0.113.7"))
			s.refused(s.check("api", from("203.0.113.7")), iplock.ReasonBanned, "ip")
			synctest.Wait()
		}
		s.allowed(s.check("other", from("203.0.113.7")))
	})
}
