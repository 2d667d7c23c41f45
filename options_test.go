package iplock_test

import (
	"errors"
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
