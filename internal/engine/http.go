package engine

import (
	"net/http"

	"github.com/iplock/iplock/internal/clientip"
)

// Resolve finds the client behind a peer, by the policy's client_ip settings.
func (e *Engine) Resolve(peer string, header http.Header) clientip.Client {
	client := e.plan.Load().resolver.Resolve(peer, header)
	if client.Addr == clientip.Unknown && !client.IsProxy {
		e.stats.unknownClients.Add(1)
	}
	return client
}
