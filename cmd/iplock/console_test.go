package main

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver/browser"
)

func TestSupportLiftsABanInTheConsole(t *testing.T) {
	t.Parallel()
	d, b := serve(t), browser.StartShell(t)
	const hostile = `<img src=x onerror=alert(1)>`
	for _, account := range []string{"Ann@example.org", hostile} { // a name that never logged in is hidden from support
		d.settle(d.begin(account, "192.0.2.1"), "success")
	}
	d.iplock("status", "account:ann@example.org") // which writes the history
	d.fail(5, "Ann@example.org", home)
	d.fail(5, hostile, elsewhere)

	b.Open("http://" + d.admin)
	b.Type("#token", "wrong\n")
	b.Await("no operator's token")
	b.Type("#token", "help-token\n")
	b.Await("Running bans")
	expect.Equal(t, "cookies that scripts can read", browser.Run(b, chromedp.Evaluate[string]("document.cookie")), "")

	b.Click("Bans")
	b.Await("account:"+hostile, "account:ann@example.org")
	b.Type("#search", " ANN@example.org\n")
	b.Await("is banned in login by the rule account (5 in 15m)")
	b.Click("Lift ban")
	b.Type("dialog input", "called in <b>twice</b>\n")
	b.Await("not refused")
	expect.Equal(t, "verdict", d.probe("ann@example.org", home).Verdict, "allow")

	b.Click("Audit")
	b.Await("newest first", "unban", "help", "called in <b>twice</b>")
	b.Click("Sign out")
	b.Await("Operator token")
}

func TestAnAdminEditsListsAndThePolicyInTheConsole(t *testing.T) {
	t.Parallel()
	d, b := serve(t), browser.StartShell(t)
	b.Open("http://" + d.admin + "/#lists")
	b.Type("#token", opsToken+"\n")
	b.Click("Deny") // the button looks the same on both tabs
	b.Await("These addresses are refused everywhere")
	b.Click("Add entry")
	b.Type("dialog input", "198.51.100.0/24\n")
	b.Await("for good")
	expect.Equal(t, "reason", d.check("sms", elsewhere).Reason, "denylist")

	b.Click("Policy")
	b.Type(".editor", smsPolicy(0))
	b.Click("Review changes")
	b.Await("line 1: scenes.sms.rules[0].limit")
	b.Type(".editor", smsPolicy(7))
	b.Click("Review changes")
	b.Type("dialog input", "a trial\n")
	b.Await("Version 1 is in force.", "a trial")
	expect.Equal(t, "limit", d.smsLimit(home), 7)

	b.Click("Roll back to version 0")
	b.Type("dialog input", "\n")
	b.Await("Version 2 is in force.")
	expect.Equal(t, "limit", d.smsLimit(home), 20)
}
