package payload_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/expect"
)

func payloadOf(contentType, body string) (*payload.Payload, *http.Request) {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	r.Header.Set("Content-Type", contentType)
	return payload.Of(r), r
}

const multipart = "multipart/form-data; boundary=b"

func part(disposition, content string) string {
	return "--b\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + content + "\r\n"
}

func TestAMultipartBodyThatParsersReadDifferentlyIsMalformed(t *testing.T) {
	hidden := "\n--b\nContent-Disposition: form-data; name=\"pwd\"\n\nguess"
	for name, c := range map[string][2]string{
		"a delimiter after a bare line feed": {multipart, part(`name="x"`, hidden) + "--b--"},
		"a part after the end":               {multipart, part(`name="x"`, "") + "--b--" + hidden},
		"two names":                          {multipart, part(`name="pwd"; name*=utf-8''x`, "guess") + "--b--"},
		"a name in single quotes":            {multipart, part(`name='pwd'`, "guess") + "--b--"},
		"two boundaries":                     {"multipart/form-data; xboundary=a; boundary=b", part(`name="x"`, "") + "--b--"},
		"no end":                             {multipart, part(`name="x"`, "")},
	} {
		p, _ := payloadOf(c[0], c[1])
		_, err := p.Values("pwd")
		expect.Equal(t, name, err, payload.ErrMalformed)
	}
}

func TestWhatClientsReallySendIsRead(t *testing.T) {
	for _, disposition := range []string{`name="f"; filename="a;b ä.txt"`, `name=f; filename=a.txt; filename*=utf-8''a.txt`, `name="f"; filename=""`, `name="f[]"; filename="a\"b"`} {
		p, _ := payloadOf(`multipart/form-data; charset=utf-8; boundary="b"`, part(disposition, "data")+part(`name="pwd"`, "x")+"--b--\r\n")
		values, err := p.Values("pwd")
		expect.NoError(t, err)
		expect.Equal(t, disposition, values[0], payload.Value{Text: "x", Place: payload.InForm, Exact: true})
	}
}

// FuzzPayload holds that no body causes a panic, and that the application gets each one whole or not at all.
func FuzzPayload(f *testing.F) {
	types := []string{"application/x-www-form-urlencoded", "application/json", multipart, "text/plain"}
	f.Add(uint8(0), "a[b]=1;pwd=%zz&variables={}")
	f.Add(uint8(1), `[{"query":"mutation($a:S=\"x\"){l:l(pwd:$a)}","variables":"{\"a\":1}"}]`)
	f.Add(uint8(2), part(`name="operations"`, `{"variables":{"pwd":1}}`)+"--b--")
	f.Add(uint8(3), "<methodCall><methodName>system.multicall</methodName><params><param><value><array><data><value><struct/></value></data></array></value></param></params></methodCall>")
	f.Fuzz(func(t *testing.T, kind uint8, body string) {
		p, r := payloadOf(types[int(kind)%len(types)], body)
		_, _ = p.Values("pwd")
		_, _ = p.Values("variables.pwd")
		_, _ = p.All()
		_, _ = p.XMLRPCCalls(t.Context())
		_ = p.Forbid(t.Context(), "pwd")
		passed, err := io.ReadAll(r.Body)
		expect.Equal(t, "whole", string(passed) == body, err == nil || body == "")
	})
}
