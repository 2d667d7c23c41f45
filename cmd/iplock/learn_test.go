package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/apps"
)

const (
	madeUpName    = "nobody@example.org"
	wrongPassword = "a wrong & odd one"
)

var bobsPassword = apps.Password("bob")

// learning is a running iplock learn.
type learning struct {
	t       *testing.T
	process *testserver.Process
	url     string
	stdout  string
}

func startLearning(t *testing.T, upstream string, flags ...string) learning {
	t.Helper()
	address, stdout := testserver.Address(t), filepath.Join(t.TempDir(), "policy.yaml")
	cmd := exec.Command("sh", "-c", `exec "$@" > "$0"`, stdout, os.Args[0], "learn", "--upstream", upstream, "--proxy-listen", address)
	cmd.Args = append(cmd.Args, flags...)
	cmd.Env = append(os.Environ(), "RUN_AS_IPLOCK=1")
	return learning{t: t, process: testserver.Start(t, address, cmd), url: "http://" + address, stdout: stdout}
}

// answer logs in once the prompt has been shown, from a browser that is logged out.
func (l learning) answer(prompt string, logIn way, account, password string) {
	l.t.Helper()
	expect.Eventually(l.t, "it asks for "+prompt, func() bool { return strings.Contains(l.process.String(), prompt) })
	logIn(newVisitor(l.t, l.url, home), account, password)
}

func (l learning) wrongThenRight(logIn way, firstName string) learning {
	l.t.Helper()
	l.answer("WRONG", logIn, firstName, wrongPassword)
	l.answer("RIGHT", logIn, "bob", bobsPassword)
	return l
}

// end returns the policy, after it has checked the exit code and what the operator was told.
func (l learning) end(code int, told ...string) (policy string) {
	l.t.Helper()
	if got := l.process.ExitCode(); got != code {
		l.t.Fatalf("learn ended with %d, not %d:\n%s", got, code, l.process.String())
	}
	stdout, err := os.ReadFile(l.stdout)
	expect.NoError(l.t, err)
	expect.Contains(l.t, l.process.String(), told...)
	expect.Equal(l.t, "it prints a policy", len(stdout) > 0, code == 0)
	all := string(stdout) + l.process.String()
	expect.Equal(l.t, "it shows a password", strings.Contains(all, wrongPassword) || strings.Contains(all, bobsPassword), false)
	if code == 0 {
		_, review, _ := run("policy", "check", l.stdout)
		expect.Equal(l.t, "policy check warns:\n"+review, strings.Contains(review, "warning:"), false)
	}
	return string(stdout)
}

// checkedGuesses returns how many of 25 guesses at bob reach the application.
func checkedGuesses(next func() *visitor, logIn way) (checked int) {
	for i := range 25 {
		if logIn(next(), "bob", fmt.Sprint("guess", i)).code != http.StatusTooManyRequests {
			checked++
		}
	}
	return checked
}

func dokuWikiFormOn(page func() string) way {
	return func(v *visitor, account, password string) answer {
		id := page()
		v.get("/doku.php?do=login&id=" + id)
		return v.post("/doku.php?id="+id, "sectok=&id="+id+"&do=login&"+url.Values{"u": {account}, "p": {password}}.Encode())
	}
}

func TestLearningDokuWiki(t *testing.T) {
	t.Parallel()
	upstream := apps.DokuWiki(t)
	onStart := dokuWikiFormOn(func() string { return "start" })
	pages := 0
	onNewPage := dokuWikiFormOn(func() string {
		pages++
		return fmt.Sprint("page", pages)
	})

	policy := startLearning(t, upstream).wrongThenRight(onStart, madeUpName).end(0,
		`the field "u", where you typed "bob"`, `a failure for "nobody@example.org"`, `a success for "bob"`, "after 5 guesses", "another name is not locked")
	app := behindPolicy(t, policy, upstream)
	expect.Equal(t, "guesses checked", checkedGuesses(app.visitor, onNewPage), 5)
	expect.Equal(t, "eve's login", onStart(app.visitor(), "eve", apps.Password("eve")).code, http.StatusFound)

	withOneName := startLearning(t, upstream).wrongThenRight(onNewPage, "bob").end(0)
	expect.Equal(t, "the policy from one name on two pages", withOneName, policy)
}

