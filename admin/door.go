package admin

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/recent"
	"github.com/iplock/iplock/internal/rest"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/policy"
)

const (
	sessionCookie = "iplock_session"
	sessionLife   = 12 * time.Hour
	maxSessions   = 10_000
)

// Role is what an operator may do through [Service.Handler].
type Role string

// The roles. Each may do all that the ones before it may.
const (
	RoleViewer  Role = "viewer"  // read
	RoleSupport Role = "support" // unban too
	RoleAdmin   Role = "admin"   // everything
)

var roles = []Role{RoleViewer, RoleSupport, RoleAdmin}

// Operator is someone who may use [Service.Handler].
type Operator struct {
	// Name is what the audit trail records.
	Name  string
	Token string
	Role  Role
}

var operatorName = regexp.MustCompile(`^[\pL\pN._@ -]{1,64}$`)

// caller is an operator whose token has been checked.
type caller struct {
	Name string `json:"name"`
	Role Role   `json:"role"`

	digest  [sha256.Size]byte
	expires time.Time
}

// door checks tokens, under a limit on wrong ones.
type door struct {
	guarded   *engine.Engine
	operators []caller
	// guesses is an engine of its own, so that no edit of the policy and no outage can lift its limit.
	guesses  *engine.Engine
	sessions *recent.Map[[sha256.Size]byte, caller]
}

func newDoor(e *engine.Engine, operators []Operator) (d *door, err error) {
	d = &door{guarded: e, sessions: recent.New[[sha256.Size]byte, caller](maxSessions)}
	for i, o := range operators {
		known := caller{Name: o.Name, Role: o.Role, digest: sha256.Sum256([]byte(o.Token))}
		switch {
		case !operatorName.MatchString(o.Name) || o.Token == "":
			return nil, fmt.Errorf("operator %d needs a token and a name of up to 64 letters, digits and ._@-", i+1)
		case !slices.Contains(roles, o.Role):
			return nil, fmt.Errorf("operator %s needs one of the roles %v", o.Name, roles)
		case slices.ContainsFunc(d.operators, func(other caller) bool { return other.digest == known.digest }):
			return nil, fmt.Errorf("operator %s has the same token as another", o.Name)
		}
		d.operators = append(d.operators, known)
	}
	d.guesses, err = engine.New(policy.Policy{Scenes: map[string]policy.Scene{"token": {Count: policy.Failures, Rules: []policy.Rule{{
		Name: "ip", By: []string{policy.ByIP}, Limit: 10, Window: 15 * time.Minute, Ban: []time.Duration{5 * time.Minute, time.Hour},
	}}}}}, engine.Config{Manual: true, Memory: memory.Config{Capacity: 20_000}})
	return d, err
}

var errNoToken = &rest.Problem{Status: http.StatusUnauthorized, Detail: "send an operator's token as Authorization: Bearer TOKEN"}

func (d *door) check(r *http.Request, token string) (found caller, err error) {
	if token == "" {
		return found, errNoToken
	}
	decision, ticket, err := d.guesses.Begin(r.Context(), "token", &engine.Request{IP: d.guarded.Resolver().Resolve(r.RemoteAddr, r.Header).Addr})
	if ticket == nil {
		return found, cmp.Or[error](err, &rest.Problem{
			Status: http.StatusTooManyRequests, RetryAfter: int(decision.RetryAfter.Seconds()),
			Detail: "too many wrong tokens: try again in " + policy.FormatDuration(decision.RetryAfter),
		})
	}
	digest, outcome := sha256.Sum256([]byte(token)), engine.Failure
	for _, operator := range d.operators {
		if subtle.ConstantTimeCompare(digest[:], operator.digest[:]) == 1 {
			found, outcome = operator, engine.Success
		}
	}
	if _, err = d.guesses.Settle(ticket, outcome); outcome == engine.Failure {
		err = &rest.Problem{Status: http.StatusUnauthorized, Detail: "that is no operator's token"}
	}
	return found, err
}

func sessionOf(r *http.Request) (key [sha256.Size]byte) {
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		key = sha256.Sum256([]byte(cookie.Value))
	}
	return key
}

func (d *door) identify(r *http.Request) (caller, error) {
	token := rest.BearerToken(r)
	if who, ok := d.sessions.Get(sessionOf(r)); token == "" && ok && time.Now().Before(who.expires) {
		return who, nil
	}
	return d.check(r, token)
}

// requires returns the check of a route.
func (d *door) requires(least Role) func(*http.Request) (*http.Request, error) {
	return func(r *http.Request) (*http.Request, error) {
		who, err := d.identify(r)
		if err == nil && slices.Index(roles, who.Role) < slices.Index(roles, least) {
			err = &rest.Problem{Status: http.StatusForbidden, Detail: fmt.Sprintf("this needs the role %s, and %s has %s", least, who.Name, who.Role)}
		}
		return r.WithContext(As(r.Context(), who.Name)), err
	}
}

type signIn struct {
	Token string `json:"token"`
}

func (d *door) signIn(r *http.Request, in *signIn) (caller, error) {
	who, err := d.check(r, in.Token)
	if err != nil {
		return who, err
	}
	id := rand.Text()
	who.expires = time.Now().Add(sessionLife)
	d.sessions.Put(sha256.Sum256([]byte(id)), who)
	rest.SetCookie(r, &http.Cookie{ //nolint:gosec // Secure wherever the console has TLS
		Name: sessionCookie, Value: id, HttpOnly: true, SameSite: http.SameSiteStrictMode, MaxAge: int(sessionLife.Seconds()),
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
	return who, nil
}

func (d *door) signOut(r *http.Request, _ *struct{}) (struct{}, error) {
	d.sessions.Take(sessionOf(r))
	return struct{}{}, nil
}
