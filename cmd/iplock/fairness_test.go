package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/apps"
)

func TestWordPressWithoutItsDatabaseBansNobody(t *testing.T) {
	t.Parallel()
	upstream, database := apps.WordPressAndDatabase(t)
	app := behindPreset(t, "wordpress", upstream)
	logIn := func(account string) int {
		return wordPressForm(newVisitor(t, app.url, home), account, apps.Password(account)).code
	}
	expect.Equal(t, "before", logIn("bob"), http.StatusFound)

	database.Stop()
	for range 120 { // twice a second for a minute, and more than a password may be repeated
		expect.Equal(t, "meanwhile", logIn("bob"), http.StatusInternalServerError)
	}
	for i := range 40 {
		expect.Equal(t, "a colleague meanwhile", logIn(fmt.Sprint("staff", i)), http.StatusInternalServerError)
	}
	expect.Equal(t, "a stranger meanwhile", logIn("eve"), http.StatusInternalServerError)
	database.Start()

	for _, account := range apps.Users {
		expect.Equal(t, account+" afterwards", logIn(account), http.StatusFound)
	}
	expect.Contains(t, app.daemon.iplock("status", home), "is not refused\n")
	expect.Contains(t, app.daemon.iplock("attacks"), "No attacks")
}

func TestDovecotWithoutItsPassdbBansNobody(t *testing.T) {
	t.Parallel()
	d := serve(t)
	shipped, err := os.ReadFile("../../deploy/dovecot/95-iplock.conf")
	expect.NoError(t, err)
	mail := startDovecot(t, strings.ReplaceAll(string(shipped), "127.0.0.1:8470", d.address)+"passdb {\n driver = checkpassword\n args = DIR/passdb\n}\n")
	const staff, office = 70, "127.0.0.2"
	dir := filepath.Dir(mail.log)
	down := filepath.Join(dir, "down")
	passdb := "#!/bin/sh\n[ -e " + down + " ] && exit 111\ntr '\\0' '\\n' <&3 | grep -qx right || exit 1\nexec \"$@\"\n"
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "passdb"), []byte(passdb), 0o755))
	// Seven at a time try their password, and again at once if they are told no.
	answered := func(want string) (n int) {
		for first := 0; first < staff; first += 7 {
			n += expect.Together(7, func(i int) bool {
				account := fmt.Sprint("staff", first+i)
				answer := mail.logInAs(account, office, "right")
				if !strings.HasPrefix(answer, "OK") {
					answer = mail.logInAs(account, office, "right")
				}
				return strings.Contains(answer, want)
			})
		}
		return n
	}
	expect.Equal(t, "in before", answered("Logged in"), staff)

	writeFile(t, down, "")
	expect.Equal(t, "told to wait meanwhile", answered("UNAVAILABLE"), staff)
	expect.NoError(t, os.Remove(down))

	expect.Equal(t, "in afterwards", answered("Logged in"), staff)
	expect.Contains(t, d.iplock("status", office), "is not refused\n")
}

func TestALoginMakesUpForItsOwnSlipsInALog(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ssh-locked-key.log", "sasl-fallback.log"} {
		report := replayed(t, "", filepath.Join("testdata", name))
		expect.Equal(t, "the failures in "+name+" are enough for a ban", report.Failures >= 5, true)
		expect.Equal(t, "bans for "+name, len(report.Bans), 0)
	}
}

func TestASubnetOfGuessersIsBannedFromSSH(t *testing.T) {
	t.Parallel()
	log := ""
	for i := range 120 {
		log += fmt.Sprintf("Mar  2 14:29:34 host sshd[%d]: Failed password for root from 2001:db8:1:%x::1 port 4000 ssh2\n", 100+i, i)
	}
	report := replayed(t, log, "-")
	expect.Equal(t, "refused", report.Refused, 20)
	expect.Equal(t, "banned", report.Bans[0].Subject, "2001:db8:1::/48")
}

func TestAnInviteLetsOneBrowserIn(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.FormValue("p") != "right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer site.Close()
	app := behindPolicy(t, `scenes: {login: {count: failures, devices: {}, match: {paths: [/login]},
  login: {account_field: u, password_field: p, success: {status: [200]}, failure: {status: [401]}},
  rules: [{name: account, by: [account], limit: 2, window: 1h}]}}
`, site.URL)
	logIn := func(v *visitor, password string) int { return v.post("/login", "u=Ann%2Bx&p="+password).code }
	logIn(app.visitor(), "one")
	logIn(app.visitor(), "two")
	owner, other := app.visitor(), app.visitor()
	expect.Equal(t, "before", logIn(owner, "right"), http.StatusTooManyRequests)

	link, isLink := strings.CutPrefix(strings.TrimSpace(app.daemon.iplock("invite", "account:Ann+x")), app.url)
	expect.Equal(t, "the link leads to the proxy", isLink, true)
	expect.Equal(t, "for another account", other.get(strings.Replace(link, "Ann", "Bob", 1)).code, http.StatusGone)
	expect.Equal(t, "a preview", other.do("HEAD", link, "").code, http.StatusMethodNotAllowed)
	expect.Equal(t, "the first use", owner.get(link).code, http.StatusSeeOther)
	expect.Equal(t, "the second", other.get(link).code, http.StatusGone)
	expect.Equal(t, "a stranger", logIn(other, "right"), http.StatusTooManyRequests)
	expect.Equal(t, "the owner", logIn(owner, "right"), http.StatusOK)

	stale, err := url.Parse(strings.TrimSpace(app.daemon.iplock("invite", "account:Ann+x", "--site", "https://example.org/")))
	expect.NoError(t, err)
	app.daemon.post("/v1/reset", `{"scene":"login","account":"ann+x"}`)
	expect.Equal(t, "one from before a reset", other.get(stale.RequestURI()).code, http.StatusGone)
	expect.Contains(t, app.daemon.iplock("audit"), "invite")
}

