package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver/apps"
)

func djangoFields(v *visitor, account, password string) string {
	v.get("/admin/logout/")
	return v.hidden(v.get("/admin/login/"), "csrfmiddlewaretoken") + "&" + url.Values{"username": {account}, "password": {password}}.Encode()
}

func djangoForm(v *visitor, account, password string) answer {
	return v.post("/admin/login/?next=/admin/", djangoFields(v, account, password))
}

func TestDjango(t *testing.T) {
	t.Parallel()
	upstream := apps.Django(t)
	app := behindPreset(t, "django", upstream)
	app.sixthGuessIsRefused(map[string]way{
		"the form": djangoForm,
		"a multipart form": func(v *visitor, account, password string) answer {
			return v.do("POST", "/admin/login/", asMultipart(djangoFields(v, account, password)), multipartForm)
		},
		"full-width letters": func(v *visitor, _, password string) answer { return djangoForm(v, "ｂｏｂ", password) },
	})

	djangoForm(app.visitor(), "admin", "a guess")
	eve := app.visitor()
	expect.Equal(t, "eve's login", djangoForm(eve, "eve", apps.Password("eve")).code, http.StatusFound)
	token := eve.hidden(eve.get("/admin/auth/group/add/"), "csrfmiddlewaretoken")
	eve.post("/admin/login/", token+"&username=admin")
	eve.get("/admin/login/?username=admin&password=x")
	both := eve.post("/admin/login/?username=admin", token+"&username=eve&password="+apps.Password("eve"))
	expect.Equal(t, "two accounts", both.code, http.StatusBadRequest)
	expect.Equal(t, "admin's failures", app.failures("admin"), 1)

	v := app.honestVisitor()
	djangoForm(v, "bob", "a typo")
	for i := range 7 {
		expect.Equal(t, "a login", djangoForm(v, "bob", apps.Password("bob")).code, http.StatusFound)
		token := v.hidden(v.get("/admin/auth/group/add/"), "csrfmiddlewaretoken")
		upload := asMultipart(fmt.Sprintf("%s&name=g%d&file.sql=%s", token, i, strings.Repeat("x", 300_000)))
		expect.Equal(t, "an upload", v.do("POST", "/admin/auth/group/add/", upload, multipartForm).code, http.StatusFound)
	}
	for range 7 {
		expired := v.post("/admin/login/", "csrfmiddlewaretoken=old&username=bob&password="+apps.Password("bob"))
		expect.Equal(t, "an expired form", expired.code, http.StatusForbidden)
	}
	v.missFiles("/static")
	v.get("/admin/")
	expect.Equal(t, "failures", app.failures("bob"), 0)

	learnsLogin(t, upstream, djangoForm)
}

func giteaForm(v *visitor, account, password string) answer {
	return v.post("/user/login", v.hidden(v.get("/user/login"), "_csrf")+"&"+url.Values{"user_name": {account}, "password": {password}}.Encode())
}

