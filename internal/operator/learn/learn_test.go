package learn

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

func TestARecordedRequestHasNoPassword(t *testing.T) {
	const part = "--b\r\nContent-Disposition: form-data; name=\"%s\"\r\n\r\n%s\r\n"
	for contentType, body := range map[string]string{
		"application/x-www-form-urlencoded": "user=bob&password=top+s%65cret&again=top%20secret",
		"application/json":                  `{"user":"bob","auth":{"password":"top s\u0065cret"},"history":["top secret"]}`,
		"multipart/form-data; boundary=b":   fmt.Sprintf(part+part+"--b--\r\n", "user", "bob", "password", "top secret"),
	} {
		req := httptest.NewRequest(http.MethodPost, "/login?copy=top+secret", strings.NewReader(body))
		req.Header.Set("Content-Type", contentType)
		found := NewRecorder(new(httputil.ReverseProxy)).readRequest(req)
		kept := fmt.Sprintf("%+v %s", found, found.request.body)
		expect.Contains(t, kept, "bob")
		expect.Equal(t, "a password in "+kept, strings.Contains(kept, "cret"), false)
	}
}

func TestASceneIsNamedAfterItsApplication(t *testing.T) {
	sceneFor := func(upstream string) string {
		parsed, err := url.Parse(upstream)
		expect.NoError(t, err)
		scene := SceneFor(parsed)
		expect.NoError(t, CheckScene(scene))
		return scene
	}
	expect.Equal(t, "a host", sceneFor("https://Mail.example.org/"), "login-mail-example-org")
	expect.Equal(t, "a port and a folder", sceneFor("http://10.0.0.7:8080/wiki"), "login-10-0-0-7-8080-wiki")

	machine, err := os.Hostname()
	expect.NoError(t, err)
	expect.Equal(t, "loopback", sceneFor("http://127.0.0.1:3000"), sceneFor("http://"+machine+":3000"))

	long := "http://" + strings.Repeat("long.", 20) + "example"
	expect.Equal(t, "two ports of a long host have one name", sceneFor(long+":1") == sceneFor(long+":2"), false)
}
