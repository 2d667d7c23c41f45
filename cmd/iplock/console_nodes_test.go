package main

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/browser"
)

// console is a browser that is signed in at one of two nodes. What clients do goes to the other.
type console struct {
	*browser.Browser
	redis        *testserver.Redis
	shown, other daemon
}

func openConsole(t *testing.T, otherArgs ...string) console {
	t.Helper()
	c := console{redis: testserver.StartRedis(t)}
	c.shown = serve(t, "--redis", c.redis.URL(), "--node-name", "shown")
	c.other = serve(t, append(otherArgs, "--redis", c.redis.URL(), "--node-name", "other")...)
	c.Browser = browser.StartShell(t)
	c.visit("")
	c.signIn()
	return c
}

func (c console) visit(page string) { c.Open("http://" + c.shown.admin + "/#" + page) }

func (c console) signIn() {
	c.Type("#token", opsToken+"\n")
	c.Await("Sign out")
}

func (c console) search(text string) { c.Type("#search", text+"\n") }

// confirm submits the open dialog.
func (c console) confirm() { c.Type("dialog input[name=reason]", "\n") }

func (c console) editorText() string { return c.Text("document.querySelector('.editor').value") }

func TestTheConsoleOnTwoNodesSaysWhatStillRefusesAndWhatIsStale(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	c.other.fail(5, "annabel", home)
	c.other.iplock("ban", home)
	c.Open("http://" + c.other.admin) // a cookie does not know ports, so the session must hold there too
	c.Type("#search", "anabel\n")
	c.Await("Did you mean account:annabel")
	c.Click("account:annabel")
	c.Await("is banned in login by the rule account", "Addresses that tried it", home)
	c.Click("Lift ban")
	c.Await("This ends:")
	c.Type("dialog input", "\n")
	c.Await("may be refused", "a login or request may still fail")
	expect.Equal(t, "from the banned address", c.other.probe("annabel", home).Verdict, "deny")
	expect.Equal(t, "from elsewhere", c.other.probe("annabel", elsewhere).Verdict, "allow")

	c.Type("#search", "AB12-CD34\n")
	c.Await("check the spelling")

	c.Click("Policy")
	c.Type(".editor", smsPolicy(7))
	c.Click("Bans")
	c.Await("1 of 1")
	c.Click("Policy")
	c.Await("This is your draft")

	c.Click("Bans")
	c.Await("1 of 1")
	c.other.Kill()
	c.Await("Out of date", home)
	c.Click("Sign out")
	c.Await("You are still signed in")
}

func TestTheConsoleLiftsOnlyWhatWasChosen(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	c.other.fail(5, "ann", elsewhere)
	c.other.iplock("ban", "account:ann", "--reason", "fraud")
	c.search("ann")
	c.Await("fraud", "Let them in")
	c.ClickBeside("by the rule account", "Lift ban")
	c.Await("This ends:")
	expect.Equal(t, "the dialog lists the operator's ban", c.Text("document.querySelector('dialog').innerText.includes('fraud')"), "false")
	c.confirm()
	c.Await("Ended 1 refusal.")
	c.AwaitGone("by the rule account")
	expect.Equal(t, "the operator's ban holds", c.other.probe("ann", elsewhere).Verdict, "deny")

	c.other.iplock("ban", "203.0.113.0/24")
	c.other.iplock("ban", "203.0.113.99")
	c.search(home)
	c.ClickBeside("203.0.113.0/24", "Lift ban")
	c.confirm()
	c.Await("not refused")
	expect.Eventually(t, "the range is let in", func() bool { return c.other.check("sms", home).Verdict == "allow" })
	expect.Equal(t, "a ban within the range", c.other.check("sms", "203.0.113.99").Verdict, "deny")
}

