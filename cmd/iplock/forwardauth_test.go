package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

const frontPolicy = `
lists: {allow: [192.0.2.10]}
networks: {office: [192.0.2.10]}
attributes: {api_key: {header: X-API-Key}}
scenes:
  api:
    count: requests
    match: {paths: ["/api/**"], methods: [POST], hosts: [127.0.0.1]}
    rules: [{name: r, by: [ip], limit: 3, window: 1h}]
  keys: {count: requests, match: {paths: [/keyed]}, rules: [{name: r, by: [api_key], limit: 1, window: 1h}]}
  staff: {count: requests, match: {paths: [/staff]}, allow_only: [office]}
`

// deployed copies a folder of deploy/ with its ports and further texts replaced.
func deployed(t *testing.T, name string, replacements ...string) string {
	t.Helper()
	dir := t.TempDir()
	files, _ := filepath.Glob("../../deploy/" + name + "/*")
	for _, file := range files {
		text, err := os.ReadFile(file)
		expect.NoError(t, err)
		writeFile(t, filepath.Join(dir, filepath.Base(file)), strings.NewReplacer(replacements...).Replace(string(text)))
	}
	return dir
}

// front starts a real proxy on the shipped files, between a client, a daemon and an application.
func front(t *testing.T, name, policy string, replacements ...string) (url, dir string, d daemon) {
	t.Helper()
	program := testserver.Program(t, name)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		expect.Equal(t, "the token reached the application", r.Header.Get("X-Iplock-Token") == "s3cret", false)
		fmt.Fprint(w, "application")
	}))
	t.Cleanup(app.Close)
	d, address := serve(t, "--policy", writeFile(t, "policy.yaml", policy), "IPLOCK_API_TOKEN=s3cret"), testserver.Address(t)
	dir = deployed(t, name, append(replacements, "127.0.0.1:8470", d.address, "127.0.0.1:3000", app.Listener.Addr().String(),
		"127.0.0.1:8081", testserver.Address(t), ":8080", ":"+testserver.Port(address),
		"port_value: 8080", portValue(address), "port_value: 8470", portValue(d.address), "port_value: 3000", portValue(app.Listener.Addr().String()),
		`X-Iplock-Token    ""`, "X-Iplock-Token s3cret", "value: none", "value: s3cret")...)
	cmd := exec.Command(program, map[string][]string{
		"nginx":   {"-p", dir, "-e", "stderr", "-c", filepath.Join(dir, "nginx.conf"), "-g", "master_process off;"},
		"caddy":   {"run", "--config", "Caddyfile"},
		"traefik": {"--configFile", "traefik.yaml"},
		"haproxy": {"-f", "haproxy.cfg"},
		"envoy":   envoyArgs("envoy.yaml"),
	}[name]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "IPLOCK_API_TOKEN=s3cret", "XDG_DATA_HOME="+dir, "XDG_CONFIG_HOME="+dir)
	testserver.Start(t, address, cmd)
	url = "http://" + address
	expect.Eventually(t, "the proxy routes", func() bool { return call(t, "GET", url, "").body == "application" })
	return url, dir, d
}

func TestRealProxies(t *testing.T) {
	t.Parallel()
	forged := []string{
		"X-Forwarded-For: 192.0.2.10", "X-Real-IP: 192.0.2.10", "Forwarded: for=192.0.2.10", "X-Request-ID: same", "X-Iplock-Token: x",
		"X-Original-URI: /", "X-Forwarded-Uri: /", "X-Original-Method: GET", "X-Forwarded-Method: GET", "X-Original-Host: x", "X-Forwarded-Host: x",
	}
	for _, name := range []string{"nginx", "caddy", "traefik", "haproxy", "envoy"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, _, _ := front(t, name, frontPolicy)
			for i, path := range []string{"/api/a", "/API/b?c=d", "/%61pi/c"} {
				allowed := call(t, "POST", url+path, "{}", forged...)
				expect.Equal(t, path, allowed.body, "application")
				if name != "traefik" && name != "haproxy" { // which do not pass them on
					expect.Contains(t, fmt.Sprint(allowed.header), "X-Ratelimit-Limit:[3]", fmt.Sprintf("X-Ratelimit-Remaining:[%d]", 2-i), "X-Ratelimit-Reset:[3")
				}
			}
			expect.Equal(t, "an uncounted request has a limit", strings.Contains(fmt.Sprint(call(t, "GET", url, "").header), "Ratelimit"), false)
			refused := call(t, "POST", url+"/api/a", "{}", append(forged, "Origin: https://app.example")...)
			expect.Equal(t, "status", refused.code, http.StatusTooManyRequests)
			expect.Equal(t, "Retry-After", refused.header.Get("Retry-After"), fmt.Sprint(refused.RetryAfter))
			expect.Contains(t, fmt.Sprint(refused.header), "Limit:[3]", "Allow-Origin:[https://app.example]", "Content-Type:[application/json]")

			page := call(t, "GET", url+"/staff", "", append(forged, "Accept: text/html")...)
			expect.Equal(t, "status outside the office", page.code, http.StatusForbidden)
			expect.Contains(t, page.header.Get("Content-Type")+page.body, "text/html", "not allowed")
			expect.Equal(t, "a key's first call", call(t, "GET", url+"/keyed", "", "X-API-Key: k").code, http.StatusOK)
			expect.Equal(t, "a key's second call", call(t, "GET", url+"/keyed", "", "X-API-Key: k").code, http.StatusTooManyRequests)
		})
	}
}

