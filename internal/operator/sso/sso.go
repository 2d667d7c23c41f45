// Package sso signs operators in to the console by OpenID Connect: the code flow, with PKCE.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/iplock/iplock/internal/operator/adminapi"
)

const (
	startPath    = "sso/start"
	callbackPath = "sso/callback"
	flowCookie   = "iplock_sso"
	flowLife     = 10 * time.Minute
	// providerTimeout is for each call to the provider.
	providerTimeout = 10 * time.Second
)

// Config is empty without single sign-on.
type Config struct {
	Issuer, ClientID, ClientSecret string
	// ConsoleURL is where browsers reach the console.
	ConsoleURL string
	// Roles is "group=role" and "group=role:scene+scene", separated by commas.
	Roles               string
	GroupsClaim, Scopes string
}

// SignOn is safe for concurrent use.
type SignOn struct {
	config Config
	grants grants
	log    *slog.Logger
	// provider is nil until it has answered, so that the daemon starts without it.
	provider atomic.Pointer[oidc.Provider]
}

// New checks the settings, and does not call the provider.
func New(config Config, log *slog.Logger) (*SignOn, error) {
	console, err := url.Parse(config.ConsoleURL)
	switch {
	case config.ClientID == "" || config.ClientSecret == "":
		return nil, errors.New("--oidc-issuer needs --oidc-client-id and IPLOCK_OIDC_CLIENT_SECRET")
	case err != nil || console.Host == "" || !strings.HasPrefix(console.Scheme, "http"):
		return nil, errors.New("--oidc-issuer needs --console-url, such as https://iplock.example.com")
	}
	config.ConsoleURL = strings.TrimSuffix(config.ConsoleURL, "/") + "/"
	grants, err := parseGrants(config.Roles)
	if err != nil {
		return nil, fmt.Errorf("--oidc-roles: %w", err)
	}
	return &SignOn{config: config, grants: grants, log: log}, nil
}

// Option adds the button to the console. A change of the provider, the secret or the roles ends every session.
func (s *SignOn) Option() adminapi.Option {
	return adminapi.WithSingleSignOn(startPath, strings.Join([]string{s.config.Issuer, s.config.ClientSecret, s.config.Roles}, "\n"))
}

// Register adds the two routes of the flow.
func (s *SignOn) Register(mux *http.ServeMux, service *adminapi.Service) {
	mux.HandleFunc("GET /"+startPath, s.start)
	mux.HandleFunc("GET /"+callbackPath, func(w http.ResponseWriter, r *http.Request) {
		s.setFlow(w, "", -1)
		who, err := s.finish(r)
		if err != nil {
			s.refuse(w, err)
			return
		}
		service.SignIn(w, who, s.isSecure())
		s.log.Info("an operator has signed in", "operator", who.Name, "role", who.Role)
		http.Redirect(w, r, s.config.ConsoleURL, http.StatusSeeOther)
	})
}

func (s *SignOn) isSecure() bool { return strings.HasPrefix(s.config.ConsoleURL, "https:") }

func withTimeout(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout})
}

func (s *SignOn) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := s.provider.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(ctx, s.config.Issuer); err != nil {
			return nil, nil, fmt.Errorf("%w: %w", errProvider, err)
		}
		s.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: s.config.ClientID, ClientSecret: s.config.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: s.config.ConsoleURL + callbackPath, Scopes: append([]string{oidc.ScopeOpenID}, strings.Fields(s.config.Scopes)...),
	}, nil
}

// start keeps the flow's secrets in the browser, so that any node can finish it.
func (s *SignOn) start(w http.ResponseWriter, r *http.Request) {
	_, client, err := s.discover(withTimeout(r.Context()))
	if err != nil {
		s.refuse(w, err)
		return
	}
	state := rand.Text()
	nonce := rand.Text()
	verifier := oauth2.GenerateVerifier()
	s.setFlow(w, strings.Join([]string{state, nonce, verifier}, "."), int(flowLife.Seconds()))
	http.Redirect(w, r, client.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), http.StatusSeeOther)
}

func (s *SignOn) setFlow(w http.ResponseWriter, value string, maxAge int) {
	w.Header().Set("Cache-Control", "no-store")
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure wherever the console has TLS
		Name: flowCookie, Value: value, MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: s.isSecure(),
	})
}

