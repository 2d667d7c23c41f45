package iplock_test

import (
	"errors"
	"testing"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

func TestANilInAnOptionIsAnError(t *testing.T) {
	for name, option := range map[string]iplock.Option{
		"a nil store": iplock.WithStore(nil), "a zero store": iplock.WithStore(new(iplock.Store)), "a nil hook": iplock.WithHook(nil), "a nil option": nil,
	} {
		_, err := iplock.New(policy.Default(), option)
		expect.Equal(t, name, errors.Is(err, iplock.ErrInvalid), true)
	}
}