// ownAddresses are the machine's, as a list in a policy. For a peer on loopback, Envoy reports another of them.
func ownAddresses(t *testing.T) string {
	all, err := net.InterfaceAddrs()
	expect.NoError(t, err)
	var quoted []string
	for _, address := range all {
		quoted = append(quoted, strconv.Quote(netip.MustParsePrefix(address.String()).Addr().String()))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// The test stands in for the balancer, which passes on whatever else the client claims.
func TestRealProxiesBehindABalancer(t *testing.T) {
	t.Parallel()
	for name, edits := range map[string][]string{
		"nginx":   nil,
		"haproxy": nil,
		"envoy":   nil,
		"caddy":   {"# trusted_proxies 10.0.0.1", "trusted_proxies 127.0.0.1", "# header_up", "header_up"},
		"traefik": {"# forwardedHeaders", "forwardedHeaders", "10.0.0.1", "127.0.0.1", "[iplock]", "[iplock-behind-balancer]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, dir, _ := front(t, name, "client_ip: {trusted_proxies: "+ownAddresses(t)+"}"+frontPolicy, edits...)
			status := func(client string) int {
				return call(t, "POST", url+"/api/a", "", "X-Forwarded-For: 192.0.2.10, "+client, "X-Forwarded-Uri: /", "X-Forwarded-Method: GET", "X-Forwarded-Host: x").code
			}
			expect.Equal(t, "statuses", fmt.Sprint(status(home), status(home), status(home), status(home), status(elsewhere)), "200 200 200 429 200")
			if name == "nginx" {
				expect.Eventually(t, "the log has the client", func() bool {
					text, _ := os.ReadFile(filepath.Join(dir, "access.log"))
					return strings.Contains(string(text), home+`"`+"\n")
				})
			}
		})
	}
}

// The password is "secret".
const htpasswd, caddyHash = "ann:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=\n", "$2a$14$SkxRvxnr3e4seDRStB3vm./VQTdsPAzjZ4K78lmXz7qF/1ajRZlBi"

func TestASitesOwnProtectionHoldsWithOurFileInPlace(t *testing.T) {
	t.Parallel()
	users := writeFile(t, "users", htpasswd)
	password := "auth_basic staff; auth_basic_user_file " + users + ";"
	const site = "        location / {\n            try_files"
	for name, edits := range map[string][]string{
		"nginx with satisfy any in a location": {site, "location /api/private { satisfy any; allow 192.0.2.10; deny all; " + password + " try_files /none @application; }\n" + site},
		"nginx with satisfy any for all": {site, "location /api/private { " + password + " try_files /none @application; }\n" + site,
			"    include front.conf;", "satisfy any; include front.conf;"},
		"nginx with an auth_request for all": {site, "location = /sso { internal; if ($locked) { return 401; } return 204; }\n" + site,
			"    include front.conf;", `map "$request_uri $http_authorization" $locked { "/api/private " 1; } auth_request /sso; include front.conf;`},
		"caddy": {"	import iplock", "	import iplock\n	basicauth /api/private {\n		ann " + caddyHash + "\n	}\n	rewrite /api/moved /elsewhere"},
		"traefik": {"  routers:", "    staff: {basicAuth: {usersFile: " + users + "}}\n  routers:\n" +
			"    private: {rule: PathPrefix(`/api/private`), middlewares: [iplock, staff], service: application}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, _, _ := front(t, strings.Fields(name)[0], frontPolicy, edits...)
			status := func(path string, headers ...string) int { return call(t, "POST", url+path, "", headers...).code }
			expect.Equal(t, "without a password", status("/api/private", "X-Real-IP: 192.0.2.10"), http.StatusUnauthorized)
			expect.Equal(t, "with it", status("/api/private", basicAuth("ann", "secret")), http.StatusOK)
			status("/api/moved")
			status("/api/moved")
			expect.Equal(t, "past the limit", status("/api/moved"), http.StatusTooManyRequests)
		})
	}
}

