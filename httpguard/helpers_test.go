package httpguard_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/httpguard"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

const home = "203.0.113.7"

// site is an application behind the middleware.
type site struct {
	http.Handler
	t     *testing.T
	guard *iplock.Guard
	front *httpguard.Middleware
}

// newSite takes the built-in policy for an empty text.
func newSite(t *testing.T, text string, app http.HandlerFunc, options ...httpguard.Option) *site {
	t.Helper()
	p, err := policy.Default(), error(nil)
	if text != "" {
		p, err = policyfile.Parse([]byte(text))
		expect.NoError(t, err)
	}
	guard, err := iplock.New(p)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = guard.Close() })
	front := httpguard.New(guard, options...)
	return &site{Handler: front.Wrap(app), t: t, guard: guard, front: front}
}

func welcome(http.ResponseWriter, *http.Request) {}

// request builds "METHOD target" with headers as "Name: value". The made-up header From is the peer.
func request(line, body string, headers ...string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	r.RemoteAddr = cmp.Or(r.Header.Get("From"), home) + ":4000"
	return r
}

func (s *site) do(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

// answers sends a request without a body and checks the status.
func (s *site) answers(status int, line string, headers ...string) *httptest.ResponseRecorder {
	s.t.Helper()
	w := s.do(request(line, "", headers...))
	expect.Equal(s.t, line+" "+strings.Join(headers, ", "), w.Code, status)
	return w
}

func headerText(w *httptest.ResponseRecorder) string {
	var text strings.Builder
	_ = w.Header().Write(&text)
	return text.String()
}
