// Package redisstore lets any number of guards enforce one count through Redis
// 6.2 or later, or Valkey.
//
//	store, err := redisstore.Open("redis://localhost:6379")
//	...
//	defer store.Close()
//	guard, err := iplock.New(policy.Default(), iplock.WithStore(store))
package redisstore

import (
	"crypto/tls"
	"time"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/redis"
)

// Option configures [Open].
type Option func(*settings)

type settings struct{ redis.Config }

// Open connects to a standalone server, a Sentinel set or a Cluster:
//
//	redis://user:password@host:6379/0
//	rediss://host:6379                                TLS
//	redis://s1:26379?addr=s2:26379&master_set=name    Sentinel
//	redis://n1:7000?addr=n2:7000                      Cluster, which is detected
//	unix:///run/redis.sock
//
// It fails only for a bad URL or option. While Redis is unreachable, from the
// start too, guards decide by their outage mode and the store keeps trying.
func Open(url string, options ...Option) (*iplock.Store, error) {
	s := settings{redis.Config{URL: url}}
	for _, option := range options {
		option(&s)
	}
	opened, err := redis.Open(s.Config)
	if err != nil {
		return nil, err
	}
	shared := new(iplock.Store)
	store.Bind(shared, opened)
	return shared, nil
}

// WithNamespace replaces "iplock" at the start of every key, to keep applications on one Redis apart.
func WithNamespace(name string) Option { return func(s *settings) { s.Namespace = name } }

// WithTimeout sets how long a decision waits for Redis before it is an outage. The default is 100 ms.
func WithTimeout(timeout time.Duration) Option { return func(s *settings) { s.Timeout = timeout } }

// WithPassword keeps the password out of the URL.
func WithPassword(password string) Option { return func(s *settings) { s.Password = password } }

// WithTLS configures a rediss:// connection, for a private CA or a client certificate.
func WithTLS(config *tls.Config) Option { return func(s *settings) { s.TLS = config } }

// WithClientOptions lets the caller change the options of the rueidis client, after the URL has been read:
// for a dialer of its own, or credentials that expire. Retries, caching and pipelining stay off, since counts would not be exact.
func WithClientOptions(change func(*rueidis.ClientOption)) Option {
	return func(s *settings) { s.Change = change }
}
