package testserver

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

// Certificate writes a self-signed certificate for 127.0.0.1, and its key.
func Certificate(t testing.TB) (certFile, keyFile string) {
	t.Helper()
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	expect.NoError(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		expect.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", issuer.Certificate().Raw), write("PRIVATE KEY", key)
}
