package main

import (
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
	site := newSite(guard, users)
	login := func(account, password string) *httptest.ResponseRecorder {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(url.Values{"account": {account}, "password": {password}}.Encode()))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		w := httptest.NewRecorder()
		site.ServeHTTP(w, r)
		return w
	}

	expect.Contains(t, login("ann", "right").Body.String(), "Welcome, ann")
	unknown := strings.ReplaceAll(login("bob", "wrong").Body.String(), "bob", "ann")
	for range 5 {
		expect.Equal(t, "the page for a wrong password", login("ann", "wrong").Body.String(), unknown)
	}
	refused := login("ann", "right")
	expect.Equal(t, "status", refused.Code, http.StatusTooManyRequests)
	expect.Contains(t, refused.Body.String(), "Try again in 30 min")
}
