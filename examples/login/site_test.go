package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

func TestGuessingIsStopped(t *testing.T) {
	guard, err := iplock.New(policy.Default())
	expect.NoError(t, err)
	defer guard.Close()
	users, err := newUsers(map[string]string{"ann": "right"})
	expect.NoError(t, err)
	var mailed string
	site := newSite(guard, users, func(_, path string) { mailed = path })
	send := func(r *http.Request, from string) *httptest.ResponseRecorder {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.RemoteAddr = from + ":1"
		w := httptest.NewRecorder()
		site.ServeHTTP(w, r)
		return w
	}
	from := "203.0.113.7"
	login := func(account, password string) *httptest.ResponseRecorder {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(url.Values{"account": {account}, "password": {password}}.Encode()))
		return send(r, from)
	}

	expect.Contains(t, login("ann", "right").Body.String(), "Welcome, ann")
	unknown := strings.ReplaceAll(login("bob", "wrong").Body.String(), "bob", "ann")
	for i := range 5 {
		expect.Equal(t, "the page for a wrong password", login("ann", fmt.Sprint("wrong", i)).Body.String(), unknown)
	}
	refused := login("ann", "right")
	expect.Equal(t, "status", refused.Code, http.StatusTooManyRequests)
	expect.Contains(t, refused.Body.String(), "Try again in 30 min")

	from = "198.51.100.9"
	send(httptest.NewRequest(http.MethodPost, "/link", strings.NewReader("account=ann")), from)
	_, secret, _ := strings.Cut(mailed, "?")
	expect.Equal(t, "the link", send(httptest.NewRequest(http.MethodPost, "/link/confirm", strings.NewReader(secret)), from).Code, http.StatusOK)
	expect.Contains(t, login("ann", "right").Body.String(), "Welcome, ann")
	from = "192.0.2.5"
	expect.Equal(t, "a stranger", login("ann", "right").Code, http.StatusTooManyRequests)
}
