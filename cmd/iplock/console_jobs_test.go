package main

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

func (c console) apply(t *testing.T, text string) {
	c.shown.iplock("policy", "apply", writeFile(t, "policy.yaml", text))
	expect.Eventually(t, "the other node has it", func() bool {
		var overview adminapi.Overview
		_ = json.Unmarshal([]byte(call(t, "GET", "http://"+c.other.admin+"/v1/overview", "", "Authorization: Bearer "+opsToken).body), &overview)
		return len(overview.Nodes) == 2 && overview.Nodes[0].PolicyVersion > 0
	})
}

func (c *console) restartOther() {
	c.other.stop()
	c.other = c.other.restart()
}

func (c console) rows() string { return c.Text("document.querySelectorAll('main tbody tr').length") }

func TestTheConsoleShowsWhoGotIntoAnAccount(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	c.apply(t, "scenes: {login: {count: failures, devices: {}, familiar: {}, rules: [{name: account, by: [account], limit: 60, window: 1h}]}}")
	c.other.settle(c.other.begin("josé", home), "success")
	for i := range 56 {
		if i == 30 {
			c.restartOther()
		}
		c.other.fail(1, "josé", fmt.Sprint("192.0.", i, ".1"))
	}
	c.other.settle(c.other.begin("josé", elsewhere), "success")
	c.other.settle(c.other.begin("josé", home), "success")

	c.search("José")
	c.Await("3 logins (2 from a new client) and 56 wrong passwords", "58 had a password checked", "20 of 58")
	c.ClickBeside("20 of 58", "Show more")
	c.Await("58 of 58", "192.0.0.1")
	c.Click("Logins")
	c.AwaitGone("10 of 59")
	c.Await("58 of 58")

	for i := range 60 {
		c.other.settle(c.other.begin("josé", fmt.Sprint("192.1.", i, ".1")), "failure")
	}
	expect.Equal(t, "the intruder, while his network is familiar", c.other.probe("josé", elsewhere).Verdict, "allow")
	c.ClickBeside(elsewhere, "Forget")
	c.Await("account:josé no longer knows " + elsewhere)
	c.confirm()
	c.Await("is a stranger’s network again")
	expect.Equal(t, "the intruder", c.other.probe("josé", elsewhere).Verdict, "deny")
	expect.Equal(t, "the owner", c.other.probe("josé", home).Verdict, "allow")

	c.Click("Revoke")
	c.confirm()
	c.Await("are strangers again")
	expect.Equal(t, "the owner after the revocation", c.other.probe("josé", home).Verdict, "deny")
	c.Click("Invite")
	c.confirm()
	c.Await("It works once")
	expect.Contains(t, c.Text("document.querySelector('dialog input').value"), "/.iplock/")
}

func TestTheConsoleLetsAPersonInByKeyboard(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	c.other.fail(5, "mary.ann@example.org", elsewhere)
	for i := range 10 {
		c.other.fail(1, fmt.Sprint("colleague", i), home)
	}
	refused := c.other.begin("mary.ann@example.org", home)
	c.restartOther()
	c.search("mary ann")
	c.Await("Did you mean account:mary.ann@example.org")

	c.search("Reference: " + refused.Reference + ".")
	c.Await(home + " is banned in login by the rule ip")
	c.Type("input[name=with]", "Mary.Ann@example.org\n")
	expect.Eventually(t, "the page asks about both", func() bool { // the reference's page shows the account's ban too
		return c.Text("performance.getEntriesByType('resource').some(r => r.name.includes('with=Mary'))") == "true"
	})
	c.Await("account:mary.ann@example.org is banned")
	c.TabTo("Let them in")
	c.TabTo("End these")
	c.Await("Ended 2 refusals. Nothing refuses account:mary.ann@example.org at " + home)
	expect.Equal(t, "the verdict", c.other.probe("mary.ann@example.org", home).Verdict, "allow")
	c.TabTo("Close")

	c.other.fail(5, "mary.ann@example.org", elsewhere)
	c.other.iplock("deny", home)
	c.Await("deny list", "account:mary.ann@example.org is banned")
	c.Click("Let them in")
	c.Await("It does not end:")
	c.confirm()
	c.Await("Still refused.")
	expect.Equal(t, "what is left", c.other.probe("mary.ann@example.org", home).Reason, "denylist")
}

func trialPolicy(limit int, shadow bool) string {
	return fmt.Sprintf("scenes:\n  login: {count: failures, rules: [{name: account, by: [account], limit: 5, window: 1h}]}\n"+
		"  sms: {count: requests, rules: [{name: ip, by: [ip], limit: %d, window: 1h, shadow: %v}]}\n", limit, shadow)
}

