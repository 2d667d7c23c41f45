package conformance_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	altcha "github.com/altcha-org/altcha-lib-go/v2"

	"github.com/iplock/iplock/internal/expect"
)

const (
	ok      = http.StatusOK
	wrong   = http.StatusUnauthorized
	refused = http.StatusTooManyRequests
)

var examples = []struct{ client, name string }{
	{"java", "boot3"}, {"java", "boot4"}, {"python", "django"}, {"python", "fastapi"}, {"node", "express"}, {"node", "fastify"},
}

// The faults come last, since the local limiter remembers them.
var scenario = []struct {
	name, policy string
	play         func(site)
}{
	{name: "lockout", play: lockout},
	{name: "pages", play: pages},
	{name: "parallel guesses", policy: impatientLogin, play: parallelGuesses},
	{name: "known device under siege", play: knownDevice},
	{name: "forged X-Forwarded-For", play: forgedAddress},
	{name: "trusted proxy", policy: "client_ip: {trusted_proxies: [127.0.0.0/8]}\n" + plainLogin, play: trustedProxy},
	{name: "trap", policy: webBans, play: trap},
	{name: "scanner", policy: webBans, play: scanner},
	{name: "challenge", policy: challengingLogin, play: challenge},
	{name: "second factor", play: secondFactor},
	{name: "reset", play: reset},
	{name: "broken check", play: brokenCheck},
	{name: "odd input", policy: loginWithAPhone, play: oddInput},
	{name: "limit on a route", play: routeLimit},
	{name: "daemon answers late", play: lateDaemon},
	{name: "daemon down", play: daemonDown},
	{name: "daemon slow", play: slowDaemon},
}

const (
	// impatientLogin answers well within a client's timeout on a busy machine too, where a wait of 2 s may pass for an outage.
	impatientLogin = "scenes: {login: {count: failures, devices: {}, busy_wait: 100ms, rules: [{name: account, by: [account], limit: 5, window: 1h}]}}"

	plainLogin       = "scenes: {login: {count: failures, devices: {}, rules: [{name: ip, by: [ip], limit: 2, window: 1h}]}}"
	challengingLogin = "scenes: {login: {count: failures, devices: {}, rules: [{name: account, by: [account], limit: 2, window: 1h, action: challenge}]}}"
	loginWithAPhone  = `
attributes: {phone: {header: X-Phone, normalize: digits}}
scenes: {login: {count: failures, devices: {}, rules: [{name: account, by: [account], limit: 5, window: 1h}, {name: phone, by: [phone], limit: 5, window: 1h}]}}
`
	webBans = `
client_ip: {trusted_proxies: [127.0.0.0/8]}
scenes:
  login: {count: failures, devices: {}, rules: [{name: account, by: [account], limit: 5, window: 1h}]}
  traps: {count: requests, match: {paths: [/.env]}, rules: [{name: trap, by: [ip], trap: true, ban: [10m], ban_scope: web}]}
  scanner: {count: responses, match: {status: [404]}, rules: [{name: misses, by: [ip], limit: 20, window: 1m, ban: [10m], ban_scope: web}]}
`
)

func TestEachExample(t *testing.T) {
	for _, example := range examples {
		t.Run(example.name, func(t *testing.T) {
			w := startWire(t)
			a := startApp(t, example.client, []string{"example", example.name}, "IPLOCK_URL="+w.url)
			for _, part := range scenario {
				t.Run(part.name, func(t *testing.T) { part.play(connect(t, a, w, part.policy)) })
			}
			expect.Equal(t, "calls with a password in them", w.leaks.Load(), 0)
		})
	}
}

func TestEachPackageInAnEmptyProject(t *testing.T) {
	for _, client := range []string{"java", "python", "node"} {
		t.Run(client, func(t *testing.T) {
			w := startWire(t)
			lockout(connect(t, startApp(t, client, []string{"fresh"}, "IPLOCK_URL="+w.url), w, ""))
		})
	}
}

func (s site) lock(account string) {
	s.Helper()
	for range 5 {
		s.expect("a guess", s.newVisitor().guess(account), wrong)
	}
	s.expect("the right password, from a stranger", s.newVisitor().logIn(account, password), refused)
}