func roundcubeFormAt(path string) way {
	return func(v *visitor, account, password string) answer {
		fields := url.Values{"_task": {"login"}, "_action": {"login"}, "_timezone": {"UTC"}, "_user": {account}, "_pass": {password}}
		return v.post(path+"?_task=login", v.hidden(v.get("/"), "_token")+"&"+fields.Encode())
	}
}

func TestLearningRoundcube(t *testing.T) {
	t.Parallel()
	mail := startDovecot(t, "passdb {\n driver = static\n username_filter = bob\n args = password="+bobsPassword+"\n}\n")
	upstream := apps.Roundcube(t, mail.address)
	spellings := []string{"/", "/index.php", "/index.php/x"}
	for _, seen := range spellings[:2] {
		policy := startLearning(t, upstream).wrongThenRight(roundcubeFormAt(seen), madeUpName).end(0, `the field "_user"`)
		app := behindPolicy(t, policy, upstream)
		for _, path := range spellings[:2] {
			roundcubeFormAt(path)(app.visitor(), "bob", "a typo at "+path)
			expect.Equal(t, "failures after a typo at "+path, app.failures("bob"), 1)
			roundcubeFormAt(path)(app.visitor(), "bob", bobsPassword)
			expect.Equal(t, "failures after a login at "+path, app.failures("bob"), 0)
		}
		guesses := 0
		atEach := func(v *visitor, account, password string) answer {
			guesses++
			return roundcubeFormAt(spellings[guesses%len(spellings)])(v, account, password)
		}
		expect.Equal(t, "guesses checked, as learned at "+seen, checkedGuesses(app.visitor, atEach), 5)
	}
}

func jupyterForm(v *visitor, _, password string) answer {
	v.get("/logout")
	return v.post("/login?next=%2F", v.hidden(v.get("/login"), "_xsrf")+"&password="+url.QueryEscape(password))
}

func TestLearningJupyter(t *testing.T) {
	t.Parallel()
	upstream := apps.Jupyter(t)
	policy := startLearning(t, upstream).wrongThenRight(jupyterForm, "").end(0,
		"There is no account", "after 5 guesses from one address", "after 20 guesses", "has logged in before is not locked")
	app := behindPolicy(t, policy, upstream)
	app.url = strings.Replace(app.url, "127.0.0.1", "localhost", 1) // Jupyter names its cookie after the host
	logIn := func(v *visitor) int { return jupyterForm(v, "", bobsPassword).code }

	guesser, owner := app.visitor(), app.visitor()
	expect.Equal(t, "guesses checked from one address", checkedGuesses(func() *visitor { return guesser }, jupyterForm), 5)
	expect.Equal(t, "the owner's first login", logIn(owner), http.StatusFound)

	withNewPasswords := func(v *visitor, _, password string) answer { return jupyterForm(v, "", "new "+password) }
	expect.Equal(t, "further guesses checked from many", checkedGuesses(app.visitor, withNewPasswords), 15)
	expect.Equal(t, "a stranger's login", logIn(app.visitor()), http.StatusTooManyRequests)
	expect.Equal(t, "a new browser at home", logIn(newVisitor(t, app.url, owner.ip)), http.StatusFound)
	owner.ip = elsewhere
	expect.Equal(t, "the owner's browser abroad", logIn(owner), http.StatusFound)

	batch := owner.do("POST", "/login", `[{"password":"a"},{"password":"b"}]`, "Content-Type: application/json")
	expect.Equal(t, "a batch of guesses", batch.code, http.StatusBadRequest)
	app.daemon.iplock("unban", "account:_site")
	expect.Equal(t, "a stranger's login after an unban", logIn(app.visitor()), http.StatusFound)
}

