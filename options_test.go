package iplock_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store/storetest"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/redisstore"
)

func TestANilInAnOptionIsAnError(t *testing.T) {
	for name, option := range map[string]iplock.Option{
		"a nil store": iplock.WithStore(nil), "a zero store": iplock.WithStore(new(iplock.Store)), "a nil hook": iplock.WithHook(nil), "a nil option": nil,
	} {
		_, err := iplock.New(policy.Default(), option)
		expect.Equal(t, name, errors.Is(err, iplock.ErrInvalid), true)
	}
}

func TestTheCallersClockEndsAWindow(t *testing.T) {
	var clock storetest.Clock
	s := newSite(t, api("{name: r, by: [ip], limit: 1, window: 1h}"), iplock.WithClock(clock.Now))
	s.allowed(s.check("api", from(home)))
	s.refused(s.check("api", from(home)), iplock.ReasonLimit, "r")
	clock.Advance(time.Hour)
	s.allowed(s.check("api", from(home)))
}

func TestTheCallersRedisOptionsAreUsed(t *testing.T) {
	server := testserver.StartRedis(t, "--requirepass", "from-a-vault")
	credentials := redisstore.WithClientOptions(func(option *rueidis.ClientOption) {
		option.AuthCredentialsFn = func(rueidis.AuthCredentialsContext) (rueidis.AuthCredentials, error) {
			return rueidis.AuthCredentials{Password: "from-a-vault"}, nil
		}
	})
	s := newSite(t, api("{name: r, by: [ip], limit: 1, window: 1h}"), onRedis(t, server.URL(), credentials))
	expect.Equal(t, "degraded", s.check("api", from(home)).Degraded, false)
}

func TestARedisWithAPasswordAndAPrivateCA(t *testing.T) {
	cert, key := testserver.Certificate(t)
	address := testserver.Address(t)
	testserver.StartRedis(t, "--requirepass", "hunter2", "--tls-port", testserver.Port(address), "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no")
	authority, err := os.ReadFile(cert)
	expect.NoError(t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(authority)
	isDegraded := func(options ...redisstore.Option) bool {
		return newSite(t, "", onRedis(t, "rediss://"+address, options...)).probe(as("ann", home)).Degraded
	}
	expect.Equal(t, "degraded with both", isDegraded(redisstore.WithTLS(config), redisstore.WithPassword("hunter2")), false)
	expect.Equal(t, "degraded without the password", isDegraded(redisstore.WithTLS(config)), true)
	expect.Equal(t, "degraded without the CA", isDegraded(redisstore.WithPassword("hunter2")), true)
}
