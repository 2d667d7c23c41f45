package adminapi_test

import (
	"encoding/csv"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/testserver"
)

const watchedPolicy = `
scenes:
  login:
    count: failures
    devices: {}
    familiar: {}
    rules:
      - {name: account, by: [account], limit: 5, window: 15m, ban: [1h]}
      - {name: surge, by: [scene], limit: 30, window: 1h, share: 0.5, action: flag}
`

func (s site) apply(text string) {
	s.t.Helper()
	_, err := s.Apply(s.t.Context(), adminapi.Edit{Text: text})
	expect.NoError(s.t, err)
}

func (s site) attacks() adminapi.Attacks {
	s.t.Helper()
	attacks, err := s.Attacks(s.t.Context())
	expect.NoError(s.t, err)
	return attacks
}

// stuff fails once on each of many accounts.
func (s site) stuff(accounts int, ip string) {
	for i := range accounts {
		s.fail(1, fmt.Sprint(ip, "-", i), ip)
	}
}

func TestAnAttackHasItsTimesSizeAndSuspects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.apply(watchedPolicy)
		s.logIn("victim", home)
		s.clock.Pass(3 * time.Hour)
		expect.Equal(t, "attacks on a quiet day", s.attacks().Total, 0)

		began := s.clock.Now()
		s.stuff(40, elsewhere)
		s.fail(7, "=cmd()", "192.0.2.1")
		s.logIn("victim", elsewhere)
		time.Sleep(time.Minute)
		expect.Equal(t, "the end of a running attack", s.attacks().Attacks[0].End, time.Time{})
		time.Sleep(31 * time.Minute)
		s.clock.Pass(3 * time.Hour)
		s.fail(1, "later", home)

		all := s.attacks()
		expect.Equal(t, "attacks", all.Total, 1)
		a := all.Attacks[0]
		expect.Equal(t, "start and end", fmt.Sprint(a.Start.Sub(began), a.End.Sub(began).Round(time.Second)), "0s 30m0s")
		expect.Equal(t, "failed, refused and got in", fmt.Sprint(a.Failures, a.Refused, a.Successes), "45 2 1")
		expect.Equal(t, "the top address", a.Addresses[0], adminapi.Tally{Subject: elsewhere, Times: 40})
		expect.Equal(t, "the top range", a.Ranges[0], adminapi.Tally{Subject: "198.51.100.0/24", Times: 40})
		expect.Equal(t, "tries of the top account", a.Accounts[0].Times, 7)
		expect.Equal(t, "the suspect", a.Suspects[0].Account+" "+a.Suspects[0].IP, "victim "+elsewhere)

		rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(s.getAs("viewer", "/v1/attacks.csv"), "\ufeff"))).ReadAll()
		expect.NoError(t, err)
		expect.Contains(t, fmt.Sprint(rows), "logins failures 45", "address "+elsewhere+" 40", "suspect account:victim", adminapi.HiddenAccount)
		expect.Equal(t, "a viewer sees a name that never logged in", strings.Contains(fmt.Sprint(rows), "cmd"), false)
	})
}

func TestTheNodesAccountsOfAnAttackAddUp(t *testing.T) {
	redis := testserver.StartRedis(t)
	first, second := newSite(t, onRedis(t, redis)), newSite(t, onRedis(t, redis))
	first.apply(watchedPolicy)
	expect.Eventually(t, "both nodes watch", func() bool { return first.attacks().Watched && second.attacks().Watched })
	second.attacks() // a node begins to count when it first writes its history under the new policy
	first.stuff(25, home)
	second.stuff(20, elsewhere)
	expect.Eventually(t, "one attack has the failures of both", func() bool {
		all := first.attacks()
		return all.Total == 1 && all.Attacks[0].Failures == 45
	})
}