func TestSupportSeesAndLiftsASprayedPassword(t *testing.T) {
	t.Parallel()
	d := serve(t)
	for i := range 10 {
		d.guess(fmt.Sprint("victim", i), fmt.Sprint("192.0.2.", i), "common", "failure")
	}
	try := func(account string) string {
		return d.post("/v1/attempts", `{"scene":"login","ip":"`+home+`","account":"`+account+`","password_fingerprint":"common"}`).Rule
	}
	expect.Equal(t, "the rule", try("ann"), "spray")
	d.awaitOutput("that password has failed on many accounts", "status", "account:ann")
	expect.Contains(t, d.iplock("unban", "account:ann"), "Ended 1 refusal", "Nothing refuses")
	d.guess("ann", home, "common", "success")
	expect.Equal(t, "the rule for another", try("bob"), "spray")
}

func TestSupportSeesAndLiftsAFullBlockOfNumbers(t *testing.T) {
	t.Parallel()
	d := serve(t)
	ask := func(i int) answer {
		return d.post("/v1/check", fmt.Sprintf(`{"scene":"sms","ip":"198.18.0.%d","attrs":{"phone":"+49 151 123%05d"}}`, i/10, i))
	}
	for i := range 300 {
		ask(i)
	}
	expect.Equal(t, "the rule", ask(300).Rule, "block")
	expect.Contains(t, d.iplock("unban", "phone:+4915112300300"), "is refused", "phone_block:49151123")
	d.iplock("unban", "phone_block:49151123")
	expect.Equal(t, "afterwards", ask(301).Verdict, "allow")
}

func TestPolicyCheckHasTheWorstCasesOfTheBuiltInPolicy(t *testing.T) {
	t.Parallel()
	_, builtIn, _ := run("policy", "default")
	_, review, _ := run("policy", "check", writeFile(t, "policy.yaml", builtIn))
	expect.Contains(t, review, "gets 24 more, so 89 in all", "In login, strangers in one IPv4 /24 or IPv6 /48 get 172 guesses", "buys him 5 more")
	expect.Equal(t, "a warning", strings.Contains(review, "warning"), false)
}

func TestTheStrangersOfAnAttackAreListedAndRevoked(t *testing.T) {
	t.Parallel()
	d := serve(t, "--redis", testserver.StartRedis(t).URL())
	for i := range 40 {
		d.guess(fmt.Sprint("victim", i), fmt.Sprint("192.0.2.", i), fmt.Sprint("wrong", i), "failure")
	}
	d.post("/v1/trust", `{"scene":"login","ip":"`+home+`","account":"bob"}`)
	d.guess("bob", home, "right", "success")
	d.guess("ann", elsewhere, "stolen", "success")
	d.awaitOutput(elsewhere, "attacks", "logins")
	expect.Equal(t, "a known client is listed", strings.Contains(d.iplock("attacks", "logins"), "bob"), false)

	listed := strings.Fields(d.iplock("attacks"))
	expect.Contains(t, d.iplock("attacks", "revoke", listed[len(listed)-1]), "of 1 account are strangers")
	expect.Contains(t, d.guess("ann", elsewhere, "stolen", "success").body, "new_client")
	expect.Equal(t, "bob is a stranger", strings.Contains(d.guess("bob", home, "right", "success").body, "new_client"), false)
}

func TestTheEventLogReplaysDevicesAndResets(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "events.jsonl")
	d := serve(t, "--event-log", log)
	_, token, _ := strings.Cut(d.guess("ann", home, "right", "success").body, `"device_token":`)
	token, _, _ = strings.Cut(token, "}")
	d.fail(5, "ann", elsewhere)
	d.settle(d.post("/v1/attempts", `{"scene":"login","ip":"192.0.2.1","account":"ann","device_token":`+token+`}`), "success")
	d.post("/v1/reset", `{"scene":"login","account":"ann"}`)
	d.guess("ann", "192.0.2.2", "new", "partial")
	d.stop()

	sms := `{"time":"2100-01-01T00:00:00Z","ip":"192.0.2.3","call":"check","scene":"sms","attrs":{"phone":"%s 12345678"}}` + "\n"
	report := replayed(t, fmt.Sprintf(sms+sms, "+49 151", "0049 (0)151"), log, "-")
	expect.Equal(t, "events, logins, bans, refusals", fmt.Sprint(report.Events, report.Successes, len(report.Bans), report.Refused), "11 3 1 1")
	expect.Equal(t, "refused logins", report.FalsePositiveCount, 0)
}

func TestAnAccentedAccountKeepsWhatFormat1HadOfIt(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	server.Do("eval", strings.ReplaceAll(writeFormat1, ":user'", ":jos%C3%A9'"), "0", "1", "1")
	earlier := serve(t, "--redis", server.URL(), "--policy", writeFile(t, "policy.yaml", "scenes: {api: {count: requests, rules: [{name: a, by: [account], limit: 1, window: 1h}]}}"))
	earlier.iplock("ban", "account:zoë", "--for", "1h")
	earlier.stop()

	d := serve(t, "--redis", server.URL())
	expect.Equal(t, "a stranger", d.probe("josé1", elsewhere).Reason, "banned")
	expect.Equal(t, "the owner at home", d.probe("josé1", home).Verdict, "allow")
	expect.Equal(t, "another spelling there", d.probe("jose1", home).Reason, "banned")
	expect.Equal(t, "an operator's ban", d.probe("zoë", home).Reason, "banned")
	expect.Contains(t, d.iplock("bans"), "account:jose1")
}
