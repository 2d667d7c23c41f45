package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver/apps"
)

func wordPressFields(account, password string) string {
	return url.Values{"log": {account}, "pwd": {password}}.Encode()
}

func wordPressForm(v *visitor, account, password string) answer {
	return v.post("/wp-login.php", wordPressFields(account, password))
}

func xmlValues(tag string, values ...string) (text string) {
	for _, value := range values {
		if !strings.HasPrefix(value, "<") {
			value = "<string>" + value + "</string>"
		}
		text += strings.ReplaceAll("<TAG><value>"+value+"</value></TAG>", "TAG", tag)
	}
	return strings.NewReplacer("<>", "", "</>", "").Replace(text)
}

func xmlArray(values ...string) string {
	return "<array><data>" + xmlValues("", values...) + "</data></array>"
}

func xmlStruct(name1, value1, name2, value2 string) string {
	return "<struct><member><name>" + name1 + "</name>" + xmlValues("", value1) + "</member><member><name>" + name2 + "</name>" + xmlValues("", value2) + "</member></struct>"
}

func xmlCall(v *visitor, method string, params ...string) answer {
	body := `<?xml version="1.0"?><methodCall><methodName>` + method + "</methodName><params>" + xmlValues("param", params...) + "</params></methodCall>"
	return v.do("POST", "/xmlrpc.php", body, "Content-Type: text/xml")
}

func inMulticall(account, password string) string {
	return xmlStruct("methodName", "wp.getUsersBlogs", "params", xmlArray(account, password))
}

const wordPressMe = "/?rest_route=/wp/v2/users/me"

