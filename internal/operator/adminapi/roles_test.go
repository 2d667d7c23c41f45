package adminapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/policy"
)

// leastRoles has every route. A new one fails the test until someone has decided who may call it.
var leastRoles = map[string][]string{
	"anyone": {"POST session", "POST session/end", "GET session/ways"},
	"viewer": {
		"GET session", "GET overview", "GET status", "GET search", "GET scenes", "GET attacks", "GET attacks.csv", "GET attacks/logins", "GET shadow", "GET review", "GET bans",
		"GET blocks", "GET blocks.txt", "GET suspects", "GET entries", "GET entries/export", "GET audit", "GET policy", "GET policy/version", "GET policy/history",
		"GET why", "GET timeline",
	},
	"support": {"POST unban", "POST unban/preview", "POST forget", "POST invite", "POST attacks/revoke", "POST suspects/deal", "POST let-in", "POST revoke"},
	"admin": {
		"POST entries", "POST entries/preview", "POST entries/remove", "POST entries/import", "POST erase", "POST policy", "POST policy/preview", "POST policy/merge",
		"POST policy/rollback", "POST keys/rotate", "POST backup", "POST restore", "POST review/extend", "POST policy/impact",
	},
}

const longToken = "long-enough-not-to-be-guessed"

// startConsole's operators have their names for tokens.
func startConsole(t *testing.T) func(token, route, body string) *httptest.ResponseRecorder {
	guard, err := iplock.New(policy.Default())
	expect.NoError(t, err)
	t.Cleanup(func() { _ = guard.Close() })
	service, err := adminapi.New(guard, adminapi.WithOperators(
		adminapi.Operator{Name: "viewer", Token: "viewer", Role: adminapi.RoleViewer}, adminapi.Operator{Name: "support", Token: "support", Role: adminapi.RoleSupport},
		adminapi.Operator{Name: "admin", Token: "admin", Role: adminapi.RoleAdmin}, adminapi.Operator{Name: "held", Token: "held", Role: adminapi.RoleAdmin, Scenes: []string{"login"}},
		adminapi.Operator{Name: "long", Token: longToken, Role: adminapi.RoleViewer},
	))
	expect.NoError(t, err)
	t.Cleanup(func() { _ = service.Close() })
	handler := service.Handler()
	return func(token, route, body string) *httptest.ResponseRecorder {
		method, path, _ := strings.Cut(route, " ")
		w, r := httptest.NewRecorder(), httptest.NewRequest(method, "/"+strings.TrimPrefix("v1/"+path, "v1//"), strings.NewReader(body))
		r.Header.Set("Authorization", "Bearer "+token)
		handler.ServeHTTP(w, r)
		return w
	}
}

func TestTheRoleOfEveryRoute(t *testing.T) {
	send := startConsole(t)
	mayCall := map[string]string{"anyone": "- viewer held support admin", "viewer": "viewer held support admin", "support": "support admin", "admin": "admin"}
	pinned := map[string]bool{}
	for role, routes := range leastRoles {
		for _, route := range routes {
			pinned[route] = true
			body := "{}"
			if route == "POST session" {
				body = `{"token": "viewer"}`
			}
			var admitted []string
			for _, who := range strings.Fields(mayCall["anyone"]) {
				if code := send(strings.TrimPrefix(who, "-"), route, body).Code; code != http.StatusUnauthorized && code != http.StatusForbidden {
					admitted = append(admitted, who)
				}
			}
			expect.Equal(t, route, strings.Join(admitted, " "), mayCall[role])
		}
	}
	var described struct{ Paths map[string]map[string]any }
	expect.NoError(t, json.Unmarshal(send("", "GET /openapi.json", "").Body.Bytes(), &described))
	for path, methods := range described.Paths {
		for method := range methods {
			route := strings.ToUpper(method) + " " + strings.TrimPrefix(path, "/v1/")
			expect.Equal(t, route+" is in the table", pinned[route], true)
			delete(pinned, route)
		}
	}
	expect.Equal(t, "routes of the table that do not exist", fmt.Sprint(pinned), "map[]")
}

func TestAnOperatorWhoIsHeldToAScene(t *testing.T) {
	send := startConsole(t)
	send("admin", "POST entries", `{"effect": "ban", "subject": "account:root"}`)
	for _, c := range []struct {
		route, fields string
		want          int
	}{
		{"POST entries", `"effect": "ban", "scene": "login"`, http.StatusOK}, {"POST unban", `"scene": "login"`, http.StatusOK},
		{"POST entries", `"effect": "ban", "scene": "mail"`, http.StatusForbidden}, {"POST unban", `"scene": "mail"`, http.StatusForbidden},
		{"POST entries", `"effect": "ban"`, http.StatusForbidden}, {"POST unban", `"operators_ban": true`, http.StatusForbidden},
		{"POST entries/remove", `"effect": "deny", "scene": "login"`, http.StatusForbidden},
	} {
		expect.Equal(t, c.route+" with "+c.fields, send("held", c.route, `{"subject": "account:root", `+c.fields+`}`).Code, c.want)
	}
	expect.Contains(t, send("admin", "GET status?subject=account:root", "").Body.String(), "was banned everywhere by admin")
}

func TestAColleaguesWrongTokensLockNobodyOut(t *testing.T) {
	send := startConsole(t)
	for range 50 {
		expect.Equal(t, "a stale token", send("stale", "GET session", "").Code, http.StatusUnauthorized)
	}
	expect.Equal(t, "a valid one from the same address", send("viewer", "GET session", "").Code, http.StatusOK)
	for i := range 20 {
		send(fmt.Sprint("guess", i), "GET session", "")
	}
	expect.Equal(t, "one that could be guessed, after guesses", send("viewer", "GET session", "").Code, http.StatusTooManyRequests)
	expect.Equal(t, "one that could not", send(longToken, "GET session", "").Code, http.StatusOK)
}
