package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/browser"
)

// The proxy sets no header, and takes the nodes in turn.
const tlsProxy = `daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off; client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  upstream nodes { server %s; server %s; }
  server {
    listen %s ssl; ssl_certificate %s; ssl_certificate_key %s;
    location / { proxy_pass http://nodes; }
  }
}`

func TestTheConsoleBehindNginxWithTLS(t *testing.T) {
	t.Parallel()
	redis := testserver.StartRedis(t)
	first, second := serve(t, "--redis", redis.URL()), serve(t, "--redis", redis.URL())
	address := testserver.Address(t)
	cert, key := testserver.Certificate(t)
	config := writeFile(t, "nginx.conf", fmt.Sprintf(tlsProxy, first.admin, second.admin, address, cert, key))
	testserver.Start(t, address, exec.Command(testserver.Program(t, "nginx"), "-p", filepath.Dir(config), "-e", "stderr", "-c", config))
	first.fail(5, "ann", home)

	b := browser.Start(t, chromedp.IgnoreCertErrors)
	b.Open("https://" + address + "/#subject?q=ann")
	b.Type("#token", "help-token\n")
	b.Click("Lift ban")
	b.Type("dialog input", "\n")
	b.Await("not refused")
	expect.Equal(t, "verdict", second.probe("ann", home).Verdict, "allow")
	b.Click("Sign out")
	b.Await("Operator token")
}
