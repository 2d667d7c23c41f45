package api

import (
	"context"
	"net/http"
	"testing"

	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/front/callers"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/policy"
)

func TestASettleIsPassedOnOnlyToANodeWithTheSameToken(t *testing.T) {
	n, err := node.Start(policy.Default(), node.Config{})
	expect.NoError(t, err)
	defer n.Close()
	for _, c := range []struct {
		signer, reader, address string
		want                    bool
	}{
		{"secret", "secret", "192.0.2.1:8470", true},
		{"guess", "secret", "192.0.2.1:8470", false},
		{"", "", "127.0.0.1:8470", true},
		{"", "", "192.0.2.1:8470", false},
	} {
		registry := new(callers.Registry)
		if c.reader != "" {
			expect.NoError(t, registry.Set([]callers.Caller{{Token: c.reader}}))
		}
		ticket := &engine.Ticket{Home: c.address + " " + sign(callWith(c.signer), c.address)}
		_, found := (&server{node: n, callers: registry}).homeOf(callWith(c.reader), ticket)
		expect.Equal(t, "a home at "+c.address+" signed with "+c.signer, found, c.want)
	}
}

func callWith(token string) *http.Request {
	return new(http.Request).WithContext(callers.With(context.Background(), callers.Caller{Token: token}))
}