func TestTheConsoleSaysWhatAnEntryReplacesAndWhereItDoesNotHold(t *testing.T) {
	t.Parallel()
	c := openConsole(t, "--policy", writeFile(t, "pinned.yaml", smsPolicy(3)))
	c.other.iplock("deny", home, "--reason", "a scraper")
	c.visit("lists?effect=deny")
	c.Await("a scraper")
	c.Click("Add entry")
	c.Choose("dialog select", "1h")
	c.Type("dialog input", home+"\n")
	c.Await("This replaces the deny entry by ops, which was for good (a scraper).", "Save all the same")
	c.Click("Cancel")

	c.Click("Import")
	c.Type("dialog textarea", home+"\nnonsense\n192.0.2.1")
	c.Choose("dialog select", "1h")
	c.confirm()
	c.Await("Kept 1 as they were", "Skipped 1 bad line.", "line 2")
	c.Click("Close")
	c.Await("192.0.2.1", "a scraper", "for good")
	expect.Contains(t, c.other.iplock("deny", home, "--for", "1h"), "replaced the deny entry by ops, which was for good (a scraper)")

	c.other.iplock("allow", elsewhere)
	c.search(elsewhere)
	c.Await("Entries")
	c.Click("Ban")
	c.confirm()
	c.Await("But it is not in force: an allow list")

	c.Click("Policy")
	c.Type(".editor", smsPolicy(7))
	c.Click("Review changes")
	c.confirm()
	c.Await("It is not in force on other (pinned to ")
}

func TestTheConsoleFindsWhatPeopleType(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	cyrillic := strings.Repeat("Щукина", 6)
	for i, name := range []string{"acme:jane", "12.34.56@bank.example", "Straße", "Smith, John", cyrillic, "capital.jones"} {
		c.other.fail(5, name, fmt.Sprint("192.0.", i, ".1"))
	}
	for _, name := range []string{"acme:jane", "12.34.56@bank.example"} {
		c.search(name)
		c.Await("account:" + name + " is banned")
	}

	var refused answer
	for range 10 {
		refused = c.other.post("/v1/check", `{"scene":"sms","ip":"`+home+`","attrs":{"phone":"555 0100"}}`)
	}
	for _, typed := range []string{"555-0100", refused.Reference} {
		c.Click("Overview")
		c.Await("Running bans")
		c.search(typed)
		c.Await("phone:5550100", "the rule "+refused.Rule)
	}

	c.Click("Bans")
	for _, name := range []string{"Straße", "Smith, John", cyrillic} {
		c.Type(".filter input", "\n")
		c.Await("6 of 6")
		c.Type(".filter input", name+"\n")
		c.Await("1 of 1")
	}
	c.Type(".filter input", "jones\n")
	c.Await("account:capital.jones")
	c.Choose(".filter select", "api")
	c.Await("No ban fits")
	c.Choose(".filter select", "login")
	c.Await("account:capital.jones", "1 of 1")

	c.Click("Ban a subject")
	c.Type("dialog input", "Acme:Joe\n")
	c.Await("That is taken for account:acme:joe.")
	c.Click("Ban all the same")
	expect.Eventually(t, "the ban holds", func() bool { return c.other.probe("acme:joe", home).Verdict == "deny" })
}

func TestTheConsoleRaisesABannedAccountsLimit(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	c.other.fail(5, "ann", home)
	c.search("ann")
	c.Click("Raise a limit")
	c.Type("dialog input[name=limit]", "20")
	expect.Equal(t, "the rule", c.Text("document.querySelector('dialog select').value"), "login account")
	c.confirm()
	c.Await("A running ban stays until it ends or is lifted.", "reached 5; the limit is now 20")
}

func TestTheConsoleLosesNoEditOfThePolicy(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	text := func(first, second int) string {
		const scene = "  %s:\n    count: requests\n    rules:\n      - {name: ip, by: [ip], limit: %d, window: 1h}\n"
		return fmt.Sprintf("scenes:\n"+scene+scene, "sms", first, "mail", second)
	}
	applyElsewhere := func(text string) { c.other.iplock("policy", "apply", writeFile(t, "policy.yaml", text)) }
	applyElsewhere(text(1, 1))
	c.Click("Policy")
	c.Await("Version 1 is in force.")
	c.Type(".editor", text(2, 1))
	applyElsewhere(text(1, 3))
	c.Script("location.reload()")
	c.Await("This is your draft", "It began from version 1, and version 2 has come since, by ops.")
	expect.Equal(t, "the draft", c.editorText(), text(2, 1))

	c.Click("Review changes")
	c.Await("Version 2 by ops came meanwhile")
	c.Text("(e => (e.value += '# typed while the diff was loading', e.dispatchEvent(new Event('input'))))(document.querySelector('.editor'))")
	c.confirm()
	c.Await("Version 3 is in force.")
	expect.Equal(t, "the merged policy", strings.HasSuffix(c.other.iplock("policy", "show"), text(2, 3)), true)

	c.Click("Discard edits")
	c.Click("Discard")
	c.AwaitGone("This is your draft")
	c.Type(".editor", text(4, 3))
	applyElsewhere(text(5, 3))
	c.Click("Review changes")
	c.Await("both change the same lines")
	c.Click("Compare with theirs")
	c.Await("Their changes are undone where the diff removes them.")
	c.Click("Cancel")

	c.Click("Roll back to version 0")
	c.Await("Its text is applied as a new version", "-      - {name: ip, by: [ip], limit: 5")
	c.confirm()
	c.Await("Version 5 is in force.", "This is your draft")
	expect.Equal(t, "the draft after a rollback", c.editorText(), text(4, 3))

	c.Click("Sign out")
	c.signIn()
	c.Await("Version 5 is in force.")
	expect.Equal(t, "a draft is left", c.editorText() == text(4, 3), false)
}