func TestGitea(t *testing.T) {
	t.Parallel()
	upstream := apps.Gitea(t)
	app := behindPreset(t, "gitea", upstream)
	const asJSON = "Content-Type: application/json"
	v := app.honestVisitor()
	basic := basicAuth("bob", apps.Password("bob"))
	expect.Equal(t, "a new repository", v.do("POST", "/api/v1/user/repos", `{"name":"notes","private":true}`, basic, asJSON).code, http.StatusCreated)

	byBasic := func(path string) way {
		return func(v *visitor, account, password string) answer { return v.get(path, basicAuth(account, password)) }
	}
	byJSON := func(v *visitor, account, password string) answer {
		return v.do("POST", "/user/login", fmt.Sprintf(`{"UserName":%q,"Password":%q}`, account, password), asJSON)
	}
	expect.Equal(t, "Gitea reads a JSON login", byJSON(newVisitor(t, upstream, home), "bob", apps.Password("bob")).code, http.StatusSeeOther)
	app.sixthGuessIsRefused(map[string]way{
		"the form": giteaForm,
		"JSON":     byJSON,
		"the query": func(v *visitor, account, password string) answer {
			return v.post("/user/login?"+url.Values{"user_name": {account}, "password": {password}}.Encode(), "")
		},
		"the API":      byBasic("/api/v1/user"),
		"git":          byBasic("/bob/notes.git/info/refs?service=git-upload-pack"),
		"a raw file":   byBasic("/bob/notes/raw/branch/main/file"),
		"the registry": byBasic("/v2/token"),
		"packages":     byBasic("/api/packages/bob/generic/a/1/a.txt"),
	})

	giteaForm(app.visitor(), "admin", "a guess")
	eve := app.visitor()
	giteaForm(eve, "eve", apps.Password("eve"))
	eve.post("/user/login", "user_name=admin&password=x")
	eve.post("/user/link_account_signin", "user_name=admin&password=x")
	app.visitor().do("POST", "/user/login", "user_name=admin&password=x", form, basicAuth("eve", apps.Password("eve")))
	anonymous := app.visitor()
	csrf := anonymous.hidden(anonymous.get("/user/login"), "_csrf")
	elsewhere := call(t, "POST", app.url+"/no/such/_new/main/user/login", csrf+"&user_name=admin&password=x", form, "Cookie: "+csrf)
	expect.Contains(t, fmt.Sprint(elsewhere.code, elsewhere.header["Set-Cookie"]), "303", "i_like_gitea")
	health := eve.get("/api/healthz", basicAuth("admin", "x"))
	expect.Equal(t, "a page that checks no password", fmt.Sprint(health.code, health.header["Set-Cookie"]), "200 []")
	expect.Equal(t, "admin's failures were cleared", app.failures("admin") == 0, false)

	for i := range 12 {
		expect.Equal(t, "a missing repository", v.get(fmt.Sprint("/api/v1/repos/bob/gone", i), basic).code, http.StatusNotFound)
		expect.Equal(t, "a login", giteaForm(app.honestVisitor(), "bob", apps.Password("bob")).code, http.StatusSeeOther)
	}
	uploads := expect.Together(8, func(i int) bool {
		return v.do("PUT", fmt.Sprintf("/api/packages/bob/generic/p%d/1/a.txt", i), strings.Repeat("x", 500_000), basic).code != http.StatusTooManyRequests
	})
	expect.Equal(t, "parallel uploads", uploads, 8)
	v.missFiles("/bob/notes/media")
	remote := strings.Replace(app.url, "//", "//bob:"+apps.Password("bob")+"@", 1) + "/bob/notes.git"
	git := exec.Command("sh", "-ec", `git init -q; for i in 1 2 3; do head -c 2000000 /dev/urandom > file; git add file; git commit -qm $i; git push -q "$0" HEAD:refs/heads/main; done; git clone -q "$0" again`, remote)
	git.Dir = t.TempDir()
	git.Env = append(os.Environ(), "HOME="+git.Dir, "EMAIL=bob@example.org", "GIT_AUTHOR_NAME=bob", "GIT_COMMITTER_NAME=bob", "no_proxy=127.0.0.1")
	if output, err := git.CombinedOutput(); err != nil {
		t.Errorf("git: %v\n%s", err, output)
	}
	expect.Equal(t, "failures", app.failures("bob"), 0)

	learnsLogin(t, upstream, giteaForm)
}

func phpMyAdminFields(v *visitor, account, password string) string {
	page := v.get("/")
	return v.hidden(page, "token") + "&" + v.hidden(page, "set_session") + "&server=1&" + url.Values{"pma_username": {account}, "pma_password": {password}}.Encode()
}

func phpMyAdminAt(path string) way {
	return func(v *visitor, account, password string) answer {
		return v.post(path, phpMyAdminFields(v, account, password))
	}
}

