package daemon

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"sync/atomic"
)

// TLSFiles are empty for a listener without TLS.
type TLSFiles struct {
	Cert, Key string
	// ClientCA, if set, must have signed each client's certificate.
	ClientCA string
}

// tlsConfig returns nil without files. It follows them, so that a renewal needs no restart. The prefix is that of their flags.
func (s *servers) tlsConfig(prefix string, files TLSFiles) (*tls.Config, error) {
	if files == (TLSFiles{}) {
		return nil, nil
	}
	var current atomic.Pointer[tls.Config]
	load := func() error {
		config, err := files.load(prefix)
		if err == nil {
			current.Store(config)
		}
		return err
	}
	follow, err := loadAndFollow(s.log, "certificate", load, files.Cert, files.Key, files.ClientCA)
	s.background = append(s.background, follow)
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil }}, err
}

func (f TLSFiles) load(prefix string) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return nil, fmt.Errorf("--%stls-cert and --%[1]stls-key: %w", prefix, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	if f.ClientCA == "" {
		return config, nil
	}
	authorities, err := os.ReadFile(f.ClientCA)
	if err != nil {
		return nil, fmt.Errorf("--%stls-client-ca: %w", prefix, err)
	}
	config.ClientAuth = tls.RequireAndVerifyClientCert
	config.ClientCAs = x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("--%stls-client-ca: %s has no certificate in PEM", prefix, f.ClientCA)
	}
	return config, nil
}
