package iplock_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
)

const tenants = `
attributes: {tenant: {}}
scenes:
  login:
    count: failures
    devices: {}
    familiar: {}
    rules: [{name: account, by: [tenant, account], limit: 5, window: 15m, ban: [30m]}]
`

func within(tenant string, req iplock.Request) iplock.Request {
	req.Attrs = map[string]string{"tenant": tenant}
	return req
}

func TestOneTenantsAccountIsAStrangerToItsNamesake(t *testing.T) {
	onBothStores(t, tenants, func(a, b site) {
		own := a.logIn(within("one", as("alice", home)))
		checked := 0
		for i := range 60 {
			if b.try(with(fmt.Sprint("guess", i), within("two", own)), iplock.Failure).Allowed() {
				checked++
			}
			if i%2 == 0 {
				own = a.logIn(own)
			}
		}
		expect.Equal(a.t, "guesses checked", checked, 5)
	})
}

func TestAResetLeavesOtherTenantsAlone(t *testing.T) {
	onBothStores(t, tenants, func(a, _ site) {
		known := map[string]iplock.Request{}
		for _, tenant := range []string{"one", "two"} {
			known[tenant] = a.logIn(within(tenant, as("alice", home)))
		}
		expect.NoError(a.t, a.Reset(a.t.Context(), "login", within("one", iplock.Request{Account: "alice"})))
		for tenant, req := range known {
			a.fail(5, within(tenant, as("alice", elsewhere)))
			expect.Equal(a.t, "the network in "+tenant, a.probe(within(tenant, as("alice", home))).Allowed(), tenant == "two")
			req.IP = from(elsewhere).IP
			expect.Equal(a.t, "the device in "+tenant, a.probe(req).Allowed(), tenant == "two")
		}
	})
}

func TestAParallelSprayIsCappedOnANode(t *testing.T) {
	onBothStores(t, strings.Replace(login("{name: spray, by: [guess], distinct: account, limit: 10, window: 24h}, {name: ip, by: [ip], limit: 5, window: 1h}"),
		"rules", "busy_wait: 50ms, rules", 1), func(a, _ site) {
		passed := expect.Together(200, func(i int) bool { return a.begin(with("Summer2030", as(fmt.Sprint("user", i), nth(i)))).Allowed() })
		expect.Equal(a.t, "attempts that pass", passed, 10)
	})
}

func TestALongerLifetimeBringsNoRevokedTokenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		living := func(lifetime string) string {
			return strings.Replace(shortRulesOnly, "devices: {}", "devices: {lifetime: "+lifetime+"}", 1)
		}
		s := newSite(t, living("1m"))
		stolen := s.logIn(as("ann", home))
		expect.NoError(t, s.Reset(t.Context(), "login", as("ann", home)))
		time.Sleep(2 * time.Minute)
		s.reload(living("90d"))
		s.fail(5, as("ann", elsewhere))
		s.refused(s.probe(stolen), iplock.ReasonBanned, "account")
	})
}

func TestStrangersInFlightTakeNoRoomOfATenantsOwner(t *testing.T) {
	onBothStores(t, strings.Replace(tenants, "limit: 5", "limit: 20", 1), func(a, _ site) {
		a.logIn(within("one", as("alice", home)))
		for i := range 20 {
			a.allowed(a.begin(within("one", as("alice", nth(i)))).Decision)
		}
		a.allowed(a.probe(within("one", as("alice", home))))
	})
}

func TestParallelRepeatsAreCappedWithoutARuleByAccount(t *testing.T) {
	onBothStores(t, strings.Replace(login("{name: ip, by: [ip], limit: 5, window: 1h}"), "rules", "busy_wait: 10ms, rules", 1), func(a, b site) {
		req := with("old", as("ann", home))
		a.fail(1, req)
		passed := 0
		for range 110 {
			if b.begin(req).Allowed() {
				passed++
			}
		}
		expect.Equal(a.t, "attempts that pass", passed, 100)
	})
}

func TestAFloodOfNewAccountsEvictsNoCountNearItsLimit(t *testing.T) {
	s := newSite(t, shortRulesOnly, iplock.WithMaxSubjects(2000))
	s.fail(4, as("ann", home))
	for i := range 10_000 {
		s.fail(1, as(fmt.Sprint("junk", i), nth(i)))
	}
	s.fail(1, as("ann", home))
	s.refused(s.probe(as("ann", elsewhere)), iplock.ReasonBanned, "account")
}