// smallSite shows the page, and starts a session for any request that has bob's password. It counts the requests.
func smallSite(t *testing.T, page string) (upstream string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		_, basicPassword, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/form":
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, page)
		case strings.Contains(string(body)+basicPassword, bobsPassword):
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "new"})
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(site.Close)
	return site.URL, requests
}

// formOf fills in NAME and PASSWORD, and a NONCE that is new each time.
func formOf(method, target, fields string) way {
	nonce := 0
	return func(v *visitor, account, password string) answer {
		nonce++
		fill := strings.NewReplacer("NAME", url.QueryEscape(account), "PASSWORD", url.QueryEscape(password), "NONCE", fmt.Sprint(nonce))
		v.get("/form")
		return v.do(method, fill.Replace(target), fill.Replace(fields), form)
	}
}

var plainForm = formOf("POST", "/login", "user=NAME&password=PASSWORD")

func TestLearningFindsTheAccount(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, page, fields, firstName, thirdName, want string }{
		{name: "by the made-up name", fields: "id=start&ts=NONCE&u=NAME", firstName: madeUpName, want: `field "u"`},
		{name: "by its own name", fields: "device_name=pc&ts=NONCE&session[email]=NAME", firstName: "bob", want: `field "session`},
		{name: "by the page", page: `<input type=hidden name=user><input name=u><input name=otp>`, fields: "user=1&otp=NONCE&u=NAME", firstName: "bob", want: `field "u"`},
		{name: "by a third login", fields: "id=start&ts=NONCE&u=NAME", firstName: "bob", thirdName: "ghost", want: `field "u"`},
		{name: "among typed fields", page: `<input name=account><input name=u>`, fields: "account=acme&u=NAME", firstName: "bob", thirdName: "ghost", want: `field "u"`},
		{name: "not in a fixed name", page: `<input type=hidden name=username>`, fields: "username=site", firstName: "bob", thirdName: "ghost", want: "no account"},
	} {
		t.Run(c.name, func(t *testing.T) {
			upstream, _ := smallSite(t, c.page)
			logIn := formOf("POST", "/login", c.fields+"&password=PASSWORD")
			l := startLearning(t, upstream).wrongThenRight(logIn, c.firstName)
			if c.thirdName != "" {
				l.answer("ANOTHER name", logIn, c.thirdName, wrongPassword)
			}
			l.end(0, c.want)
		})
	}
}

func TestLearningAnAccountThatIsItsOwnPassword(t *testing.T) {
	t.Parallel()
	upstream, _ := smallSite(t, "")
	l := startLearning(t, upstream)
	l.answer("WRONG", plainForm, wrongPassword, wrongPassword)
	l.answer("RIGHT", plainForm, bobsPassword, bobsPassword)
	expect.Contains(t, l.end(0), "account_field: user")
}

func TestTheProofSendsNothingToTheApplication(t *testing.T) {
	t.Parallel()
	for name, logIn := range map[string]way{
		"a multipart form": func(v *visitor, account, password string) answer {
			return v.do("POST", "/login", asMultipart(url.Values{"user": {account}, "password": {password}}.Encode()), multipartForm)
		},
		"GraphQL": func(v *visitor, account, password string) answer {
			const query = "mutation($email: String, $password: String) { login(email: $email, password: $password) { token } }"
			body := fmt.Sprintf(`{"query":%q,"variables":{"email":%q,"password":%q}}`, query, account, password)
			return v.do("POST", "/graphql", body, "Content-Type: application/json")
		},
		"Basic authentication": func(v *visitor, account, password string) answer { return v.get("/", basicAuth(account, password)) },
	} {
		t.Run(name, func(t *testing.T) {
			upstream, requests := smallSite(t, "")
			startLearning(t, upstream).wrongThenRight(logIn, madeUpName).end(0, `a failure for "nobody@example.org"`, `after 5 guesses at "bob"`)
			expect.Equal(t, "requests", requests.Load(), 2)
		})
	}
}

