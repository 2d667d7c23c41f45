package admin_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/admin"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

func TestAProgramsOwnLoginOpensTheConsole(t *testing.T) {
	guard, err := iplock.New(policy.Default(), iplock.WithNodeName("shop-1"))
	expect.NoError(t, err)
	defer guard.Close()
	service, err := admin.New(guard, admin.WithSingleSignOn("/sign-in", strings.Repeat("secret", 6)))
	expect.NoError(t, err)
	defer service.Close()
	overview := func(cookies ...*http.Cookie) *httptest.ResponseRecorder {
		req := httptest.NewRequest(http.MethodGet, "/v1/overview", nil)
		for _, cookie := range cookies {
			req.AddCookie(cookie)
		}
		answer := httptest.NewRecorder()
		service.Handler().ServeHTTP(answer, req)
		return answer
	}
	expect.Equal(t, "without a session", overview().Code, http.StatusUnauthorized)

	signedIn := httptest.NewRecorder()
	service.SignIn(signedIn, admin.Operator{Name: "ops", Role: admin.RoleViewer}, false)
	cookie, err := http.ParseSetCookie(signedIn.Header().Get("Set-Cookie"))
	expect.NoError(t, err)
	expect.Contains(t, overview(cookie).Body.String(), `"shop-1"`)
}
