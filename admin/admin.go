// Package admin mounts the console and the admin API in a program, and lets the program ban, unban and look up.
//
//	service, err := admin.New(guard, admin.WithOperators(admin.Operator{Name: "ops", Token: token, Role: admin.RoleAdmin}))
//	...
//	defer service.Close()
//	mux.Handle("/iplock/", http.StripPrefix("/iplock", service.Handler()))
//
// A subject is an address, a CIDR range, "account:NAME" or "ATTRIBUTE:VALUE", as typed or as iplock prints it.
// A mistake by the caller is an [iplock.ErrInvalid].
package admin

import (
	"net/http"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

// Service is safe for concurrent use. Its methods check no role: [Service.Handler] does.
type Service struct{ api *adminapi.Service }

// Option configures [New].
type Option struct{ apply adminapi.Option }

// Role is what an operator may do through [Service.Handler].
type Role string

// The roles. Each may do all that the ones before it may.
const (
	RoleViewer  Role = "viewer"  // read
	RoleSupport Role = "support" // unban too
	RoleAdmin   Role = "admin"   // everything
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

func (o Operator) forAPI() adminapi.Operator {
	return adminapi.Operator{Name: o.Name, Token: o.Token, Role: adminapi.Role(o.Role), Scenes: o.Scenes}
}

// WithOperators names who may use [Service.Handler].
func WithOperators(operators ...Operator) Option {
	var all []adminapi.Operator
	for _, operator := range operators {
		all = append(all, operator.forAPI())
	}
	return Option{adminapi.WithOperators(all...)}
}

// WithLivePolicy makes the guard follow the policy in its store, once one has been
// applied. Without it the guard is pinned to the policy that the program gave it.
//
// A copy is kept in copyFile, unless that is empty, for starting while the store is down or empty.
func WithLivePolicy(copyFile string) Option { return Option{adminapi.WithLivePolicy(copyFile)} }

// WithSingleSignOn gives the console a button that leads to startURL, where the program finds out who the person is
// and calls [Service.SignIn]. The secret signs the cookies, and must be the same on every node.
func WithSingleSignOn(startURL, secret string) Option {
	return Option{adminapi.WithSingleSignOn(startURL, secret)}
}

// New returns the service of a guard. Close it before the guard.
func New(guard *iplock.Guard, options ...Option) (*Service, error) {
	var all []adminapi.Option
	for _, option := range options {
		if option.apply != nil {
			all = append(all, option.apply)
		}
	}
	api, err := adminapi.New(guard, all...)
	if err != nil {
		return nil, err
	}
	return &Service{api}, nil
}

// Handler serves the console at /, the API under /v1/ and its description at
// /openapi.json. Under [http.StripPrefix] it can be mounted anywhere.
func (s *Service) Handler() http.Handler { return s.api.Handler() }

// SignIn gives the browser a session of 12 hours as that operator, who needs no token. It needs [WithSingleSignOn].
// With secure, the cookie is for HTTPS only.
func (s *Service) SignIn(w http.ResponseWriter, who Operator, secure bool) {
	s.api.SignIn(w, who.forAPI(), secure)
}

// Close stops the service's background work.
func (s *Service) Close() error { return s.api.Close() }
