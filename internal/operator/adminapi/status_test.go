package adminapi_test

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/policyfile"
)

func (s site) setPolicy(text string) {
	s.t.Helper()
	p, err := policyfile.Parse([]byte(text))
	expect.NoError(s.t, err)
	expect.NoError(s.t, s.guard.SetPolicy(p))
}

func TestWhatASiteWideBanDoesAndWhatIsSaidOfItAgreeAfterAReload(t *testing.T) {
	const trap = "scenes: {api: {count: requests, rules: []}, traps: {count: requests, match: {paths: [/.env]}, rules: [{by: [ip], trap: true, ban: [24h], ban_scope: all, %s}]}}"
	policyWith := func(rule string) string {
		return strings.Replace(fmt.Sprintf(trap, rule), "rules: []", "rules: [{name: ip, by: [ip], limit: 100, window: 1h}]", 1)
	}
	for rule, refused := range map[string]bool{"name: env": true, "name: env, shadow: true": false, "name: renamed": true} {
		s := newSite(t)
		s.setPolicy(policyWith("name: env"))
		client := iplock.Request{IP: netip.MustParseAddr(home)}
		_, err := s.guard.Check(t.Context(), "traps", client)
		expect.NoError(t, err)
		s.setPolicy(policyWith(rule))

		d, err := s.guard.Check(t.Context(), "api", client)
		expect.NoError(t, err)
		expect.Equal(t, rule+": allowed", d.Allowed(), !refused)
		expect.Equal(t, rule+": shadowed", d.Shadowed, !refused)
		status, err := s.Status(t.Context(), home)
		expect.NoError(t, err)
		expect.Equal(t, rule+": status", status.Refused, refused)
		page, err := s.Bans(t.Context(), adminapi.BanQuery{})
		expect.NoError(t, err)
		expect.Equal(t, rule+": listed", len(page.Bans), 1)
		expect.Equal(t, rule+": listed as shadow", page.Bans[0].Shadow, !refused)
	}
}

func TestStatusNamesEachSceneThatAdmitsOnlyOtherNetworks(t *testing.T) {
	s := newSite(t)
	s.setPolicy(`
networks: {office: [` + elsewhere + `]}
scenes:
  billing: {count: requests, match: {paths: [/billing/**]}, allow_only: [office]}
  staff: {count: requests, match: {paths: [/staff/**]}, allow_only: [office]}
`)
	outside, err := s.Status(t.Context(), home)
	expect.NoError(t, err)
	expect.Equal(t, "outside", fmt.Sprint(outside.Refused, outside.Refusals), "true [{allow_only billing <nil> false} {allow_only staff <nil> false}]")
	inside, err := s.Status(t.Context(), elsewhere)
	expect.NoError(t, err)
	expect.Equal(t, "inside", inside.Refused, false)
}

func TestANilGuardIsAnError(t *testing.T) {
	for _, guard := range []*iplock.Guard{nil, {}} {
		_, err := adminapi.New(guard)
		expect.Equal(t, "invalid", errors.Is(err, iplock.ErrInvalid), true)
	}
}
