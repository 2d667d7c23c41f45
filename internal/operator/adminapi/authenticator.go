package adminapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/sessions"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/policy"
)

const (
	sessionCookie  = "iplock_session"
	maxWrongTokens = 1000
	// A token of unguessableLength works also from an address that has sent too many wrong ones, which may be a proxy's.
	unguessableLength = 24
)

// Operator is someone who may use [Service.Handler].
type Operator struct {
	// Name is what the audit trail records.
	Name  string
	Token string
	Role  Role
	// Scenes, if any, are the only ones in which the operator has the role. Elsewhere they are a viewer.
	Scenes []string
}

// operatorName does not check the length: with a counted repeat, the compiled pattern would take 2 MB.
var operatorName = regexp.MustCompile(`^[\pL\pN._@ -]+$`)

// caller is an operator whose token has been checked.
type caller struct {
	Name   string   `json:"name"`
	Role   Role     `json:"role"`
	Scenes []string `json:"scenes,omitempty"`

	// Demo means that the traffic is simulated.
	Demo bool `json:"demo,omitempty"`

	digest [sha256.Size]byte
}

// authenticator checks tokens, under a limit on wrong ones.
type authenticator struct {
	guarded   *node.Node
	operators []caller
	// guesses is an engine of its own, so that no edit of the policy and no outage can lift its limit.
	guesses *node.Core
	// wrong are the digests of wrong tokens. One that is sent again is no new guess.
	wrong    *recent.Map[[sha256.Size]byte, struct{}]
	sessions *sessions.Sessions
	signOn   signOn
}

func newAuthenticator(n *node.Node, operators []Operator, signOn signOn) (a *authenticator, err error) {
	a = &authenticator{guarded: n, sessions: sessions.New(n.Core), signOn: signOn, wrong: recent.New[[sha256.Size]byte, struct{}](maxWrongTokens)}
	for i, o := range operators {
		known := caller{Name: o.Name, Role: o.Role, Scenes: o.Scenes, Demo: n.Demo, digest: sha256.Sum256([]byte(o.Token))}
		switch {
		case !operatorName.MatchString(o.Name) || utf8.RuneCountInString(o.Name) > 64:
			return nil, fmt.Errorf("operator %d needs a name of up to 64 letters, digits and ._@-", i+1)
		case o.Token == "": // the error omits the name, which may be a token that was given without one
			return nil, fmt.Errorf("operator %d needs a token", i+1)
		case !slices.Contains(roles, o.Role):
			return nil, fmt.Errorf("operator %s needs one of the roles %v", o.Name, roles)
		case slices.ContainsFunc(a.operators, func(other caller) bool { return other.digest == known.digest }):
			return nil, fmt.Errorf("operator %s has the same token as another", o.Name)
		}
		a.operators = append(a.operators, known)
	}
	a.guesses, err = node.NewCore(policy.Policy{Scenes: map[string]policy.Scene{"token": {Count: policy.Failures, Rules: []policy.Rule{{
		Name: "ip", By: []string{policy.ByIP}, Limit: 10, Window: 15 * time.Minute, Ban: []time.Duration{5 * time.Minute, time.Hour},
	}}}}}, node.Config{Memory: memory.Config{Capacity: 20_000}})
	return a, err
}

var errNoToken = &rest.Problem{Status: http.StatusUnauthorized, Detail: "send an operator's token as Authorization: Bearer TOKEN"}

var errWrongToken = &rest.Problem{Status: http.StatusUnauthorized, Detail: "that is no operator's token"}

