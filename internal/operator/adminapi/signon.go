package adminapi

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/iplock/iplock/internal/operator/sessions"
)

type signOn struct{ startURL, secret string }

// WithSingleSignOn gives the console a button that leads to startURL, where the program finds out who the person is
// and calls [Service.SignIn]. The secret signs the cookies, and must be the same on every node.
func WithSingleSignOn(startURL, secret string) Option {
	return func(s *settings) { s.signOn = signOn{startURL, secret} }
}

// SignIn gives the browser a session of 12 hours as that operator, who needs no token. It needs [WithSingleSignOn].
// With secure, the cookie is for HTTPS only.
func (s *Service) SignIn(w http.ResponseWriter, who Operator, secure bool) {
	text, _ := json.Marshal(caller{Name: who.Name, Role: who.Role, Scenes: who.Scenes}) // plain data always encodes
	identity := base64.RawURLEncoding.EncodeToString(text)
	cookie := sessionCookieOf(s.auth.sessions.Begin(s.auth.signOn.secretFor(identity))+identitySeparator+identity, int(sessions.Life.Seconds()), secure) //nolint:gosec // it has those attributes
	cookie.Path = "/"
	http.SetCookie(w, cookie)
}

const identitySeparator = "~"

func (o signOn) secretFor(identity string) []byte { return []byte(o.secret + "\n" + identity) }

// signedOn reads a cookie that [Service.SignIn] has made.
func (a *authenticator) signedOn(r *http.Request, cookie string) (who caller, ok bool) {
	session, identity, _ := strings.Cut(cookie, identitySeparator)
	if a.signOn.secret == "" || !a.sessions.IsOpen(r.Context(), session, a.signOn.secretFor(identity)) {
		return who, false
	}
	text, err := base64.RawURLEncoding.DecodeString(identity)
	ok = err == nil && json.Unmarshal(text, &who) == nil
	return who, ok
}

type signInWays struct {
	// SingleSignOn is where that starts, or empty.
	SingleSignOn string `json:"single_sign_on"`
}

func (a *authenticator) ways(*http.Request, *struct{}) (signInWays, error) {
	return signInWays{a.signOn.startURL}, nil
}
