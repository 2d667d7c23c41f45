package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver/browser"
	"github.com/iplock/iplock/policy"
)

// visit opens the site in a browser, after strangers have guessed wrong once for each of the accounts.
func visit(t *testing.T, guessed ...string) (b *browser.Browser, url string, mails chan string) {
	guard, err := iplock.New(withChallenge(policy.Default()))
	expect.NoError(t, err)
	t.Cleanup(func() { _ = guard.Close() })
	users, err := newUsers(map[string]string{"demo": "right"})
	expect.NoError(t, err)
	mails = make(chan string, 1)
	site := newSite(guard, users, func(_, path string) { mails <- path })
	for i, account := range guessed {
		guess := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(fmt.Sprintf("account=%s&password=%d", account, i)))
		guess.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		guess.RemoteAddr = fmt.Sprintf("198.51.%d.1:1", i)
		site.ServeHTTP(httptest.NewRecorder(), guess)
	}
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	b = browser.Start(t)
	b.Open(server.URL)
	return b, server.URL, mails
}

func signIn(b *browser.Browser, account string) {
	b.Type("[name=account]", account)
	b.Type("[name=password]", "right\n")
}

func TestALinkOutlivesAMailScanner(t *testing.T) {
	b, url, mails := visit(t, "demo", "demo", "demo", "demo", "demo")
	signIn(b, "Demo")
	b.Click("Is this your account? Get a link by e-mail")
	b.Await("a link is on its way")
	if len(mails) == 0 {
		t.Fatal("Demo got no mail")
	}
	link := url + <-mails

	scanned, err := http.Get(link)
	expect.NoError(t, err)
	defer scanned.Body.Close()
	expect.Equal(t, "the scanner's cookie", scanned.Header.Get("Set-Cookie"), "")
	b.Open(url)
	signIn(b, "Demo")
	b.Await("Too many attempts")

	b.Open(link)
	b.Click("Yes, I asked for this link")
	signIn(b, "Demo")
	b.Await("Welcome, demo")

	b.Open(link)
	b.Click("Yes, I asked for this link")
	b.Await("That link has been used")
}

func TestAChallengeWithAndWithoutJavaScript(t *testing.T) {
	surge := strings.Fields("a b c d e f g h i j")
	b, _, _ := visit(t, surge...)
	signIn(b, "demo")
	b.Await("Welcome, demo")

	b, url, _ := visit(t, surge...)
	b.TurnOffScripts()
	b.Open(url)
	signIn(b, "demo")
	b.Await("JavaScript", "Or try again in ")
	b.TabAndEnter()
	b.Await("Password")
}
