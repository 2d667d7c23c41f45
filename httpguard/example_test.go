package httpguard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/httpguard"
	"github.com/iplock/iplock/policy"
)

func Example() {
	guard, _ := iplock.New(policy.Default())
	defer guard.Close()
	handler := httpguard.New(guard).Wrap(http.NotFoundHandler())

	// The built-in policy bans whoever asks for /.env.
	for _, path := range []string{"/", "/.env", "/"} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Println(path, w.Code)
	}
	// Output:
	// / 404
	// /.env 429
	// / 429
}
