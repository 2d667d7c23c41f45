package httpgate

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/iplock/iplock/internal/decision"
)

// No browser sends a fragment, and servers disagree on whether it is part of the path or the query.
var errFragment = NewRefusal(KindInvalid, http.StatusBadRequest, "bad_request", "write # in an address as %23")

// Admit judges a request before the application sees it. The refusal is nil if it may go on.
func (g *Gate) Admit(req *decision.Request, header http.Header, hasBody bool) (decision.Decision, *Refusal) {
	if strings.Contains(req.Path, "#") && !g.Node.Plan().Source.Shadow {
		return decision.Decision{}, errFragment
	}
	if req.Solved == nil {
		g.offerChallenges(req, header)
	}
	var d decision.Decision
	var err error
	if !hasBody && g.isPreflight(req.Method, header) {
		d, err = g.engine.CheckPreflight(req)
	} else {
		d, err = g.engine.CheckTraffic(req)
	}
	return d, g.refusalOfTraffic(req, &d, err)
}

// refusalOfTraffic counts an invalid request against its address, or made-up API keys could be tried without end.
func (g *Gate) refusalOfTraffic(req *decision.Request, d *decision.Decision, err error) *Refusal {
	if errors.Is(err, decision.ErrInvalid) {
		if byAddress, refused := g.engine.CheckAddress(req); refused {
			return g.RefusalOf(req, &byAddress, nil)
		}
	}
	return g.RefusalOf(req, d, err)
}

// credentialHeader fits the names of headers that a browser never puts on a preflight.
var credentialHeader = regexp.MustCompile(`(?i)auth|cookie|key|token|secret|session|content-type|transfer-encoding|method-override|x-http-method`)

// isPreflight is strict, since preflights spend nothing: a browser's carries no credentials and no body.
func (g *Gate) isPreflight(method string, header http.Header) bool {
	if method != http.MethodOptions || header.Get("Origin") == "" || header.Get("Access-Control-Request-Method") == "" {
		return false
	}
	for name := range header {
		if credentialHeader.MatchString(name) {
			return false
		}
	}
	for name, declared := range g.Node.Plan().Source.Attributes {
		if declared.Header == "" {
			continue
		}
		if value, err := (&Traffic{Header: header}).Attribute(name, declared); value != "" || err != nil {
			return false
		}
	}
	return true
}