func TestRevokingASuspectMakesItsClientsStrangers(t *testing.T) {
	for name, options := range map[string][]iplock.Option{"memory": nil, "redis": {onRedis(t, testserver.StartRedis(t))}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, options...)
			s.apply(watchedPolicy)
			owner := iplock.Request{IP: netip.MustParseAddr(home), Account: "victim"}
			attempt, err := s.guard.Begin(t.Context(), "login", owner)
			expect.NoError(t, err)
			result, err := attempt.Succeed(t.Context())
			expect.NoError(t, err)
			owner.DeviceToken = result.DeviceToken
			s.stuff(20, elsewhere)
			s.logIn("victim", elsewhere)
			s.fail(5, "victim", "192.0.2.1")
			isLetIn := func() bool {
				attempt, err := s.guard.Begin(t.Context(), "login", owner)
				expect.NoError(t, err)
				_, _ = attempt.Cancel(t.Context())
				return attempt.Allowed()
			}

			expect.Eventually(t, "there is a suspect", func() bool { return len(s.attacks().OtherSuspects) == 1 })
			id := s.attacks().OtherSuspects[0].ID
			_, err = s.DealWith(adminapi.As(t.Context(), "sam"), adminapi.Dealing{ID: id})
			expect.NoError(t, err)
			expect.Equal(t, "dealt with by", s.attacks().OtherSuspects[0].DealtWithBy, "sam")
			expect.Equal(t, "the owner is let in", isLetIn(), true)

			_, err = s.DealWith(t.Context(), adminapi.Dealing{ID: id, Revoke: true})
			expect.NoError(t, err)
			expect.Equal(t, "the owner is let in after a revocation", isLetIn(), false)
			_, err = s.DealWith(t.Context(), adminapi.Dealing{ID: "1-1"})
			expect.Contains(t, fmt.Sprint(err), "there is no suspect")
		})
	}
}

func TestShadowModeShowsWhomARuleWithoutABanWouldRefuse(t *testing.T) {
	s := newSite(t)
	s.apply("scenes: {login: {count: failures, rules: [{name: trial, by: [account], limit: 1, window: 1h, shadow: true}]}}")
	s.logIn("ann", home)
	s.fail(4, "ann", home)
	s.fail(2, "hunter2", home)
	report, err := s.Shadow(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "the report", fmt.Sprint(report.Subjects, report.Rules), "[{account:ann login trial 3 true} {account:hunter2 login trial 1 false}] [login/trial]")
	expect.Equal(t, "times, subjects and honest ones", fmt.Sprint(report.Trials[0].Times, report.Trials[0].Subjects, report.Trials[0].Honest), "4 2 1")
	expect.Contains(t, s.getAs("support", "/v1/shadow"), "account:ann", adminapi.HiddenAccount)
}

func TestAnUnbanOfANameRenewsItsKnownClientsInEveryTenant(t *testing.T) {
	s := newSite(t)
	s.apply("scenes: {login: {count: failures, familiar: {}, rules: [{name: account, by: [tenant, account], limit: 5, window: 1h}]}}")
	try := func(ip string, outcome iplock.Outcome) bool {
		attempt, err := s.guard.Begin(t.Context(), "login", iplock.Request{IP: netip.MustParseAddr(ip), Account: "ann", Attrs: map[string]string{"tenant": "one"}})
		expect.NoError(t, err)
		_, _ = s.guard.Settle(t.Context(), attempt.Token(), outcome)
		return attempt.Allowed()
	}
	try(home, iplock.Success)
	for range 5 {
		try(home, iplock.Failure)
	}
	expect.Equal(t, "refused before", s.status("account:ann").Refused, true)
	s.unban("account:ann")
	for range 5 {
		expect.Equal(t, "a stranger's guess", try(elsewhere, iplock.Failure), true)
	}
	expect.Equal(t, "at home", try(home, iplock.Success), true)
}

func TestTheOwnersLoginDoesNotHideAStrangersDuringAnAttack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.apply(watchedPolicy)
		s.stuff(40, elsewhere)
		for _, address := range []string{home, "192.0.2.1"} {
			time.Sleep(time.Minute)
			s.logIn("victim", address)
		}
		time.Sleep(time.Minute)
		found, err := s.StrangerLogins(t.Context(), adminapi.OfAttack{})
		expect.NoError(t, err)
		expect.Equal(t, "logins", len(found.Logins), 2)
		done, err := s.RevokeStrangers(t.Context(), adminapi.OfAttack{})
		expect.NoError(t, err)
		expect.Contains(t, done.Message, "of 1 account are")
	})
}