func TestWordPress(t *testing.T) {
	t.Parallel()
	upstream, applicationPasswords := apps.WordPress(t)
	right := apps.Password

	t.Run("every way in shares one budget", func(t *testing.T) {
		app := behindPreset(t, "wordpress", upstream)
		app.sixthGuessIsRefused(map[string]way{
			"the form": wordPressForm,
			"a multipart form": func(v *visitor, account, password string) answer {
				return v.do("POST", "/wp-login.php", asMultipart(wordPressFields(account, password)), multipartForm)
			},
			"a form that shows no error": func(v *visitor, account, password string) answer {
				return v.post("/wp-login.php/x?reauth=1&interim-login=1", wordPressFields(account, password))
			},
			"an accent": func(v *visitor, _, password string) answer { return wordPressForm(v, " BÓb", password) },
			"REST": func(v *visitor, account, password string) answer {
				return v.get(wordPressMe, basicAuth(account, password))
			},
			"REST in an envelope": func(v *visitor, account, password string) answer {
				return v.get(wordPressMe+"&_envelope", basicAuth(account, password), "Accept-Encoding: br, gzip")
			},
			"XML-RPC": func(v *visitor, account, password string) answer {
				return xmlCall(v, "wp.getUsersBlogs", account, password)
			},
			"XML-RPC for Blogger": func(v *visitor, account, password string) answer {
				return xmlCall(v, "blogger.getPost", "key", "1", account, password)
			},
			"XML-RPC in an array": func(v *visitor, account, password string) answer {
				return xmlCall(v, "wp.getProfile", xmlArray("1", account, password))
			},
			"a multicall": func(v *visitor, account, password string) answer {
				return xmlCall(v, "system.multicall", xmlArray(inMulticall(account, password)))
			},
		})
	})

	t.Run("a guess that would go uncounted is refused", func(t *testing.T) {
		v := behindPreset(t, "wordpress", upstream).visitor()
		direct := newVisitor(t, upstream, home)
		for _, alias := range []string{"b<i>ob", "b%41ob", "b&x;ob", "b\x00ob", "b£ob"} {
			expect.Equal(t, "WordPress takes "+alias+" for bob", wordPressForm(direct, alias, right("bob")).code, http.StatusFound)
			expect.Equal(t, alias, wordPressForm(v, alias, right("bob")).code, http.StatusBadRequest)
		}
		for name, got := range map[string]answer{
			"two accounts in a multicall": xmlCall(v, "system.multicall", xmlArray(inMulticall("eve", right("eve")), inMulticall("bob", "guess"))),
			"a nil that shifts the rest":  xmlCall(v, "wp.getProfile", "<nil/>", "eve", "bob", "guess"),
			"a second method":             xmlCall(v, "demo.sayHello</methodName><methodName>wp.getUsersBlogs", "bob", "guess"),
		} {
			expect.Equal(t, name, got.code, http.StatusBadRequest)
		}
		padded := v.post("/wp-login.php", "x="+strings.Repeat("x", 300_000)+"&"+wordPressFields("bob", right("bob")))
		expect.Equal(t, "a padded form", padded.code, http.StatusRequestEntityTooLarge)
	})

	t.Run("one user cannot clear another's failures", func(t *testing.T) {
		app := behindPreset(t, "wordpress", upstream)
		wordPressForm(app.visitor(), "admin", "a guess")
		eve := app.visitor()
		wordPressForm(eve, "eve", right("eve"))
		for name, got := range map[string]answer{
			"in the query":      eve.post("/wp-login.php?log=admin&pwd=x", ""),
			"no password":       eve.post("/wp-login.php?log=admin", "x=1"),
			"in upper case":     eve.post("/wp-login.php", "LOG=admin&PWD=x"),
			"overwritten":       eve.post("/wp-login.php", "log=admin&pwd=x&log=&pwd="),
			"as field 1,001":    eve.post("/wp-login.php", strings.Repeat("x[]=1&", 1001)+"log=admin&pwd=x"),
			"as JSON":           eve.do("POST", "/wp-login.php", `{"log":"admin","pwd":"x"}`, "Content-Type: application/json"),
			"as plain text":     eve.do("POST", "/wp-login.php", "log=admin&pwd=x", "Content-Type: text/plain"),
			"as uploaded files": eve.do("POST", "/wp-login.php", asMultipart("log.sql=admin&pwd.sql=x"), multipartForm),
		} {
			cookies := fmt.Sprint(got.header["Set-Cookie"])
			expect.Contains(t, name+cookies, "wordpress_logged_in_")
			expect.Equal(t, name+": a device token", strings.Contains(cookies, "iplock_device"), false)
		}
		eve.get("/", basicAuth("admin", "x"))
		expect.Equal(t, "admin's failures", app.failures("admin"), 1)
	})

	t.Run("a day's honest use", func(t *testing.T) {
		app := behindPreset(t, "wordpress", upstream)
		v, program := app.honestVisitor(), app.honestVisitor()
		wordPressForm(v, "bob", "a typo")
		basic := basicAuth("bob", applicationPasswords["bob"])
		for range 12 {
			expect.Equal(t, "a login", wordPressForm(v, "bob", right("bob")).code, http.StatusFound)
			expect.Contains(t, v.post("/wp-login.php", "interim-login=1&"+wordPressFields("bob", right("bob"))).body, "logged in successfully")
			expect.Contains(t, v.post("/wp-login.php", "second_factor=1&"+wordPressFields("bob", right("bob"))).body, "authcode")
			v.post("/wp-login.php?action=validate_2fa", "authcode=123456")
			v.post("/wp-login.php?action=postpass", "post_password=secret")
			expect.Contains(t, xmlCall(v, "wp.getUsersBlogs", "bob", right("bob")).body, "blogName")
			expect.Contains(t, xmlCall(v, "wp.getPost", "1", "bob", right("bob"), "999").body, "faultCode")
			expect.Contains(t, xmlCall(v, "wp.getTerms", "1", "bob", right("bob"), "none").body, "<int>403</int>")
			expect.Equal(t, "failures", app.failures("bob"), 0)
			expect.Equal(t, "a missing post", program.get("/?rest_route=/wp/v2/posts/999", basic).code, http.StatusNotFound)
		}
		expect.Contains(t, program.get(wordPressMe+"&_envelope", basic).body, `"bob"`)
		text := strings.Repeat("a line of text\n", 50_000)
		file := xmlStruct("name", "notes.txt", "bits", "<base64>"+base64.StdEncoding.EncodeToString([]byte(text))+"</base64>")
		expect.Contains(t, xmlCall(v, "wp.uploadFile", "1", "bob", right("bob"), file).body, "notes.txt")
		uploads := expect.Together(8, func(int) bool {
			return program.do("POST", "/?rest_route=/wp/v2/media", text, basic, "Content-Type: text/plain", "Content-Disposition: attachment; filename=a.txt").code == http.StatusCreated
		})
		expect.Equal(t, "parallel uploads", uploads, 8)
		v.missFiles("/wp-content/uploads")
		v.get("/")
		expect.Equal(t, "failures", app.failures("bob"), 0)
	})

	t.Run("learn", func(t *testing.T) { learnsLogin(t, upstream, wordPressForm) })
}

func TestTheWordPressFileEqualsItsPreset(t *testing.T) {
	t.Parallel()
	_, preset, _ := run("policy", "preset", "wordpress")
	file, _ := os.ReadFile("../../deploy/wordpress.yaml")
	expect.Equal(t, "deploy/wordpress.yaml is what iplock policy preset wordpress prints", string(file) == preset, true)
}
