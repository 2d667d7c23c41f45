package daemon

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/front/admission"
	"github.com/iplock/iplock/internal/front/proxy"
)

// ProxyConfig is empty unless the daemon stands in front of an application.
type ProxyConfig struct {
	// Upstream is empty if the config has sites.
	Upstream, Listen string
	TLS              TLSFiles
	// Timeout is how long the application has to begin an answer; 0 is for ever.
	Timeout time.Duration
}

func (s *servers) addProxy(config ProxyConfig, sites *proxy.Sites) (err error) {
	if config.Listen == "" && config.TLS.Cert != "" {
		return errors.New("--tls-cert is for the reverse proxy, which needs --upstream and --proxy-listen")
	} else if config.Listen == "" && config.Upstream == "" {
		return nil
	}
	var handler http.Handler = sites
	if config.Upstream != "" {
		upstream, err := proxy.ParseUpstream(config.Upstream)
		if err != nil {
			return err
		}
		handler = proxy.New(sites.Gate, upstream, config.Timeout)
	}
	// Uploads and streams take as long as they take, so only the header, silence and idling are timed.
	handler = admission.TimeBodies(handler, s.limits.BodyTimeout)
	handler = admission.TimeAnswers(handler, s.limits.BodyTimeout)
	handler = admission.LimitStreams(handler, s.limitsFor(s.visitorOf))
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		HTTP2: &http.HTTP2Config{WriteByteTimeout: s.limits.BodyTimeout},
	}
	if server.TLSConfig, err = s.tlsConfig("", config.TLS); err != nil {
		return err
	}
	if err := s.add("proxy-listen", config.Listen, server, s.visitorOf); err != nil {
		return err
	}
	if config.Upstream != "" {
		s.node.Site = siteAt(s.addresses[len(s.addresses)-1], config.TLS.Cert != "")
	}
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