func TestTheConsoleSaysWhatIsLostUnknownOrStale(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	c.other.iplock("ban", home)
	c.Await("2 nodes", "Running bans\n1")
	c.other.Kill()
	c.Await("other is lost.")
	c.search(elsewhere)
	c.Click("Ban")
	c.confirm()
	c.Await("It is not in force on other (not heard from for")

	c.Click("Overview")
	c.Await("Running bans\n2")
	c.redis.Kill()
	c.Await("The store is unreachable.", "Running bans\nunknown")
	c.Text("document.querySelector('main a').focus()")
	c.shown.Signal(syscall.SIGSTOP)
	c.Await("Out of date", "The daemon does not answer.")
	c.shown.Signal(syscall.SIGCONT)
	c.AwaitGone("Out of date")
}

func TestTheConsolesAuditFindsEachRecord(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	c.other.iplock("deny", "--import", writeFile(t, "list.txt", "192.0.2.77\n"), "--reason", "a published list")
	c.other.iplock("ban", "203.0.113.0/24", "--reason", "a noisy range")
	call(t, http.MethodPost, "http://"+c.other.admin+"/v1/unban", `{"subject":"account:ann","reason":"called in"}`, "Authorization: Bearer help-token")
	c.other.iplock("policy", "apply", writeFile(t, "policy.yaml", smsPolicy(7)), "--reason", "fewer messages")
	c.Click("Audit")
	for _, step := range [][2]string{{"192.0.2.77", "a published list"}, {home, "a noisy range"}, {"help", "called in"}, {"203.0.11", "a noisy range"}} {
		c.Type(".filter input", step[0]+"\n")
		c.AwaitGone("fewer messages")
		c.Await(step[1])
		expect.Eventually(t, "there is one row for "+step[0], func() bool { return c.rows() == "1" })
	}
	c.visit("audit")
	c.Await("fewer messages")
	c.Type(".filter input[name=operator]", "help\n")
	c.AwaitGone("fewer messages")
	c.Await("called in")

	c.visit("audit")
	c.Await("fewer messages")
	c.Choose(".filter select", "policy")
	c.AwaitGone("called in")
	c.Await("Diff")
	c.Text("document.querySelector('summary').click()")
	c.Await("limit: 7")
}

func TestTheConsoleKeepsItsPlaceInALongList(t *testing.T) {
	t.Parallel()
	c := openConsole(t)
	var list strings.Builder
	for i := range 120 {
		fmt.Fprintf(&list, "192.0.2.%d\n", 100+i)
	}
	c.other.iplock("deny", "--import", writeFile(t, "list.txt", list.String()))
	c.visit("lists?effect=deny")
	c.Await("50 of 120")
	c.ClickBeside("192.0.2.175", "Remove")
	scrolled := c.Text("scrollY")
	c.confirm()
	c.Await("50 of 119")
	expect.Equal(t, "the page is at its top", scrolled == "0", false)
	expect.Equal(t, "the place", c.Text("scrollY"), scrolled)
	expect.Contains(t, c.Text("document.activeElement.closest('tr')?.innerText"), "192.0.2.174")

	c.other.iplock("deny", "--remove", "192.0.2.219")
	c.Click("Show more")
	c.Await("100 of 118", "192.0.2.169", "192.0.2.168", "192.0.2.167")
}
