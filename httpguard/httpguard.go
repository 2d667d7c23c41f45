// Package httpguard puts a guard in front of an [http.Handler].
//
//	guard, err := iplock.New(policy.Default())
//	...
//	http.ListenAndServe(":8080", httpguard.New(guard).Wrap(mux))
//
// Every scene whose match fits applies: requests scenes before the handler,
// responses scenes after it, and around it concurrent scenes and
// failures scenes that describe a login.
package httpguard

import (
	"net/http"
	"net/netip"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/policy"
)

// Middleware is safe for concurrent use.
type Middleware struct{ gate *httpgate.Gate }

// Option configures [New].
type Option func(*Middleware)

// New returns the middleware for a guard.
func New(guard *iplock.Guard, options ...Option) *Middleware {
	m := &Middleware{httpgate.New(node.Of(guard))}
	m.gate.Attributes = map[string]func(*http.Request) string{}
	for _, option := range options {
		option(m)
	}
	return m
}

// Wrap refuses with 429 past a limit, 403 for the deny list, and 503 in a closed
// outage. Wrap the whole router, so that its 404s are seen.
func (m *Middleware) Wrap(next http.Handler) http.Handler { return m.gate.Wrap(next) }

// Client returns the address of the request's client, behind the policy's trusted
// proxies. It is 0.0.0.0 if that cannot be told.
func (m *Middleware) Client(r *http.Request) netip.Addr { return m.gate.Client(r).Addr }

// Request describes r for the guard's own verbs, with its attributes, its device cookie
// and any solved challenge, which this uses up. The error is
// an [iplock.ErrInvalid], for a request that gives an attribute two values.
func (m *Middleware) Request(r *http.Request) (iplock.Request, error) {
	req := m.gate.Request(r, m.gate.Client(r))
	attrs := map[string]string{}
	for name, declared := range m.gate.Node.Plan().Source.Attributes {
		value, err := req.Source.Attribute(name, declared)
		if err != nil {
			return iplock.Request{}, err
		}
		if value != "" {
			attrs[name] = value
		}
	}
	for name := range m.gate.Attributes {
		attrs[name], _ = req.Source.Attribute(name, policy.Attribute{}) // a function has no error
	}
	return iplock.Request{
		IP: req.IP, Attrs: attrs, Method: req.Method, Path: req.Path, Host: req.Host, UserAgent: req.UserAgent,
		DeviceToken: httpgate.DeviceToken(r), ChallengePassed: m.gate.Redeem(r), Prompted: req.Prompted, Embedded: req.Embedded,
	}, nil
}

// RememberDevice keeps an [iplock.Decision.DeviceToken] in a cookie, for [Middleware.Request] to find.
func (m *Middleware) RememberDevice(w http.ResponseWriter, r *http.Request, token string) {
	httpgate.RememberDevice(w.Header(), r, token)
}

// Challenge answers an [iplock.Challenge] with an ALTCHA proof of work. A browser
// gets a page that solves it and repeats the request; other clients get it as JSON.
// Set Retry-After first, in seconds, and the page tells a visitor without JavaScript how long to wait.
func (m *Middleware) Challenge(w http.ResponseWriter, r *http.Request) {
	m.gate.Challenge(w, r)
}

// WithAttribute reads an attribute, or the account, with a function. It is called
// when a rule needs the value; the empty string skips that rule.
func WithAttribute(name string, read func(*http.Request) string) Option {
	return func(m *Middleware) { m.gate.Attributes[name] = read }
}

// Refusal is a request that the middleware turned away.
type Refusal struct {
	// Status is the HTTP status to answer with.
	Status int
	// Message is a sentence in English that is safe to show the client.
	Message string
	// Reference is a short code to show the client, which support can look up.
	Reference string
	// RetryAfter is zero if waiting does not help.
	RetryAfter time.Duration
	// Reason, Scene and Rule are for logs, not for the client. They are empty for a malformed request.
	Reason      iplock.Reason
	Scene, Rule string
}

// WithRefusal replaces the built-in page and JSON body, but for a challenge. When write is
// called, Retry-After, X-RateLimit-* and the CORS headers are set; it writes the status and the body.
func WithRefusal(write func(http.ResponseWriter, *http.Request, Refusal)) Option {
	return func(m *Middleware) {
		m.gate.Render = func(w http.ResponseWriter, r *http.Request, refusal *httpgate.Refusal) {
			d := &refusal.Decision
			write(w, r, Refusal{
				Status: refusal.Status, Message: refusal.Message, Reference: refusal.Reference(), RetryAfter: d.RetryAfter,
				Reason: iplock.Reason(d.Reason.String()), Scene: d.Scene, Rule: d.Rule,
			})
		}
	}
}