// What a person is told. The log has the cause.
var (
	errProvider = errors.New("the identity provider cannot be reached")
	errFlow     = errors.New("this sign-in is too old, or was begun in another browser")
	errToken    = errors.New("the identity provider has not confirmed who you are")
	errNoRole   = errors.New("none of your groups has a role in iplock")
)

func (s *SignOn) finish(r *http.Request) (adminapi.Operator, error) {
	var flow []string
	if cookie, err := r.Cookie(flowCookie); err == nil {
		flow = strings.Split(cookie.Value, ".")
	}
	if len(flow) != 3 || subtle.ConstantTimeCompare([]byte(flow[0]), []byte(r.URL.Query().Get("state"))) != 1 {
		return adminapi.Operator{}, errFlow
	}
	if refusal := r.URL.Query().Get("error"); refusal != "" {
		return adminapi.Operator{}, fmt.Errorf("%w: it said %.100q", errToken, refusal)
	}
	ctx := withTimeout(r.Context())
	provider, client, err := s.discover(ctx)
	if err != nil {
		return adminapi.Operator{}, err
	}
	token, err := client.Exchange(ctx, r.URL.Query().Get("code"), oauth2.VerifierOption(flow[2]))
	if err != nil {
		return adminapi.Operator{}, fmt.Errorf("%w: %w", errToken, err)
	}
	claims, err := s.claimsOf(ctx, provider, token, flow[1])
	if err != nil {
		return adminapi.Operator{}, fmt.Errorf("%w: %w", errToken, err)
	}
	who, hasRole := s.grants.operatorFor(claims.list(s.config.GroupsClaim))
	who.Name = claims.name()
	if !hasRole {
		return who, fmt.Errorf("%w: %s has the groups %.300q", errNoRole, who.Name, claims.list(s.config.GroupsClaim))
	}
	return who, nil
}

func (s *SignOn) claimsOf(ctx context.Context, provider *oidc.Provider, token *oauth2.Token, nonce string) (all claims, err error) {
	signed, _ := token.Extra("id_token").(string)
	identity, err := provider.Verifier(&oidc.Config{ClientID: s.config.ClientID}).Verify(ctx, signed)
	if err != nil {
		return nil, err
	}
	if nonce == "" || identity.Nonce != nonce {
		return nil, errors.New("the nonce is another sign-in's")
	}
	if err := identity.Claims(&all); err != nil || all[s.config.GroupsClaim] != nil || provider.UserInfoEndpoint() == "" {
		return all, err
	}
	// Some providers keep all but the subject out of the token.
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return nil, err
	}
	if info.Subject != identity.Subject {
		return nil, errors.New("the user's details are someone else's")
	}
	return all, info.Claims(&all)
}

var refusalPage = template.Must(template.New("").Parse(`<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>Not signed in</title>
<link rel="icon" href="../icon.svg"><link rel="stylesheet" href="../console.css">
<main class="card door"><h1>Not signed in</h1><p>You are not signed in: {{.}}.</p><a href="../">Back to the console</a></main></html>`))

func (s *SignOn) refuse(w http.ResponseWriter, cause error) {
	s.log.Warn("a sign-in has failed", "error", cause)
	told, status := errToken, http.StatusForbidden
	for _, known := range []error{errProvider, errFlow, errNoRole} {
		if errors.Is(cause, known) {
			told = known
		}
	}
	if errors.Is(cause, errProvider) {
		status = http.StatusBadGateway
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = refusalPage.Execute(w, told.Error()) // the browser may have gone
}

// claims are what the provider says of a person.
type claims map[string]any

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return fmt.Sprintf("%.100s", text)
}

// list takes one text for a list of one.
func (c claims) list(name string) (texts []string) {
	items, isList := c[name].([]any)
	if !isList {
		items = []any{c[name]}
	}
	for _, item := range items {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// name has the account beside the person's name, which is not unique and which they may be able to change.
func (c claims) name() string {
	account := cmp.Or(c.text("email"), c.text("preferred_username"), c.text("sub"))
	if c["email_verified"] == false { // it may be a colleague's
		account = c.text("sub")
	}
	if name := c.text("name"); name != "" {
		return name + " (" + account + ")"
	}
	return account
}