func TestTheConsoleCountsATrialExactly(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	c.apply(t, trialPolicy(1, true))
	addressOf := func(i int) string { return fmt.Sprint("192.0.", i/200, ".", i%200) }
	for i := range 7 {
		c.other.settle(c.other.begin(fmt.Sprint("customer", i), addressOf(i)), "success")
	}
	for round, d := range []*daemon{&c.shown, &c.other, &c.other, &c.shown} {
		if round == 2 {
			c.restartOther()
		}
		for i := range 513 {
			d.check("sms", addressOf(i))
		}
	}
	c.Click("Shadow")
	c.Await("1,539 times\t513\t7\t", "50 of 513")
	c.Click("Overview")
	c.Await("Allowed\n2,059\n")

	c.Click("Policy")
	c.Type(".editor", trialPolicy(1, false))
	c.Click("Review changes")
	c.Await("Leaving shadow mode", "1,539 times\t513\t7\t", "1,026 requests", "513 times\t513\t7")
	c.CheckAccess("the impact")
	c.Click("Cancel")
	c.Type(".editor", trialPolicy(2, true))
	c.Click("Review changes")
	c.Await("refused or challenged none")
	c.confirm()
	c.Await("Version 2 is in force.")
	c.Click("Shadow")
	c.Await("sms / ip\tnobody")
}

func TestTheConsolesActionsFollowItsTabsAndFilters(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	c.apply(t, `scenes:
  sms: {count: requests, rules: [{name: ip, by: [ip], limit: 1, window: 1m, ban: [48h], review: 24h}]}
  api: {count: requests, rules: [{name: ip, by: [ip], limit: 100, window: 1m}]}`)
	for _, ip := range []string{"10.1.1.1", "10.1.1.1", "10.1.1.10", "10.1.1.10"} {
		c.other.check("sms", ip)
	}
	c.other.iplock("ban", elsewhere)
	c.restartOther()

	c.Click("Bans")
	c.Await("3 of 3", "api")
	c.Choose(".filter select", "api")
	c.Await("1 of 1", elsewhere)
	c.Choose(".filter select", "")
	c.Await("3 of 3")
	c.Type(".filter input", "10.1.1.1\n")
	c.Await("1 of 1", "10.1.1.1\t")
	c.Text("getSelection().selectAllChildren(document.querySelector('tbody a')), dispatchEvent(new Event('refresh'))")
	c.Text("[1, 2].forEach(() => document.querySelector('tbody button').click())")
	c.Await("This ends:")
	expect.Equal(t, "dialogs", c.Text("document.querySelectorAll('dialog').length"), "1")
	c.Click("Cancel")

	c.Click("Review")
	c.ClickBeside("10.1.1.10", "Extend")
	c.Choose("dialog select", "24h")
	c.confirm()
	c.Await("Saved.")
	expect.Eventually(t, "it ends a day later", func() bool { return c.other.check("sms", "10.1.1.10").RetryAfter > 71*3600 })
	expect.Equal(t, "in another scene", c.other.check("api", "10.1.1.10").Verdict, "allow")
	expect.Eventually(t, "it has left the queue", func() bool { return c.rows() == "1" })

	c.Click("Lists")
	c.Click("Deny")
	c.Await("refused everywhere")
	c.Click("Add entry")
	c.Type("dialog input", "128.0.0.0/2\n")
	c.Await("1 in 4 of all IPv4", "Save all the same")
	c.Type("dialog input", "2001:db8::7\n")
	c.Await("The rest of 2001:db8::/64 is not denied")
	c.ClickBeside("2001:db8::7", "Edit")
	c.Choose("dialog select", "1h")
	c.confirm()
	c.Await("59m")
	expect.Eventually(t, "it is denied", func() bool { return c.other.check("api", "2001:db8::7").Reason == "denylist" })
	expect.Equal(t, "its neighbour", c.other.check("api", "2001:db8::8").Verdict, "allow")
	expect.Equal(t, "the wide range", c.other.check("api", "128.0.0.1").Verdict, "allow")
}

func TestAnAttackLooksTheSameAfterARestart(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	c.other.settle(c.other.begin("customer", home), "success")
	for i := range 60 {
		c.other.fail(1, fmt.Sprint("victim", i), fmt.Sprint("192.0.", i, ".1"))
	}
	for range 12 {
		c.other.post("/v1/check", `{"scene":"sms","ip":"`+elsewhere+`","attrs":{"phone":"555 0100"}}`)
	}
	c.Await("An attack on login is running.")
	figures := func() string {
		return c.Text("[...document.querySelectorAll('.attack .figure')].map(figure => figure.innerText).join()")
	}
	c.Click("See whom it hits")
	c.Await("Wrong passwords checked\n60")
	before := figures()
	c.restartOther()
	c.Click("Overview")
	c.Await("Most refused", elsewhere)
	c.Click("Attacks")
	c.Await("Attack on login")
	expect.Equal(t, "the figures", figures(), before)
}
