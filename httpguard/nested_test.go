package httpguard_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/iplock/iplock/httpguard"
	"github.com/iplock/iplock/internal/expect"
)

type userKey struct{}

// behindAuthentication puts a second middleware, which knows the user, between the site's and the application.
func behindAuthentication(t *testing.T, text string, app http.HandlerFunc) *site {
	var inner http.Handler
	s := newSite(t, text, func(w http.ResponseWriter, r *http.Request) {
		inner.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, r.Header.Get("Session"))))
	})
	inner = httpguard.New(s.guard, httpguard.WithAttribute("user", func(r *http.Request) string {
		user, _ := r.Context().Value(userKey{}).(string)
		return user
	})).Wrap(app)
	return s
}

func TestAnInnerWrapAppliesTheRulesThatTheOuterOneSkipped(t *testing.T) {
	s := behindAuthentication(t, `scenes: {api: {count: requests, match: {}, rules: [
		{name: ip, by: [ip], limit: 4, window: 1h}, {name: user, by: [user], limit: 2, window: 1h}]}}`, welcome)
	s.answers(200, "GET /", "Session: ann")
	s.answers(200, "GET /", "Session: ann")
	s.answers(429, "GET /", "Session: ann")
	s.answers(200, "GET /", "Session: bob") // so the address was counted once for each
	s.answers(429, "GET /", "Session: eve")
}

func TestAnInnerWrapsAttributeCountsResponsesAndLoginsToo(t *testing.T) {
	const rules = "rules: [{name: ip, by: [ip], limit: 3, window: 1h, ban: [1h]}, {name: user, by: [user], limit: 2, window: 1h, ban: [1h]}]"
	for _, scene := range []string{
		"count: responses, match: {status: [404]}",
		"count: failures, match: {paths: [/code]}, login: {account_field: name, success: {status: [200]}}",
	} {
		s := behindAuthentication(t, "scenes: {s: {"+scene+", "+rules+"}}", http.NotFound)
		s.answers(404, "POST /code", "Session: ann")
		s.answers(404, "POST /code", "Session: ann")
		s.answers(429, "POST /code", "Session: ann")
		s.answers(404, "POST /code", "Session: bob")
		s.answers(429, "POST /code", "Session: eve")
	}
}

func TestAFragmentIsRefusedAtACostThatDoesNotGrowWithThePolicy(t *testing.T) {
	var denied []string
	for i := range 2000 {
		denied = append(denied, fmt.Sprintf("198.18.%d.%d", i/256, i%256))
	}
	s := newSite(t, "lists: {deny: ["+strings.Join(denied, ",")+"]}\nscenes: {api: {count: requests, rules: [{name: ip, by: [ip], limit: 1, window: 1s}]}}", welcome)
	allocations := testing.AllocsPerRun(10, func() { s.answers(400, "GET /a#b") })
	expect.Equal(t, fmt.Sprint(allocations, " allocations are few"), allocations < 200, true)
}
