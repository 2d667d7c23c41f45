package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/browser"
)

// visitedSite notes what reaches it, and shows a page for each path.
type visitedSite struct {
	mu     sync.Mutex
	posts  []string // each with its type
	images int
}

func (s *visitedSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
	w.Header().Set("Cache-Control", "no-store")
	switch {
	case r.Method == http.MethodPost:
		body, _ := io.ReadAll(r.Body)
		s.posts = append(s.posts, r.Header.Get("Content-Type")+" "+string(body))
		http.Redirect(w, r, fmt.Sprint("/home/", len(s.posts)), http.StatusFound)
	case strings.HasSuffix(r.URL.Path, ".svg"):
		s.images++
		w.Header().Set("Content-Type", "image/svg+xml")
		fmt.Fprint(w, `<svg xmlns="http://www.w3.org/2000/svg"/>`)
	case r.URL.Path == "/login":
		fmt.Fprintf(w, `The form <form method=post enctype=%q><input type=hidden name=z value=&auml;><input name=user><input type=hidden name=a value=1>`+
			`<input type=hidden name=z value=2><input name=password><input type=submit name=submit value=Go></form>`, r.FormValue("as"))
	case r.URL.Path == "/button":
		fmt.Fprintf(w, `<form method=post action=/send>%s<button>Send</button></form>`, strings.Repeat(`<input type=hidden name=x value=123456789>`, len(r.URL.RawQuery)*20_000))
	default:
		fmt.Fprintf(w, `<body onload="document.body.append(' has loaded')">Page %s <img src=%[1]s/a.svg><img src=%[1]s/b.svg>`, r.URL.Path)
	}
}

func (s *visitedSite) seen() (posts []string, images int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts), s.images
}

func challengingProxy(t *testing.T, scene string) (string, daemon, *visitedSite) {
	site := new(visitedSite)
	app := httptest.NewServer(site)
	t.Cleanup(app.Close)
	address := testserver.Address(t)
	policy := "scenes: {login: {" + scene + ", rules: [{name: surge, by: [scene], limit: 1, window: 1h, action: challenge}]}}"
	return "http://" + address, serve(t, "--policy", writeFile(t, "policy.yaml", policy), "--upstream", app.URL, "--proxy-listen", address), site
}

func challenges(d daemon) string {
	return regexp.MustCompile(`verdict="challenge"} \d+`).FindString(d.metrics())
}

func TestAfterOneChallengeTenPagesLoadWithTheirImages(t *testing.T) {
	t.Parallel()
	url, d, site := challengingProxy(t, "count: requests, match: {except: [/favicon.ico]}")
	d.check("login", home)
	b := browser.Start(t)
	for i := range 10 {
		b.Open(fmt.Sprint(url, "/page", i))
		b.Await(fmt.Sprint("Page /page", i), "has loaded")
	}
	_, images := site.seen()
	expect.Equal(t, "images", images, 20)
	expect.Equal(t, "challenges", challenges(d), `verdict="challenge"} 1`)
}

func TestAChallengedLoginArrivesAsItWasSentAndLeavesNoPasswordInTheHistory(t *testing.T) {
	t.Parallel()
	url, d, site := challengingProxy(t, "count: failures, match: {paths: [/login]}, login: {account_field: user, password_field: password, success: {status: [302]}}")
	d.fail(1, "bob", elsewhere)
	b := browser.Start(t)
	for i, kind := range []string{"application/x-www-form-urlencoded", "multipart/form-data"} {
		b.Open(url + "/login?as=" + kind)
		b.Type("[name=user]", "ann")
		b.Type("[name=password]", "hunter2\n")
		b.Await(fmt.Sprint("Page /home/", i+1))
	}
	expect.Equal(t, "one solution for each guess", challenges(d), `verdict="challenge"} 2`)

	b.Open(url + "/logout")
	b.Script("history.back()")
	b.Await("Page /home/2")
	b.Script("history.back()")
	b.Await("The form")
	b.Script("document.body.innerText = ''; location.reload()")
	b.Await("The form")

	posts, _ := site.seen()
	expect.Equal(t, "logins", len(posts), 2)
	expect.Equal(t, "the first", posts[0], "application/x-www-form-urlencoded z=%E4&user=ann&a=1&z=2&password=hunter2&submit=Go")
	expect.Contains(t, posts[1], "multipart/form-data; boundary=", "name=\"z\"\r\n\r\n\xe4\r\n", "hunter2")

	foreign := call(t, "POST", url+"/login", "user=ann&password=hunter2", form, "Accept: text/html", "Origin: https://other.example")
	expect.Equal(t, "who may read a page that echoes a form", foreign.header.Get("Access-Control-Allow-Origin"), "")
	expect.Contains(t, foreign.body, "try again in 60 minutes", "give them this reference")
}

func TestAChallengedFormCompletesOrSaysWhatToDo(t *testing.T) {
	t.Parallel()
	url, d, _ := challengingProxy(t, "count: requests, match: {paths: [/send]}")
	d.check("login", home)
	b := browser.Start(t)
	b.Open(url + "/button")
	b.Click("Send")
	b.Await("Page /home/1")

	b.Script("document.cookie = 'iplock_challenge=; path=/; max-age=0'; location = '/button?1'")
	b.Click("Send")
	b.Await("Go back and send the form again")
	b.Script("history.back()")
	b.Click("Send")
	b.Await("Page /home/2")
}

func TestABrowserThatHasLoggedInIsNotChallengedAgain(t *testing.T) {
	t.Parallel()
	url, d, _ := challengingProxy(t, "count: failures, devices: {}, match: {paths: [/login]}, login: {account_field: user, success: {status: [302]}}")
	d.fail(1, "bob", elsewhere)
	b := browser.Start(t)
	for i := range 2 {
		b.Open(url + "/login")
		b.Type("[name=user]", "ann\n")
		b.Await(fmt.Sprint("Page /home/", i+1))
	}
	expect.Equal(t, "challenges", challenges(d), `verdict="challenge"} 1`)
}
