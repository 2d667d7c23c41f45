package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

func TestTheClientExamples(t *testing.T) {
	for program, file := range map[string]string{"python3": "login.py", "node": "login.mjs", "java": "Login.java"} {
		t.Run(program, func(t *testing.T) {
			d := serve(t, "IPLOCK_API_TOKEN=s3cret", "--policy", writeFile(t, "policy.yaml",
				"scenes: {login: {count: failures, rules: [{name: r, by: [account], limit: 1, window: 1h, ban: [1h]}]}}"))
			var settles atomic.Int64
			daemon := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: d.address})
			flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "settle") && settles.Add(1) == 1 {
					panic(http.ErrAbortHandler)
				}
				daemon.ServeHTTP(w, r)
			}))
			logIn := func(password string) string {
				cmd := exec.Command(testserver.Program(t, program), "../../examples/clients/"+file, `a"nn`, password, home)
				cmd.Env = append(os.Environ(), "IPLOCK_URL="+flaky.URL, "IPLOCK_API_TOKEN=s3cret")
				out, _ := cmd.CombinedOutput()
				return string(out)
			}
			expect.Equal(t, "a wrong password", logIn("guess"), "wrong\n")
			expect.Contains(t, logIn("correct horse"), "refused for 3")
			flaky.Close()
			expect.Equal(t, "without the daemon", logIn("correct horse"), "welcome\n")
		})
	}
}
