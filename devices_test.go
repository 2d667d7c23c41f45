package iplock_test

import (
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

// logIn returns the request of a device that has just logged in.
func (s site) logIn(req iplock.Request) iplock.Request {
	s.t.Helper()
	attempt := s.begin(req)
	s.allowed(attempt.Decision)
	req.DeviceToken = s.must(attempt.Succeed(s.t.Context())).DeviceToken
	return req
}

// lockAnn has an attacker lock the account.
func (s site) lockAnn() {
	for s.try(as("ann", elsewhere), iplock.Failure).Allowed() {
		continue
	}
}

func TestAKnownDeviceIsNotLockedOut(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		device := a.logIn(as("ann", home))
		a.fail(4, as("ann", elsewhere))
		expect.Eventually(b.t, "the key has spread", func() bool { return b.probe(device).Rule == "_device" })
		device = b.logIn(device)
		a.fail(1, as("ann", elsewhere)) // the success cleared nothing of the attacker's
		b.refused(b.probe(as("ann", nth(1))), iplock.ReasonBanned, "account")
		device.IP = from(nth(1)).IP
		b.allowed(b.probe(device))
	})
}

func TestATokenIsGoodForOneSceneAndSpelling(t *testing.T) {
	const scene = "{count: failures, devices: {}, rules: [{name: account, by: [account], limit: 1, window: 1h}]}"
	s := newSite(t, "scenes: {login: "+scene+", pin: "+scene+"}")
	pin, err := s.Begin(t.Context(), "pin", as("ann", home))
	expect.NoError(t, err)
	own, forPIN := s.logIn(as("ann", home)).DeviceToken, s.must(pin.Succeed(t.Context())).DeviceToken
	others := []string{forPIN, s.logIn(as("ANN", home)).DeviceToken, s.logIn(as("bob", home)).DeviceToken, own[1:], own[:20] + "AAAA" + own[24:], strings.Repeat(".", 9999)}
	s.lockAnn()
	req := as("ann", home)
	for _, req.DeviceToken = range others {
		s.refused(s.probe(req), iplock.ReasonLimit, "account")
	}
	req.DeviceToken = forPIN + "." + own
	s.allowed(s.probe(req))
}

func TestDevicesHaveSmallBudgets(t *testing.T) {
	onFakeClock(t, shortRulesOnly, func(s site) {
		first := s.logIn(as("ann", home))
		renewed := s.logIn(first)
		var stock []iplock.Request
		for range 20 {
			stock = append(stock, s.logIn(as("ann", home)))
		}
		s.lockAnn()
		guesses := func(devices ...iplock.Request) int {
			return expect.Together(100, func(i int) bool { return s.try(devices[i%len(devices)], iplock.Failure).Allowed() })
		}
		expect.Equal(t, "guesses with a token and its renewal", guesses(first, renewed), 5)
		expect.Equal(t, "further guesses with a stock", guesses(stock...), 10)
		s.waits(s.probe(first), 30*time.Minute)
		s.clock.Pass(30 * time.Minute)
		expect.Equal(t, "guesses as an ordinary client", guesses(first), 5)
	})
}

func TestWhatEndsATokensUse(t *testing.T) {
	service := func(s site) *adminapi.Service {
		service, err := adminapi.New(s.Guard)
		expect.NoError(s.t, err)
		s.t.Cleanup(func() { _ = service.Close() })
		return service
	}
	add := func(effect adminapi.Effect, subject string) func(site) error {
		return func(s site) error {
			_, err := service(s).Add(s.t.Context(), adminapi.Change{Effect: effect, Subject: subject})
			return err
		}
	}
	for name, c := range map[string]struct {
		act   func(site) error
		known bool
	}{
		"a rotation":        {func(s site) error { return service(s).RotateKeys(s.t.Context(), adminapi.Rotation{}) }, true},
		"a revoking one":    {func(s site) error { return service(s).RotateKeys(s.t.Context(), adminapi.Rotation{Revoke: true}) }, false},
		"a password reset":  {func(s site) error { return s.Reset(s.t.Context(), "login", as("ANN", home)) }, false},
		"its lifetime":      {func(site) error { time.Sleep(time.Minute); return nil }, false},
		"the deny list":     {add(adminapi.EffectDeny, home), false},
		"an operator's ban": {add(adminapi.EffectBan, "account:ann"), false},
	} {
		onFakeClock(t, "scenes: {login: {count: failures, devices: {lifetime: 1m}, rules: [{name: a, by: [account], limit: 1, window: 1h}]}}", func(s site) {
			device := s.logIn(as("ann", home))
			expect.NoError(s.t, c.act(s))
			time.Sleep(10 * time.Second)
			s.lockAnn()
			expect.Equal(t, "let in after "+name, s.probe(device).Allowed(), c.known)
		})
	}
}

func TestALoginRightAfterAResetIsKnown(t *testing.T) {
	onFakeClock(t, "", func(s site) {
		stale := s.begin(as("ann", nth(1)))
		expect.NoError(t, s.Reset(t.Context(), "login", as("ann", home)))
		device, thief := s.logIn(as("ann", home)), as("ann", nth(1))
		thief.DeviceToken = s.must(stale.Succeed(t.Context())).DeviceToken
		s.lockAnn()
		s.allowed(s.probe(device))
		s.refused(s.probe(thief), iplock.ReasonBanned, "account")
	})
}

func TestOnlyAnAttemptThatWasFirstSettledAsASuccessEarnsAToken(t *testing.T) {
	onBothStores(t, "", func(a, b site) {
		token := func(on site, attempt iplock.Attempt, outcome iplock.Outcome) string {
			return on.must(on.Settle(t.Context(), attempt.Token(), outcome)).DeviceToken
		}
		for _, first := range []iplock.Outcome{iplock.Failure, iplock.Cancel} {
			attempt := a.begin(as("ann", home))
			token(a, attempt, first)
			expect.Equal(t, "a success after a "+string(first), token(a, attempt, iplock.Success)+token(b, attempt, iplock.Success), "")
		}
		attempt := a.begin(as("ann", home))
		earned := token(b, attempt, iplock.Success)
		expect.Equal(t, "earned", earned != "", true)
		expect.Equal(t, "a repeat on the same node", token(b, attempt, iplock.Success), earned)
	})
}

func TestResetLiftsALockThatCountsThePathToo(t *testing.T) {
	onBothStores(t, login("{name: r, by: [account, path], limit: 2, window: 1h, ban: [1h]}"), func(a, b site) {
		req := as("ann", home)
		req.Path = "/Login?next=/"
		a.fail(2, req)
		expect.NoError(t, b.Reset(t.Context(), "login", req))
		b.allowed(b.probe(req))
	})
}
