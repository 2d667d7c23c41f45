package iplock_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

func (s site) logInMany(n int, ip string) {
	for i := range n {
		s.logIn(as(fmt.Sprint("staff", i), ip))
	}
}

// spray tries one password on many accounts, with a pause after each, and returns how many were checked.
func (s site) spray(n int, ip string, pause time.Duration) (checked int) {
	for i := range n {
		if s.try(as(fmt.Sprint("victim", i), ip), iplock.Failure).Allowed() {
			checked++
		}
		s.clock.Pass(pause)
	}
	return checked
}

func TestOverTwentyAccountsMakeAnAddressShared(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		s.logInMany(20, elsewhere)
		s.logInMany(21, home)
		synctest.Wait()
		expect.Equal(t, "failures from 20 accounts' address", s.spray(40, elsewhere, time.Second), 10+20)
		expect.Equal(t, "failures from 21 accounts' address", s.spray(40, home, time.Second), 40)
		s.fail(5, as("ann", home))
		s.refused(s.probe(as("ann", home)), iplock.ReasonBanned, "account")
	})
}

func TestTheClassReachesEveryNodeAndEnds(t *testing.T) {
	onBothStores(t, "shared_exits: {accounts: 2, keep: 3s}\n"+login("{name: ip, by: [ip], limit: 5, window: 1h, limit_for: {shared: 50}}"), func(a, b site) {
		a.logInMany(2, home)
		b.logIn(as("third", home))
		for _, limit := range []int{50, 5} {
			expect.Eventually(a.t, fmt.Sprint("the limit is ", limit), func() bool { return a.probe(from(home)).Limit == limit })
		}
	})
}

func TestSharedIsLostByAbuse(t *testing.T) {
	for name, c := range map[string]struct {
		attack   func(site) int
		checked  int
		evidence string
	}{
		"stuffing at once": {func(s site) int { return s.spray(500, home, time.Second) }, 43 + 10, "stuffing 43 accounts failed within 15m, and 21 logged in"},
		"stuffing later":   {func(s site) int { s.clock.Pass(time.Hour); return s.spray(500, home, time.Second) }, 30 + 10, "stuffing 30 accounts"},
		"slow stuffing":    {func(s site) int { return s.spray(115, home, 40*time.Second) }, 100 + 10, "stuffing 100 accounts failed within 24h"},
		"two targets": {func(s site) (checked int) {
			for range 10 {
				checked += expect.Together(10, func(i int) bool { return s.try(as(fmt.Sprint("boss", i%2), home), iplock.Failure).Allowed() })
				s.clock.Pass(30 * time.Minute)
			}
			return checked + s.spray(50, home, time.Second)
		}, 100 + 10, "targeted 100 failures on 2 accounts"},
	} {
		onFakeClock(t, shortRulesOnly, func(s site) {
			s.logInMany(21, home)
			synctest.Wait()
			expect.Equal(t, name, c.attack(s), c.checked)
			service, err := adminapi.New(s.Guard)
			expect.NoError(t, err)
			defer service.Close()
			status, _ := service.Status(t.Context(), home)
			var classes []string
			for _, e := range status.Entries {
				classes = append(classes, string(e.Effect)+" "+e.Reason)
			}
			expect.Contains(t, strings.Join(classes, "\n"), c.evidence)
			expect.Equal(t, "class", status.Class, strings.Fields(c.evidence)[0])
		})
	}
}

func TestAnOperatorMarksARangeAsShared(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		service, err := adminapi.New(s.Guard)
		expect.NoError(t, err)
		defer service.Close()
		_, err = service.Add(t.Context(), adminapi.Change{Effect: adminapi.EffectShared, Subject: "203.0.113.0/24"})
		expect.NoError(t, err)
		expect.Equal(t, "failures until it is stuffing", s.spray(100, home, time.Second), 30+10)
	})
}
