// Package api serves the routes that applications and proxies call for decisions.
package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/front/callers"
	"github.com/iplock/iplock/internal/front/dovecot"
	"github.com/iplock/iplock/internal/front/forwardauth"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/front/page"
	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/node"
)

const (
	maxBody      = 128 << 10
	maxResponses = 500
)

// verbs are what the API needs of the engine.
type verbs interface {
	Check(ctx context.Context, scene string, req *decision.Request, d *decision.Decision) error
	ReadUsage(ctx context.Context, scene string, req *decision.Request) (engine.Usage, error)
	Begin(ctx context.Context, scene string, req *decision.Request) (decision.Decision, *engine.Ticket, error)
	Settle(t *engine.Ticket, outcome decision.Outcome) (decision.Decision, error)
	Observe(scene string, req *decision.Request, status int) (decision.Decision, error)
	Reset(ctx context.Context, scene string, req *decision.Request) error
	Trust(ctx context.Context, scene string, req *decision.Request) (deviceToken string, err error)
	ReportRequest(req *decision.Request, status int) error
	ReportLogin(scene string, req *decision.Request, outcome decision.Outcome) (decision.Decision, error)
}

type server struct {
	engine  verbs
	node    *node.Node
	gate    *httpgate.Gate
	repeats *repeats
	callers *callers.Registry
	// isDirect means that the daemon itself is the caller.
	isDirect bool

	wrongToken, wrongHeader rate.Sometimes // warnings
}

func newServer(gate *httpgate.Gate, registry *callers.Registry) *server {
	return &server{
		engine: gate.Node.Engine, node: gate.Node, gate: gate, repeats: newRepeats(gate.Node.Engine.IsOpen), callers: registry,
		wrongToken: rate.Sometimes{Interval: time.Minute}, wrongHeader: rate.Sometimes{Interval: time.Minute},
	}
}

// New returns the routes of --listen.
func New(gate *httpgate.Gate, registry *callers.Registry) http.Handler {
	s := newServer(gate, registry)
	api := rest.New("iplock", "/openapi.json", maxBody)
	post := func(path, summary string) rest.Route {
		return rest.Route{Method: http.MethodPost, Path: path, Summary: summary, Authorize: s.authorize}
	}
	rest.Handle(api, post("/v1/check", "Count a request, in one scene or in all that match, and say whether it may go on."), s.check)
	rest.Handle(api, post("/v1/usage", "Say how much of each limit a client has used. Counts nothing."), s.usage)
	rest.Handle(api, post("/v1/attempts", "Begin one guess of a secret, before it is checked, or a piece of work in a concurrent scene."), s.begin)
	rest.Handle(api, post("/v1/attempts/settle", "End an attempt. Safe to repeat. Answers for the next try."), s.settle)
	rest.Handle(api, post("/v1/observe", "Count a response that the application gave."), s.observe)
	responses := post("/v1/responses", "Count many responses, as /v1/observe does.")
	responses.MaxBody = maxLoggedBody
	rest.Handle(api, responses, s.responses)
	logged := post("/v1/logged", "Count responses and logins that have happened without asking, as a log tells of them.")
	logged.MaxBody = maxLoggedBody
	rest.Handle(api, logged, s.logged)
	rest.Handle(api, post(dovecot.Path, "Dovecot's policy protocol. The query has command, and perhaps scene."), dovecot.New(gate.Node).Answer)
	rest.Handle(api, post("/v1/reset", "Lift an account's lock and forget its devices and networks, after a password reset. Without an account, clear what is counted by the attrs."), s.reset)
	rest.Handle(api, post("/v1/trust", "Make a client known to an account whose ownership it has proved in another way."), s.trust)
	addProbes(api, gate.Node)
	return s.withPagePath(s.withForwardAuth(api, forwardauth.New(gate)))
}

// withPagePath serves the visitors whom a proxy passes on. They have no token, and get nothing secret.
func (s *server) withPagePath(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == page.Path {
			s.gate.ServePagePath(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// withForwardAuth goes around the router, which would clean the client's path in Envoy's calls.
func (s *server) withForwardAuth(api, proxies http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.RequestURI, forwardauth.Prefix) || r.URL.Path == dovecot.Path {
			api.ServeHTTP(w, r)
		} else if r, err := s.authorize(r); err != nil {
			rest.WriteProblem(w, err)
		} else {
			proxies.ServeHTTP(w, r)
		}
	})
}

func (s *server) authorize(r *http.Request) (*http.Request, error) {
	if s.callers.IsOpen() {
		return r, nil
	}
	caller, isKnown := s.callers.Find(cmp.Or(r.Header.Get(forwardauth.TokenHeader), rest.BearerToken(r)))
	if !isKnown {
		s.wrongToken.Do(func() {
			s.node.Log.Warn("a call without the right token got 401: give IPLOCK_API_TOKEN to each proxy and application", "from", r.RemoteAddr)
		})
		return nil, &rest.Problem{Status: http.StatusUnauthorized, Detail: "send the value of IPLOCK_API_TOKEN as Authorization: Bearer TOKEN"}
	}
	return r.WithContext(callers.With(r.Context(), caller)), nil
}

func (s *server) permit(r *http.Request, scene string) error {
	return callers.Of(r.Context()).Permit(s.node.Plan(), scene)
}
