package api

import (
	"strings"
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
		{"held", "held secret", "192.0.2.1:8470", false},
		{"guess", "secret", "192.0.2.1:8470", false},
		{"", "", "127.0.0.1:8470", true},
		{"", "", "192.0.2.1:8470", false},
	} {
		ticket := &engine.Ticket{Home: c.address + " " + (&server{callers: registryOf(t, c.signer)}).sign(c.address)}
		_, found := (&server{node: n, callers: registryOf(t, c.reader)}).homeOf(ticket)
		expect.Equal(t, "a home at "+c.address+" signed with "+c.signer, found, c.want)
	}
}

func registryOf(t *testing.T, tokens string) *callers.Registry {
	registry := new(callers.Registry)
	var all []callers.Caller
	for token := range strings.FieldsSeq(tokens) {
		all = append(all, callers.Caller{Token: token})
	}
	if all != nil {
		expect.NoError(t, registry.Set(all))
	}
	return registry
}
