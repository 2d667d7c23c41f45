package demo_test

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/demo"
	"github.com/iplock/iplock/internal/testserver/browser"
)

func openDemo(t *testing.T) *browser.Browser {
	t.Parallel()
	site, err := demo.Start(t.Context())
	expect.NoError(t, err)
	t.Cleanup(site.Close)
	server := httptest.NewServer(site.Service.Handler())
	t.Cleanup(server.Close)

	b := browser.StartShell(t)
	b.Open(server.URL)
	return b
}

func TestEveryScreenIsAccessible(t *testing.T) {
	b := openDemo(t)
	b.Await("Operator token")
	b.CheckAccess("signing in")
	b.Type("#token", demo.Token+"\n")
	for _, width := range []int64{1360, 390} {
		b.Resize(width)
		for _, screen := range []struct{ page, shows, dialog string }{
			{"overview", "Most refused", ""}, {"attacks", "Attack on login", "Revoke"}, {"bans", "user007", "Lift"}, {"review", "Make permanent", "Extend"},
			{"shadow", "most frequent first", ""}, {"lists", "the uptime monitor", "Import"}, {"policy", "try a stricter API limit", "Roll back to version 0"}, {"audit", "Show more", ""},
			{"subject?q=user007@example.org", "Timeline", "Let them in"}, {"subject?q=203.0.113.0/24", "Latest events", "Ban"},
		} {
			b.Text(fmt.Sprintf("location.hash = %q", screen.page))
			b.Await(screen.shows)
			b.AwaitGone("Loading")
			b.CheckAccess(fmt.Sprint(screen.page, " at ", width))
			if screen.dialog != "" {
				b.Click(screen.dialog)
				b.Await("Kept in the audit trail")
				b.AwaitGone("Trying it")
				b.CheckAccess(fmt.Sprint(screen.dialog, " at ", width))
				b.TabTo("Cancel")
				b.AwaitGone("Kept in the audit trail")
			}
		}
	}
}

func TestTheDemoFillsEveryPage(t *testing.T) {
	b := openDemo(t)
	b.Type("#token", demo.Token+"\n")
	b.Await("These users and attacks are simulated", "Most refused")
	for page, text := range map[string]string{
		"Bans": "account:user007@example.org", "Review": "Make permanent", "Shadow": "At least", "Lists": "the uptime monitor",
		"Policy": "try a stricter API limit", "Audit": "Show more",
	} {
		b.Click(page)
		b.Await(text)
	}

	b.Click("Attacks")
	b.Await("Attack on login", "running", "203.0.113.0/24")
	b.Click("Revoke")
	b.Type("dialog input", "\n")
	b.Await("are strangers again", "dealt with by demo")

	b.Await("Strangers’ logins during it")
	b.Text("document.querySelector('.attack details').open = true")
	b.Click("Revoke them all")
	b.Type("dialog input", "\n")
	b.Await("accounts are strangers again")
}