func TestAClientsOwnRequestIDBuysNothing(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", frontPolicy))
	allowed := 0
	for range 50 {
		if d.get("/v1/auth/nginx", "X-Real-IP: "+home, "X-Original-URI: /api/a", "X-Original-Method: POST", "X-Original-Host: 127.0.0.1", "X-Request-ID: same").code == http.StatusOK {
			allowed++
		}
	}
	expect.Equal(t, "allowed under a limit of 3", allowed, 3)
}

func TestAnOperatorsPageReachesTheVisitorThroughNginx(t *testing.T) {
	page := "\ufeff<!doctype html>\r\n<!-- x -->" + strings.Repeat("<br>", 3000) + `{{if eq .Language "de"}}Kein Zugang für {{.Reference}}{{end}}{{template "check" .}}`
	t.Setenv("IPLOCK_REFUSAL_PAGE", writeFile(t, "page.html", page))
	url, _, d := front(t, "nginx", frontPolicy)
	expect.Contains(t, call(t, "GET", url+"/staff", "", "Accept: text/html", "Accept-Language: de-AT,en").body, "Kein Zugang für ")
	withoutRoom := d.get("/v1/auth/nginx", "X-Real-IP: "+home, "X-Original-URI: /staff", "Accept: text/html", "X-Iplock-Token: s3cret")
	expect.Contains(t, withoutRoom.header.Get("X-Iplock-Body"), "<h1>No Access</h1>")

	for text, problem := range map[string]string{"Sorry": `template "check"`, "{{.Nope}}": "Nope", "f\xfcr": "UTF-8"} {
		_, _, stderr := run("serve", "--data", t.TempDir(), "--refusal-page", writeFile(t, "page.html", text))
		expect.Contains(t, stderr, "--refusal-page", problem)
	}
}

func TestEnvoyIsNeverAnsweredWithA5xx(t *testing.T) {
	t.Parallel()
	d := serve(t, "--redis", "redis://"+testserver.Address(t), "--policy", writeFile(t, "policy.yaml", "outage: closed"+frontPolicy))
	expect.Equal(t, "status", d.post("/v1/auth/envoy/api/a", "", "X-Forwarded-For: "+home).code, http.StatusTooManyRequests)
}

func TestNginx(t *testing.T) {
	t.Parallel()
	url, _, d := front(t, "nginx", frontPolicy, "location @application", "location /closed { deny all; }\nlocation /api/ { try_files /none /again; }\nlocation @application")
	expect.Equal(t, "allowed, each redirected within the site", expect.Together(10, func(int) bool { return call(t, "POST", url+"/api/a", "").code == http.StatusOK }), 3)
	own := call(t, "GET", url+"/closed", "")
	expect.Equal(t, "nginx's own refusal", own.code, http.StatusForbidden)
	expect.Equal(t, "its type", fmt.Sprint(own.header["Content-Type"]), "[text/html]")
	d.Kill()
	expect.Equal(t, "without the daemon", call(t, "POST", url+"/api/a", "").body, "application")
}

// Envoy's documented calls: the client's method and host, its path after the prefix, and its address last.
func TestEnvoyRequests(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", frontPolicy))
	for i, path := range []string{"/api/a?x=1", "//api//b", "/x/../api/c", "/api/d"} {
		got := d.post("/v1/auth/envoy"+path, "", "X-Forwarded-For: 192.0.2.10,"+home, "X-Forwarded-Uri: /", "X-Real-IP: 192.0.2.10")
		expect.Equal(t, path, got.code, []int{200, 200, 200, 429}[i])
	}
	expect.Contains(t, d.post("/v1/auth/envoy/api/a", "", "X-Real-IP: "+home).Detail, "X-Forwarded-For")
	expect.Contains(t, d.get("/v1/auth/nginx", "X-Forwarded-For: "+home, "X-Forwarded-Uri: /").Detail, "X-Real-IP")
}

func TestForwardAuthNeedsTheToken(t *testing.T) {
	t.Parallel()
	d := serve(t, "IPLOCK_API_TOKEN=s3cret")
	expect.Equal(t, "status", d.get("/v1/auth/nginx", "X-Real-IP: "+home, "X-Original-URI: /").code, http.StatusUnauthorized)
	d.awaitLog("give IPLOCK_API_TOKEN to each proxy")
}

func TestRealProxiesPassOnACDNsHeader(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"envoy", "haproxy"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, _, d := front(t, name, "client_ip: {trusted_proxies: "+ownAddresses(t)+", header: CF-Connecting-IP}"+frontPolicy)
			status := func(client string) int { return call(t, "POST", url+"/api/a", "", "CF-Connecting-IP: "+client).code }
			expect.Equal(t, "statuses", fmt.Sprint(status(home), status(home), status(home), status(home), status(elsewhere)), "200 200 200 429 200")
			d.Kill()
			expect.Equal(t, "while the daemon is down", status(home), http.StatusOK)
		})
	}
}

