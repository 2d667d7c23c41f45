package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/rueidis"
)

// The defaults of a [Config].
const (
	DefaultNamespace = "iplock"
	DefaultTimeout   = 100 * time.Millisecond
)

const (
	maxTimeout       = 30 * time.Second
	topologyInterval = time.Second
	bufferSize       = 32 << 10
)

var (
	namespacePattern = regexp.MustCompile(`^[A-Za-z0-9_.:-]{1,64}$`)
	asksForTLS       = regexp.MustCompile(`(?i)^(use_?)?(ssl|tls)`)
	isOff            = regexp.MustCompile(`(?i)^(false|0|no|off)$`)
	knownOptions     = []string{"addr", "db", "master_set", "sentinel_username", "sentinel_password", "dial_timeout", "protocol", "client_name", "skip_verify"}
)

// Config says how to reach Redis. Only URL is required.
type Config struct {
	URL       string
	Namespace string
	Timeout   time.Duration
	Password  string      // replaces the one in the URL
	TLS       *tls.Config // replaces the default of a rediss:// URL
	// Change is given the client's options, before those that exact counts depend on are set.
	Change func(*rueidis.ClientOption)
}

func (c Config) withDefaults() (Config, error) {
	c.Namespace = cmp.Or(c.Namespace, DefaultNamespace)
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	if !namespacePattern.MatchString(c.Namespace) {
		return c, fmt.Errorf("the namespace %q is not 1 to 64 letters, digits or _.:-", c.Namespace)
	}
	if c.Timeout < time.Millisecond || c.Timeout > maxTimeout {
		return c, fmt.Errorf("the Redis timeout %v is out of range: use 1ms to %v", c.Timeout, maxTimeout)
	}
	return c, nil
}

// UnknownOptions returns the names in the URL's query that have no effect.
func (c Config) UnknownOptions() []string {
	parsed, err := url.Parse(c.URL)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(parsed.Query())), func(name string) bool { return slices.Contains(knownOptions, name) })
}

// dialTLS verifies each node under its own name. Hosted Clusters announce bare addresses under
// the certificate of their host name, so a node without a name may also have the URL's.
func dialTLS(urlHost string) func(context.Context, string, *net.Dialer, *tls.Config) (net.Conn, error) {
	return func(ctx context.Context, address string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
		conn, err := (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", address)
		_, wrongName := errors.AsType[x509.HostnameError](err)
		_, notBare := netip.ParseAddrPort(address)
		if !wrongName || notBare != nil {
			return conn, err
		}
		config = config.Clone()
		config.ServerName = urlHost
		return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", address)
	}
}

func (c Config) clientOption() (rueidis.ClientOption, error) {
	// The parsers' errors quote the URL, password and all.
	errURL := errors.New("the Redis URL is not valid: write redis://[user:password@]host:port[/db], rediss:// for TLS, " +
		"or unix:///path, and percent-encode special characters in a password")
	parsed, err := url.Parse(c.URL)
	if err != nil || parsed.Opaque != "" || strings.Contains(parsed.Fragment, "@") {
		return rueidis.ClientOption{}, errURL
	}
	for name := range parsed.Query() {
		if asksForTLS.MatchString(name) && parsed.Scheme != "rediss" && parsed.Scheme != "valkeys" && !isOff.MatchString(parsed.Query().Get(name)) {
			return rueidis.ClientOption{}, fmt.Errorf("the Redis URL's option %q would be ignored, and the connection not encrypted: write rediss:// instead", name)
		}
	}
	option, err := rueidis.ParseURL(c.URL)
	if err != nil {
		return option, errURL
	}
	option.Password = cmp.Or(c.Password, option.Password)
	if c.TLS != nil {
		if option.TLSConfig == nil {
			return option, errors.New("TLS settings need a rediss:// URL")
		}
		option.TLSConfig = c.TLS.Clone()
	}
	if option.TLSConfig != nil && (c.TLS == nil || c.TLS.ServerName == "") {
		option.TLSConfig.ServerName = ""
		option.DialCtxFn = dialTLS(parsed.Hostname())
	}
	if c.Change != nil {
		c.Change(&option)
	}

	// Each call gets a pooled connection of its own: lanes already join calls,
	// and a shared pipeline would add two goroutine hand-offs and ignore deadlines when full.
	option.DisableAutoPipelining = true
	option.BlockingPoolCleanup = 30 * time.Second
	option.BlockingPoolMinSize = 1
	option.ReadBufferEachConn = bufferSize
	option.WriteBufferEachConn = bufferSize
	option.DisableRetry = true // a resent script would count twice
	option.DisableCache = true // hosted services often lack CLIENT TRACKING
	option.ClientSetInfo = rueidis.DisableClientSetInfo
	option.Dialer.Timeout = cmp.Or(option.Dialer.Timeout, max(c.Timeout, time.Second))
	option.ConnWriteTimeout = max(c.Timeout, 2*time.Second)
	option.ClusterOption.ShardsRefreshInterval = topologyInterval
	if option.Sentinel.MasterSet != "" {
		query := parsed.Query()
		option.Sentinel.Username = query.Get("sentinel_username")
		option.Sentinel.Password = query.Get("sentinel_password")
		option.Sentinel.TLSConfig = option.TLSConfig
		option.Sentinel.Dialer = option.Dialer
		option.Sentinel.TopologyRefreshInterval = topologyInterval
	}
	return option, nil
}
