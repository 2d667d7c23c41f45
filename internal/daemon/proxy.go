package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/base/filewatch"
	"github.com/iplock/iplock/internal/front/admission"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/front/proxy"
)

// ProxyConfig is empty unless the daemon stands in front of an application.
type ProxyConfig struct {
	Upstream, Listen  string
	CertFile, KeyFile string
	// Timeout is how long the application has to begin an answer; 0 is for ever.
	Timeout time.Duration
}

func (s *servers) addProxy(config ProxyConfig, gate *httpgate.Gate) error {
	if config.Upstream == "" && config.CertFile != "" {
		return errors.New("--tls-cert is for the reverse proxy, which needs --upstream and --proxy-listen")
	} else if config.Upstream == "" {
		return nil
	}
	upstream, err := proxy.ParseUpstream(config.Upstream)
	if err != nil {
		return err
	}
	// Uploads and streams take as long as they take, so only the header, silence and idling are timed.
	handler := admission.TimeBodies(proxy.New(gate, upstream, config.Timeout), s.limits.BodyTimeout)
	handler = admission.TimeAnswers(handler, s.limits.BodyTimeout)
	handler = admission.LimitStreams(handler, s.limitsFor(s.visitorOf))
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		HTTP2: &http.HTTP2Config{WriteByteTimeout: s.limits.BodyTimeout},
	}
	if config.CertFile != "" {
		c := &certificate{config: config, log: s.log, files: [...]*filewatch.File{filewatch.New(config.CertFile), filewatch.New(config.KeyFile)}}
		if err := c.load(); err != nil {
			return err
		}
		server.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil }}
		s.background = append(s.background, c.follow)
	}
	if err := s.add("proxy-listen", config.Listen, server, s.visitorOf); err != nil {
		return err
	}
	s.node.Site = siteAt(s.addresses[len(s.addresses)-1], config.CertFile != "")
	return nil
}

// siteAt is empty for a listener whose address tells a visitor nothing.
func siteAt(listening any, hasTLS bool) string {
	address, err := netip.ParseAddrPort(fmt.Sprint(listening))
	switch {
	case err != nil || address.Addr().IsUnspecified():
		return ""
	case hasTLS:
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

// certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	config  ProxyConfig
	log     *slog.Logger
	files   [2]*filewatch.File
	current atomic.Pointer[tls.Certificate]
}

func (c *certificate) load() error {
	pair, err := tls.LoadX509KeyPair(c.config.CertFile, c.config.KeyFile)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	c.current.Store(&pair)
	return nil
}

func (c *certificate) follow(ctx context.Context) {
	for tick := time.Tick(filewatch.Interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if cert, key := c.files[0].Changed(), c.files[1].Changed(); !cert && !key {
			continue
		}
		if err := c.load(); err != nil {
			c.log.Error("the certificate cannot be used; the old one stays in force", "error", err)
		} else {
			c.log.Info("certificate reloaded", "file", c.config.CertFile)
		}
	}
}
