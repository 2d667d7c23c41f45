package redis

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http/httptest"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

func TestABareAddressMayHaveTheCertificateOfTheURLsHost(t *testing.T) {
	node := httptest.NewUnstartedServer(nil) // its certificate is for example.com and 127.0.0.1
	expect.NoError(t, node.Listener.Close())
	var err error
	if node.Listener, err = net.Listen("tcp", "127.0.0.2:0"); err != nil {
		t.Fatal(err)
	}
	node.StartTLS()
	defer node.Close()
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(node.Certificate())
	for host, want := range map[string]bool{"example.com": true, "another.example": false} {
		conn, err := dialTLS(host)(t.Context(), node.Listener.Addr().String(), new(net.Dialer), config)
		expect.Equal(t, "connected under "+host, err == nil && conn.Close() == nil, want)
	}
}