func (a *authenticator) check(r *http.Request, token string) (caller, error) {
	if token == "" {
		return caller{}, errNoToken
	}
	digest := sha256.Sum256([]byte(token))
	i := slices.IndexFunc(a.operators, func(o caller) bool { return subtle.ConstantTimeCompare(digest[:], o.digest[:]) == 1 })
	if i >= 0 && len(token) >= unguessableLength {
		return a.operators[i], nil
	}
	if _, isRepeat := a.wrong.Get(digest); isRepeat {
		return caller{}, errWrongToken
	}
	d, ticket, err := a.guesses.Engine.Begin(r.Context(), "token", &decision.Request{IP: a.guarded.Plan().Resolver.Resolve(r.RemoteAddr, r.Header).Addr})
	if ticket == nil {
		return caller{}, cmp.Or[error](err, &rest.Problem{
			Status: http.StatusTooManyRequests, RetryAfter: int(d.RetryAfter.Seconds()),
			Detail: "too many wrong tokens: try again in " + policy.FormatDuration(d.RetryAfter),
		})
	}
	if i >= 0 {
		_, err = a.guesses.Engine.Settle(ticket, decision.Success)
		return a.operators[i], err
	}
	outcome := decision.Failure
	if isNew := a.wrong.Put(digest, struct{}{}); !isNew { // it was sent twice at once
		outcome = decision.Cancel
	}
	_, _ = a.guesses.Engine.Settle(ticket, outcome) // it is refused either way
	return caller{}, errWrongToken
}

// secret signs the operator's cookies.
func (c *caller) secret() []byte { return append(c.digest[:], c.Name...) }

func (a *authenticator) sessionOf(r *http.Request) (who caller, cookie string, ok bool) {
	for _, sent := range r.CookiesNamed(sessionCookie) {
		if who, ok := a.signedOn(r, sent.Value); ok {
			return who, sent.Value, true
		}
		for _, operator := range a.operators {
			if a.sessions.IsOpen(r.Context(), sent.Value, operator.secret()) {
				return operator, sent.Value, true
			}
		}
	}
	return caller{}, "", false
}

func (a *authenticator) identify(r *http.Request) (caller, error) {
	token := rest.BearerToken(r)
	if _, password, isBasic := r.BasicAuth(); isBasic && strings.HasSuffix(r.URL.Path, ".txt") { // a router that fetches a list can send only Basic credentials
		token = password
	}
	if token != "" {
		return a.check(r, token)
	}
	if who, _, ok := a.sessionOf(r); ok {
		return who, nil
	}
	return caller{}, errNoToken
}

// requires returns the check of a route's role. Whether that holds in the input's scene is for [permitInput].
func (a *authenticator) requires(least Role) func(*http.Request) (*http.Request, error) {
	return func(r *http.Request) (*http.Request, error) {
		who, err := a.identify(r)
		if err == nil && !who.Role.includes(least) {
			err = who.permit(least, "")
		}
		ctx := context.WithValue(As(r.Context(), who.Name), callerKey{}, who)
		return r.WithContext(ctx), err
	}
}

type signIn struct {
	Token string `json:"token"`
}

func (a *authenticator) signIn(r *http.Request, in *signIn) (caller, error) {
	who, err := a.check(r, in.Token)
	if err != nil {
		return who, err
	}
	setSession(r, a.sessions.Begin(who.secret()), int(sessions.Life.Seconds()))
	return who, nil
}

func setSession(r *http.Request, value string, maxAge int) {
	secure := r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(r.Header.Get("Origin"), "https://")
	rest.SetCookie(r, sessionCookieOf(value, maxAge, secure))
}

func sessionCookieOf(value string, maxAge int, secure bool) *http.Cookie {
	return &http.Cookie{Name: sessionCookie, Value: value, HttpOnly: true, SameSite: http.SameSiteStrictMode, MaxAge: maxAge, Secure: secure} //nolint:gosec // Secure wherever the console has TLS
}

func (a *authenticator) signOut(r *http.Request, _ *struct{}) (struct{}, error) {
	if _, cookie, ok := a.sessionOf(r); ok {
		a.sessions.End(r.Context(), cookie)
	}
	setSession(r, "", -1)
	return struct{}{}, nil
}
