package routers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

func TestRouters(t *testing.T) {
	for name, build := range map[string]func(*iplock.Guard) http.Handler{"chi": Chi, "gin": Gin, "echo": Echo} {
		t.Run(name, func(t *testing.T) {
			guard, err := iplock.New(policy.Default())
			expect.NoError(t, err)
			defer guard.Close()
			handler := build(guard)
			status := func(method, path string) int {
				w := httptest.NewRecorder()
				handler.ServeHTTP(w, httptest.NewRequest(method, path, nil))
				return w.Code
			}
			expect.Equal(t, "orders taken", expect.Together(50, func(int) bool { return status("POST", "/api/orders") == http.StatusCreated }), 30)
			for i := range 30 + 1 { // the one page that it was served makes up for one miss
				expect.Equal(t, "a probe", status("GET", fmt.Sprint("/probe", i)), http.StatusNotFound)
			}
			expect.Equal(t, "a scanner", status("GET", "/"), http.StatusTooManyRequests)
		})
	}
}
