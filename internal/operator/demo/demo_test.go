package demo_test

import (
	"net/http/httptest"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/demo"
	"github.com/iplock/iplock/internal/testserver/browser"
)

func TestTheDemoFillsEveryPage(t *testing.T) {
	site, err := demo.Start(t.Context())
	expect.NoError(t, err)
	t.Cleanup(site.Close)
	server := httptest.NewServer(site.Service.Handler())
	t.Cleanup(server.Close)

	b := browser.Start(t)
	b.Open(server.URL)
	b.Type("#token", demo.Token+"\n")
	b.Await("These users and attacks are simulated", "Refused lately")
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
