package inspect_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/policyfile"
)

const source = `
lists: {allow: [192.0.2.1], deny: [192.0.2.0/28, "2001:db8::5"]}
networks: {office: [198.51.100.0/24, "2001:db8::/32"]}
scenes:
  staff: {count: requests, allow_only: [office], rules: [{name: ip, by: [ip], limit: 1000, window: 1h}]}
`

func newCore(t *testing.T) *node.Core {
	p, err := policyfile.Parse([]byte(source))
	expect.NoError(t, err)
	core, err := node.NewCore(p, node.Config{})
	expect.NoError(t, err)
	return core
}

// TestAnExplanationAgreesWithTheDecision tries every mix of entries on clients in and out of each list.
func TestAnExplanationAgreesWithTheDecision(t *testing.T) {
	for _, ip := range []string{"192.0.2.1", "192.0.2.2", "198.51.100.9", "203.0.113.7"} {
		possible := []entries.Entry{
			{Effect: entries.Allow, Subject: ip}, {Effect: entries.Deny, Subject: ip},
			{Effect: entries.SiteBan, Subject: ip, Expires: time.Now().Add(time.Hour)}, {Effect: entries.Ban, Subject: "account:ann"},
		}
		for mix := range 1 << len(possible) {
			core := newCore(t)
			for i, entry := range possible {
				if mix&(1<<i) != 0 {
					expect.NoError(t, core.Entries.Put(t.Context(), entry))
				}
			}
			var d decision.Decision
			err := core.Engine.Check(t.Context(), "staff", &decision.Request{IP: netip.MustParseAddr(ip), Account: "ann"}, &d)
			expect.NoError(t, err)
			who, _ := core.Plan().ParseSubject(ip + ",account:ann")
			explained := decision.NoReason
			if refusals := inspect.New(core).Refusals(who, netip.Addr{}); len(refusals) > 0 {
				explained = refusals[0].Reason
			}
			expect.Equal(t, fmt.Sprintf("%s with entries %04b", ip, mix), explained, d.Reason)
		}
	}
}

func TestARangeIsRefusedIfAnAddressInItIs(t *testing.T) {
	core := newCore(t)
	expect.NoError(t, core.Entries.Put(t.Context(), entries.Entry{Effect: entries.Ban, Subject: "198.51.100.200"}))
	refusals := func(typed string) int {
		who, err := core.Plan().ParseSubject(typed)
		expect.NoError(t, err)
		exact, _ := netip.ParseAddr(typed)
		return len(inspect.New(core).Refusals(who, exact))
	}
	for typed, want := range map[string]int{"198.51.100.0/24": 1, "198.51.100.0/25": 0, "2001:db8::/64": 1, "2001:db8::5": 1, "2001:db8::6": 0} {
		expect.Equal(t, typed, refusals(typed), want)
	}
}