func lockout(s site) {
	stale := s.newVisitor()
	for range 8 {
		s.expect("one wrong password, again and again", stale.logIn("user2", "last year's"), wrong)
	}
	expect.Equal(s, "failures that it counted as", s.used("account", "user2"), 1)

	s.lock("user1")
	browser := s.newVisitor()
	browser.header.Set("Accept", "text/html")
	page := browser.logIn("user1", password)
	s.expect("a browser", page, refused)
	expect.Contains(s, page.body, "Too Many Failed Logins", "reference")
	expect.Contains(s, page.header.Get("Content-Type"), "text/html")
	expect.Equal(s, "Retry-After is there", page.header.Get("Retry-After") != "", true)
	s.expect("another account", browser.logIn("user3", password), ok)
}

func pages(s site) {
	s.lock("user1")
	browser := s.newVisitor()
	browser.header.Set("Accept", "text/html")
	browser.header.Set("Accept-Language", "zh-CN")
	page := browser.logIn("user1", password)
	expect.Contains(s, page.body, "登录失败次数过多", "</html>")
	expect.Equal(s, "Content-Language", page.header.Get("Content-Language"), "zh-Hans")

	script := browser.get("/.iplock/page?file=challenge.js")
	s.expect("a page's script", script, ok)
	expect.Contains(s, script.header.Get("Content-Type"), "text/javascript")
}

func parallelGuesses(s site) {
	checked := expect.Together(200, func(int) bool { return s.newVisitor().guess("user1").status != refused })
	expect.Equal(s, "guesses checked", checked, 5)
}

func knownDevice(s site) {
	owner := s.newVisitor()
	s.expect("the owner", owner.logIn("user1", password), ok)
	s.lock("user1")
	owner.address = newAddress()
	s.expect("the owner's device, elsewhere", owner.logIn("user1", password), ok)
}

func forgedAddress(s site) {
	forger := s.newVisitor()
	checked := 0
	for i := range 15 {
		forger.header.Set("X-Forwarded-For", fmt.Sprintf("198.51.%d.1", i))
		if forger.guess(fmt.Sprint("nobody", i)).status != refused {
			checked++
		}
	}
	expect.Equal(s, "guesses checked", checked, 10)
}

func trustedProxy(s site) {
	proxy := s.newVisitor()
	proxy.header.Set("X-Forwarded-For", "198.51.100.7")
	for _, status := range []int{wrong, wrong, refused} {
		s.expect("a guess through the proxy", proxy.guess("user1"), status)
	}
	proxy.header.Set("X-Forwarded-For", "203.0.113.7")
	s.expect("another of its clients", proxy.logIn("user2", password), ok)
}

// outsider comes through a proxy, since no loopback address is banned from the web.
func (s site) outsider() visitor {
	v := s.newVisitor()
	v.header.Set("X-Forwarded-For", "203.0.113.7")
	return v
}

func trap(s site) {
	prober := s.outsider()
	s.expect("before the trap", prober.get("/"), ok)
	s.expect("the trap", prober.get("/.env"), refused)
	s.expect("after it", prober.get("/"), refused)
	s.expect("another visitor", s.newVisitor().get("/"), ok)
}

func scanner(s site) {
	prober := s.outsider()
	for i := range 25 {
		prober.get(fmt.Sprint("/missing", i))
	}
	expect.Eventually(s, "the scanner is banned", func() bool { return prober.get("/").status == refused })
}

func challenge(s site) {
	for range 2 {
		s.expect("a guess", s.newVisitor().guess("user1"), wrong)
	}
	owner := s.newVisitor()
	asked := owner.logIn("user1", password)
	s.expect("before the challenge", asked, refused)
	var body struct{ Challenge altcha.Challenge }
	expect.NoError(s, json.Unmarshal([]byte(asked.body), &body))
	solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{Challenge: body.Challenge, DeriveKey: altcha.DeriveKeyPBKDF2()})
	expect.NoError(s, err)
	payload, _ := json.Marshal(altcha.Payload{Challenge: body.Challenge, Solution: *solution})
	owner.header.Set("X-Iplock-Challenge", base64.StdEncoding.EncodeToString(payload))
	s.expect("with its solution", owner.logIn("user1", password), ok)
}

