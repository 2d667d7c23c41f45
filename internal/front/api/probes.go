package api

import (
	"net/http"

	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/nodes"
)

type probes struct{ node *node.Node }

// Probes returns /healthz and /readyz alone, for another listener.
func Probes(n *node.Node) http.Handler {
	api := rest.New("iplock", "/openapi.json", maxBody)
	addProbes(api, n)
	return api
}

func addProbes(api *rest.API, n *node.Node) {
	p := probes{n}
	rest.Handle(api, rest.Route{Method: http.MethodGet, Path: "/healthz", Summary: "The process is alive."}, p.alive)
	rest.Handle(api, rest.Route{Method: http.MethodGet, Path: "/readyz", Summary: "The node has its policy and is deciding, perhaps without its store."}, p.ready)
}

type status struct {
	Status   string `json:"status"   enum:"ok,degraded" jsonschema:"ok, or degraded while the store is unreachable"`
	Degraded bool   `json:"degraded"`
}

func (p probes) alive(*http.Request, *struct{}) (status, error) {
	return status{Status: "ok", Degraded: p.node.Outage() != nil}, nil
}

// ready answers 200 in an outage too: the node still decides, and every other node is just as degraded.
func (p probes) ready(*http.Request, *struct{}) (status, error) {
	if p.node.Draining.Load() {
		return status{}, &rest.Problem{Status: http.StatusServiceUnavailable, Detail: "the node is about to stop"}
	}
	if p.node.PolicyOrigin().Unknown {
		return status{}, &rest.Problem{Status: http.StatusServiceUnavailable, Detail: nodes.UnknownPolicy}
	}
	if p.node.Outage() != nil {
		return status{Status: "degraded", Degraded: true}, nil
	}
	return status{Status: "ok"}, nil
}