func TestLearningPrintsNoPolicyThatWouldNotWork(t *testing.T) {
	t.Parallel()
	inTwoSteps := func(v *visitor, account, password string) answer {
		formOf("POST", "/name", "user=NAME")(v, account, password)
		return formOf("POST", "/login", "password=PASSWORD")(v, account, password)
	}
	for _, c := range []struct {
		name  string
		logIn way
		want  string
	}{
		{"a form by PUT", formOf("PUT", "/login", "user=NAME&password=PASSWORD"), "failed its proof, so none is printed: the right login counts for nothing"},
		{"two accounts", formOf("POST", "/login?user=x", "user=NAME&password=PASSWORD"), "failed its proof, so none is printed: the wrong login is refused with 400"},
		{"the name in the query", formOf("POST", "/login?user=NAME", "password=PASSWORD"), "all users would share one lock"},
		{"the name in a step of its own", inTwoSteps, "all users would share one lock"},
	} {
		t.Run(c.name, func(t *testing.T) {
			upstream, _ := smallSite(t, "<input name=user>")
			startLearning(t, upstream).wrongThenRight(c.logIn, madeUpName).end(1, c.want)
		})
	}
}

func TestLearningDoesNotTakeAKnownNameForASuccess(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("user") != "bob":
			w.WriteHeader(http.StatusNotFound)
		case r.FormValue("password") != bobsPassword:
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			http.Redirect(w, r, "/home", http.StatusFound)
		}
	}))
	defer site.Close()
	l := startLearning(t, site.URL).wrongThenRight(plainForm, madeUpName)
	l.answer("SAME real account", plainForm, "bob", wrongPassword)
	app := behindPolicy(t, l.end(0, `a failure for "bob"`), site.URL)
	expect.Equal(t, "guesses checked", checkedGuesses(app.visitor, plainForm), 5)
}

func TestLearningGuardsThePathsOfPHP(t *testing.T) {
	t.Parallel()
	upstream, _ := smallSite(t, "")
	at := func(path string) way { return formOf("POST", path, "user=NAME&password=PASSWORD") }
	for seen, other := range map[string]string{
		"/mail/":           "/mail/index.php",
		"/mail/index.php":  "/mail/",
		"/app/user/login":  "/app/index.php/user/login",
		"/index.php/login": "/login",
	} {
		app := behindPolicy(t, startLearning(t, upstream).wrongThenRight(at(seen), madeUpName).end(0), upstream)
		expect.Equal(t, "guesses checked at "+other, checkedGuesses(app.visitor, at(other)), 5)
	}
}

func TestLearnedSitesOnOneRedisAreApart(t *testing.T) {
	redis := testserver.StartRedis(t)
	t.Setenv("IPLOCK_REDIS", redis.URL())
	newSite := func(flags ...string) *guardedApp {
		upstream, _ := smallSite(t, "")
		policy := startLearning(t, upstream, flags...).wrongThenRight(plainForm, madeUpName).end(0)
		return behindPolicy(t, policy, upstream)
	}
	first, second := newSite(), newSite()
	expect.Equal(t, "guesses checked", checkedGuesses(first.visitor, plainForm), 5)
	expect.Equal(t, "bob's login on the other site", plainForm(second.visitor(), "bob", bobsPassword).code, http.StatusOK)

	named, sameName := newSite("--scene", "404"), newSite("--scene", "404")
	checkedGuesses(named.visitor, plainForm)
	expect.Equal(t, "bob's login under the same scene", plainForm(sameName.visitor(), "bob", bobsPassword).code, http.StatusTooManyRequests)

	for _, name := range []string{"my site", "scanner"} {
		code, _, stderr := run("learn", "--upstream", first.url, "--proxy-listen", testserver.Address(t), "--scene", name)
		expect.Equal(t, "exit code for "+name, code, 2)
		expect.Contains(t, stderr, "--scene")
	}
}
