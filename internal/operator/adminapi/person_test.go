package adminapi_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

const strangersPolicy = `
scenes:
  login:
    count: failures
    devices: {}
    familiar: {}
    rules:
      - {name: account, by: [account], limit: 2, window: 1h, ban: [1h], review: 1h}
`

// lockOutStrangers leaves ann banned, with home as a familiar network.
func lockOutStrangers(t *testing.T) site {
	t.Helper()
	s := newSite(t)
	s.apply(strangersPolicy)
	s.logIn("ann", home)
	s.fail(3, "ann", elsewhere)
	return s
}

func (s site) isLetIn(account, ip string) bool {
	s.t.Helper()
	try, err := s.guard.Begin(s.t.Context(), "login", iplock.Request{IP: netip.MustParseAddr(ip), Account: account})
	expect.NoError(s.t, err)
	_, _ = try.Cancel(s.t.Context())
	return try.Allowed()
}

func TestAnExtendedBanStillSparesTheOwner(t *testing.T) {
	for name, by := range map[string]time.Duration{"by a day": 24 * time.Hour, "for good": 0} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := lockOutStrangers(t)
				_, err := s.Extend(t.Context(), adminapi.Extension{Subject: "account:ann", Scene: "login", Rule: "account", By: adminapi.Duration(by)})
				expect.NoError(t, err)
				queue, err := s.Review(t.Context())
				expect.NoError(t, err)
				expect.Equal(t, "bans to review", len(queue.Bans), 0)

				s.clock.Pass(24 * time.Hour)
				expect.Equal(t, "a stranger is let in", s.isLetIn("ann", elsewhere), false)
				expect.Equal(t, "the owner is let in", s.isLetIn("ann", home), true)
				s.clock.Pass(2 * time.Hour)
				expect.Equal(t, "a stranger is let in after the end", s.isLetIn("ann", elsewhere), by > 0)
			})
		})
	}
}

func TestWhyAgreesWithTheNextLogin(t *testing.T) {
	s := lockOutStrangers(t)
	for _, address := range []string{elsewhere, home} {
		status, err := s.Why(t.Context(), adminapi.Person{Subject: "ann", With: address})
		expect.NoError(t, err)
		expect.Equal(t, "refused at "+address, status.Refused, !s.isLetIn("ann", address))
	}
}

func TestLettingOnePersonInLeavesAnOperatorsBanOfARange(t *testing.T) {
	s := lockOutStrangers(t)
	s.add(adminapi.Change{Effect: adminapi.EffectBan, Subject: "192.0.2.0/24"})
	done, err := s.LetIn(t.Context(), adminapi.Person{Subject: "ann", With: "192.0.2.7"})
	expect.NoError(t, err)
	expect.Equal(t, "still refused", done.Refused, true)
	expect.Equal(t, "the range is named: "+done.Message, strings.Contains(done.Message, "192.0.2.0/24 was banned"), true)
	expect.Equal(t, "the account is free elsewhere", s.isLetIn("ann", elsewhere), true)
}

func TestWhatIsARangeFollowsThePolicysIPv6Prefix(t *testing.T) {
	for _, c := range []struct {
		clientBits   int
		banned       string
		staysRefused bool
	}{{128, "2001:db8::/64", true}, {64, "2001:db8::/64", false}, {64, "2001:db8::/56", true}, {56, "2001:db8::/56", false}} {
		s := newSite(t)
		s.apply(testPolicy + fmt.Sprintf("client_ip: {ipv6_prefix: %d}\n", c.clientBits))
		s.add(adminapi.Change{Effect: adminapi.EffectBan, Subject: c.banned})
		done, err := s.LetIn(t.Context(), adminapi.Person{Subject: "account:ann", With: "2001:db8::1"})
		expect.NoError(t, err)
		expect.Equal(t, fmt.Sprint(c, ": still refused"), done.Refused, c.staysRefused)
	}
}

func TestAnInvitationIsForTheAccountThatWasMeant(t *testing.T) {
	s := lockOutStrangers(t)
	_, err := s.Invite(t.Context(), adminapi.Invitation{Subject: "account:Ann", Of: "account:ann"})
	expect.NoError(t, err)
	_, err = s.Invite(t.Context(), adminapi.Invitation{Subject: "account:anne", Of: "account:ann"})
	if err == nil {
		t.Fatal("another account was invited")
	}
}
