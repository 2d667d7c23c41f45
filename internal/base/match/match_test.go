package match

import (
	"strings"
	"testing"

	"github.com/iplock/iplock/policy"
)

func TestPathSpellings(t *testing.T) {
	for _, tc := range []struct {
		match        policy.Match
		fits, misses []string
	}{
		{
			policy.Match{Paths: []string{"/Login/"}},
			[]string{
				"/login", "/login/", "/LOGIN", "/login?x=1", "//login", "/login;a=1", "/x/../login", "/%6cogin", "/a//%2e%2e/%6Cogin",
				`/x\..\login`, "/x/..;/login", "/login%20", "/login%00", "/login#x", "login", "http://example.org/login", "/%zz/../%6cogin",
				"http:/login", "x:login",
			},
			[]string{"/login-help", "/login/x", "/x/login", "/?/login", "/x?u=http://a/login", "/x:/login", "http://login", ""},
		},
		{
			policy.Match{Paths: []string{"/api/**"}, Except: []string{"/api/health", "/api/public/**"}},
			[]string{
				"/api", "/api/a/b", "/api/health/../orders", "/api/orders/../health", "/API/health", "/api/health/", "/api/health;x",
				"/api/public/../orders", "/api/public/%2e%2e/orders", "/api/users/..%2f..%2fhome",
			},
			[]string{"/api/health", "/api/health?full=1", "/api/public/a.css", "/apiary"},
		},
		{
			policy.Match{Paths: []string{"/users/*/pin", "/**/*.php"}},
			[]string{"/users/7/pin", "/a.php", "/a/b/c.PHP"},
			[]string{"/users/7/8/pin", "/a.phps"},
		},
	} {
		m := Compile(&tc.match)
		for want, paths := range map[bool][]string{true: tc.fits, false: tc.misses} {
			for _, path := range paths {
				if target := NewTarget("GET", "", path); m.Fits(&target) != want {
					t.Errorf("%v on %q: want %v", tc.match.Paths, path, want)
				}
			}
		}
	}
}

func TestMethodsHostsAndStatus(t *testing.T) {
	m := Compile(&policy.Match{Methods: []string{"post"}, Hosts: []string{"Example.org", "*.example.net"}, Status: []int{404}})
	for _, tc := range []struct {
		method, host string
		status       int
		want         bool
	}{
		{"POST", "EXAMPLE.org.:8443", 404, true},
		{"POST", "a.b.example.net", 0, true},
		{"POST", "badexample.net", 404, false},
		{"POST", "example.org", 200, false},
		{"", "example.org", 404, false},
	} {
		target := NewTarget(tc.method, tc.host, "/")
		if target.Status = tc.status; m.Fits(&target) != tc.want {
			t.Errorf("%+v", tc)
		}
	}
	if !m.FitsAsFarAsKnown(&Target{}) {
		t.Error("a call by name alone does not fit")
	}
}

func FuzzParsePath(f *testing.F) {
	f.Add("/a//%6cogin;x/../b?c")
	f.Fuzz(func(t *testing.T, target string) {
		clean := ParsePath(target).Clean
		if target != "" && (!strings.HasPrefix(clean, "/") || strings.Contains(clean+"/", "/../") || strings.Contains(clean, "//")) {
			t.Errorf("%q became %q", target, clean)
		}
	})
}