func secondFactor(s site) {
	enter := func(v visitor, code string) answer {
		return v.send(http.MethodPost, "/code", url.Values{"code": {code}})
	}
	owner := s.newVisitor()
	s.expect("the password", owner.logIn("careful", password), http.StatusAccepted)
	expect.Equal(s, "a device cookie before the code", owner.hasDeviceCookie(), false)
	s.expect("the code", enter(owner, "123456"), ok)
	expect.Equal(s, "a device cookie after it", owner.hasDeviceCookie(), true)

	thief := s.newVisitor()
	s.expect("the stolen password", thief.logIn("careful", password), http.StatusAccepted)
	for i := range 5 {
		s.expect("a guess at the code", enter(thief, fmt.Sprint("00000", i)), wrong)
	}
	s.expect("the sixth", enter(thief, "123456"), refused)
}

func reset(s site) {
	s.lock("user1")
	owner := s.newVisitor()
	s.expect("the reset", owner.send(http.MethodPost, "/reset", url.Values{"username": {"user1"}, "token": {"demo"}}), ok)
	s.expect("the owner", owner.logIn("user1", password), ok)
}

func brokenCheck(s site) {
	visitor := s.newVisitor()
	for range 8 {
		s.expect("a check that throws", visitor.guess("broken"), http.StatusInternalServerError)
	}
	expect.Equal(s, "failures counted", s.used("account", "broken"), 0)
}

// oddInput must buy no guess from the local limiter, and open no breaker.
func oddInput(s site) {
	s.lock("user1")
	trickster := s.newVisitor()
	trickster.header.Set("X-Phone", "no digits")
	expect.Together(10, func(int) bool {
		expect.Equal(s, "a login that the daemon finds invalid", trickster.logIn("user1", password).status, http.StatusBadRequest)
		return true
	})
	s.expect("the locked account", s.newVisitor().logIn("user1", password), refused)
}

func routeLimit(s site) {
	customer := s.newVisitor()
	for i := range 3 {
		got := customer.get(fmt.Sprint("/orders/", i))
		s.expect("within the limit", got, ok)
		expect.Equal(s, "X-RateLimit-Remaining", got.header.Get("X-RateLimit-Remaining"), fmt.Sprint(2-i))
	}
	s.expect("another order on the same route", customer.get("/orders/99"), refused)
	s.expect("another customer", s.newVisitor().get("/orders/1"), ok)
}

func lateDaemon(s site) {
	const colleagues = 8
	office := s.newVisitor()
	settled := s.wire.settles.Load()
	s.wire.fault.Store(int32(late))
	loggedIn := expect.Together(colleagues+1, func(i int) bool {
		if i == colleagues {
			return s.newVisitor().guess("user19").status == wrong
		}
		return office.logIn(fmt.Sprint("user", 1+i), password).status == ok
	})
	expect.Equal(s, "logins that were checked", loggedIn, colleagues+1)
	expect.Within(s, patience, "each is settled", func() bool { return s.wire.settles.Load() > settled+colleagues })
	expect.Equal(s, "failures of the office", s.used("ip", office.address), 0)
	expect.Equal(s, "failures of the guess", s.used("account", "user19"), 1)
}

func daemonDown(s site) {
	logged := len(s.app.String())
	s.wire.fault.Store(int32(down))
	checked := expect.Together(30, func(int) bool { return s.newVisitor().guess("user10").status != refused })
	expect.Equal(s, "guesses checked", checked, 10)
	s.expect("the same account in capitals", s.newVisitor().guess("USER10"), refused)
	office := s.newVisitor()
	for range 25 {
		s.expect("a right password", office.logIn("user11", password), ok)
	}
	s.expect("a page", office.get("/"), ok)
	expect.Eventually(s, "the log says so", func() bool { return strings.Contains(strings.ToLower(s.app.String()[logged:]), "iplock") })
}

func slowDaemon(s site) {
	const logins = 40
	calls := s.wire.calls.Load()
	s.wire.fault.Store(int32(silent))
	visitor := s.newVisitor()
	for range logins {
		s.expect("a right password", visitor.logIn("user12", password), ok)
	}
	if waited := s.wire.calls.Load() - calls; waited > logins/2 {
		s.Errorf("%d calls went to a silent daemon, so no breaker has opened", waited)
	}
}