func TestPHPMyAdmin(t *testing.T) {
	t.Parallel()
	upstream := apps.PHPMyAdmin(t)
	app := behindPreset(t, "phpmyadmin", upstream)
	logIn := phpMyAdminAt("/index.php?route=/")
	expect.Equal(t, "MariaDB takes 'bob' for bob", logIn(newVisitor(t, upstream, home), "'bob'", apps.Password("bob")).code, http.StatusFound)
	app.sixthGuessIsRefused(map[string]way{
		"the form":     logIn,
		"another page": phpMyAdminAt("/?route=/server/sql"),
		"quotes":       func(v *visitor, _, password string) answer { return logIn(v, "'bob'", password) },
		"another spelling of the field": func(v *visitor, account, password string) answer {
			return v.post("/index.php", strings.ReplaceAll(phpMyAdminFields(v, account, password), "pma_", "pma."))
		},
	})
	padder := app.visitor()
	padded := asMultipart("file.sql=" + strings.Repeat("x", 300_000) + "&" + phpMyAdminFields(padder, "bob", apps.Password("bob")))
	expect.Equal(t, "a padded login", padder.do("POST", "/index.php", padded, multipartForm).code, http.StatusRequestEntityTooLarge)

	logIn(app.visitor(), "admin", "a guess")
	eve := app.visitor()
	logIn(eve, "eve", apps.Password("eve"))
	token := eve.hidden(eve.get("/"), "token")
	renewed := eve.post("/index.php?route=/collation-connection", "pma_username=admin&pma_password=x")
	expect.Contains(t, fmt.Sprint(renewed.code, renewed.header["Set-Cookie"]), "302", "pmaAuth-1")
	eve.post("/index.php?pma_username=admin", token)
	eve.post("/index.php?pma_username=admin&pma_password=x", token)
	expect.Equal(t, "admin's failures were cleared", app.failures("admin") == 0, false)

	v := app.honestVisitor()
	logIn(v, "bob", "a typo")
	expect.Equal(t, "a login", logIn(v, "bob", apps.Password("bob")).code, http.StatusFound)
	token = v.hidden(v.get("/"), "token")
	for range 12 {
		expect.Contains(t, v.post("/index.php?route=/import", token+"&db=site&sql_query=SELECT+6*7").body, ">42<")
		app.honestVisitor().post("/index.php?route=/import", token+"&sql_query=SELECT+1") // its login has expired
	}
	dump := "CREATE TABLE notes (a TEXT);\n" + strings.Repeat("-- name=\"pma_password\" is only text here\n", 10_000)
	upload := asMultipart(token + "&db=site&import_type=database&format=sql&import_file.sql=" + url.QueryEscape(dump))
	expect.Contains(t, v.do("POST", "/index.php?route=/import", upload, multipartForm).body, "successfully finished")
	v.missFiles("/themes")
	v.get("/")
	expect.Equal(t, "failures", app.failures("bob"), 0)

	learnsLogin(t, upstream, logIn)
}

func TestLearningALoginThatAnswers200EitherWay(t *testing.T) {
	t.Parallel()
	var answers atomic.Pointer[[2]string]
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		text := answers.Load()[0]
		if strings.Contains(string(body), apps.Password("bob")) {
			text = answers.Load()[1]
		}
		if _, err := r.Cookie("session"); err != nil || text == answers.Load()[1] { // as PHP's sessions do
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "new"})
		}
		fmt.Fprint(w, strings.ReplaceAll(text, "SENT", string(body)))
	}))
	defer app.Close()
	logIn := func(v *visitor, account, password string) answer {
		if v.ip == home { // the operator's browser has been here before
			v.get("/")
		}
		return v.do("POST", "/api/session", fmt.Sprintf(`{"locale":"en","user":{"email":%q,"password":%q}}`, account, password), "Content-Type: application/json")
	}
	for _, pair := range [][2]string{
		{`{"echo":SENT,"ok":false}`, `{"echo":SENT,"ok":true}`},
		{`{"data":{"login":null},"errors":[{"message":"no"}]}`, `{"data":{"login":{"id":7,"token":"abc"}}}`},
	} {
		answers.Store(&pair)
		learnsLogin(t, app.URL, logIn)
	}
	code, output := learnFrom(t, app.URL, logIn, "wrong again")
	expect.Equal(t, "exit code", code, 1)
	expect.Contains(t, output, "cannot be told apart")
}