// The controller itself needs a cluster. This is what it writes for auth-url, with the annotations' snippets in their places.
const ingressNginx = `
daemon off; pid nginx.pid; events {}
http {
  access_log off;
  server {
    listen %s;
    %s
    location = /_external-auth {
      internal;
      proxy_pass_request_body off;
      proxy_set_header Content-Length "";
      proxy_set_header X-Original-URL $scheme://$http_host$request_uri;
      proxy_set_header X-Original-Method $request_method;
      proxy_set_header X-Sent-From nginx-ingress-controller;
      proxy_set_header X-Real-IP $remote_addr;
      proxy_set_header X-Forwarded-For $remote_addr;
      %s
      proxy_pass %s;
    }
    location / {
      auth_request /_external-auth;
      %s
      proxy_pass %s;
    }
  }
}`

func TestTheAnnotationsForIngressNginx(t *testing.T) {
	t.Parallel()
	app := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer app.Close()
	d, address := serve(t, "--policy", writeFile(t, "policy.yaml", frontPolicy), "IPLOCK_API_TOKEN=API-TOKEN"), testserver.Address(t)
	dir := deployed(t, "ingress-nginx", "iplock.iplock.svc.cluster.local:8470", d.address)
	text, err := os.ReadFile(filepath.Join(dir, "ingress.yaml"))
	expect.NoError(t, err)
	var ingress struct {
		Metadata struct{ Annotations map[string]string }
	}
	expect.NoError(t, yaml.Unmarshal(text, &ingress))
	of := func(name string) string { return ingress.Metadata.Annotations["nginx.ingress.kubernetes.io/"+name] }
	config := writeFile(t, filepath.Join(dir, "nginx.conf"), fmt.Sprintf(ingressNginx, address, of("server-snippet"), of("auth-snippet"), of("auth-url"), of("configuration-snippet"), app.URL))
	testserver.Start(t, address, exec.Command(testserver.Program(t, "nginx"), "-p", dir, "-e", "stderr", "-c", config, "-g", "master_process off;"))

	for range 3 {
		expect.Equal(t, "within the limit", call(t, "POST", "http://"+address+"/api/a?b=c", "{}").code, http.StatusOK)
	}
	refused := call(t, "POST", "http://"+address+"/api/a", "{}")
	expect.Equal(t, "past it", refused.code, http.StatusTooManyRequests)
	expect.Equal(t, "Retry-After", refused.header.Get("Retry-After"), fmt.Sprint(refused.RetryAfter))
	page := call(t, "POST", "http://"+address+"/api/a", "{}", "Accept: text/html", "Accept-Language: ru")
	expect.Contains(t, page.header.Get("Content-Language")+page.body, "ru<!doctype", "через 60 минут.")
	expect.Contains(t, call(t, "GET", "http://"+address+"/.iplock/page?file=wait.js", "").body, "iplock-countdown")
	for _, forged := range []string{"X-Original-URI: /", "X-Original-Host: elsewhere"} {
		expect.Equal(t, forged, call(t, "POST", "http://"+address+"/api/a", "{}", forged).code, http.StatusBadRequest)
	}
}

func TestNoSizeOfHeadersGetsPastHAProxy(t *testing.T) {
	t.Parallel()
	url, _, _ := front(t, "haproxy", frontPolicy)
	// Go's client gives up when HAProxy refuses in the middle of a request, so this one reads the answer all the same.
	isRefused := func(headers ...string) bool {
		host := strings.TrimPrefix(url, "http://")
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", host)
		expect.NoError(t, err)
		defer conn.Close()
		_, _ = fmt.Fprintf(conn, "GET /staff HTTP/1.1\r\nHost: %s\r\n%s\r\n\r\n", host, strings.Join(headers, "\r\n"))
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
		expect.NoError(t, err)
		defer resp.Body.Close()
		return resp.StatusCode >= http.StatusBadRequest
	}
	var many []string
	for i := range 110 {
		many = append(many, fmt.Sprintf("A%d: v", i))
		expect.Equal(t, fmt.Sprint(len(many), " headers"), isRefused(many...), true)
	}
	for size := 7000; size < 17_000; size += 250 {
		expect.Equal(t, fmt.Sprint("a cookie of ", size), isRefused("Cookie: "+strings.Repeat("a", size)), true)
	}
	expect.Equal(t, "an honest large cookie", call(t, "GET", url, "", "Cookie: "+strings.Repeat("a", 8000)).code, http.StatusOK)
}
