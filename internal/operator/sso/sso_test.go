package sso

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/policy"
)

// No real provider gives out such tokens, so this one signs whatever it is told to.
func TestOnlyTheRightTokenLetsAnyoneIn(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	otherKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	keys := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256}}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			keys.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"access_token": "a", "token_type": "Bearer", "id_token": r.FormValue("code")})
	}))
	defer provider.Close()
	keys.SetIssuer(provider.URL)

	signOn, err := New(Config{Issuer: provider.URL, ClientID: "console", ClientSecret: "secret", ConsoleURL: "https://console.test", Roles: "ops=viewer", GroupsClaim: "groups"}, slog.New(slog.DiscardHandler))
	expect.NoError(t, err)
	guard, err := iplock.New(policy.Default())
	expect.NoError(t, err)
	defer guard.Close()
	service, err := adminapi.New(guard, signOn.Option())
	expect.NoError(t, err)
	defer service.Close()
	mux := http.NewServeMux()
	mux.Handle("/", service.Handler())
	signOn.Register(mux, service)
	send := func(method, target string, cookies []*http.Cookie) *httptest.ResponseRecorder {
		w, r := httptest.NewRecorder(), httptest.NewRequest(method, target, strings.NewReader("{}"))
		for _, cookie := range cookies {
			r.AddCookie(cookie)
		}
		mux.ServeHTTP(w, r)
		return w
	}
	signIn := func(changed claims, signer *ecdsa.PrivateKey, moreState string, keepsCookie bool) []*http.Cookie {
		started := send(http.MethodGet, "/sso/start", nil)
		asked, _ := url.Parse(started.Header().Get("Location"))
		all := claims{"iss": provider.URL, "aud": "console", "sub": "1", "exp": time.Now().Add(time.Minute).Unix(), "nonce": asked.Query().Get("nonce"), "groups": "ops"}
		maps.Copy(all, changed)
		text, _ := json.Marshal(all)
		var cookies []*http.Cookie
		if keepsCookie {
			cookies = started.Result().Cookies()
		}
		callback := "/sso/callback?state=" + asked.Query().Get("state") + moreState + "&code=" + oidctest.SignIDToken(signer, "k", oidc.ES256, string(text))
		return send(http.MethodGet, callback, cookies).Result().Cookies()
	}
	status := func(cookies []*http.Cookie) int { return send(http.MethodGet, "/v1/session", cookies).Code }

	for name, cookies := range map[string][]*http.Cookie{
		"a wrong state":      signIn(nil, key, "x", true),
		"another browser":    signIn(nil, key, "", false),
		"a wrong nonce":      signIn(claims{"nonce": "other"}, key, "", true),
		"a wrong audience":   signIn(claims{"aud": "other"}, key, "", true),
		"a wrong issuer":     signIn(claims{"iss": "https://other.test"}, key, "", true),
		"an expired token":   signIn(claims{"exp": time.Now().Add(-time.Minute).Unix()}, key, "", true),
		"a wrong signature":  signIn(nil, otherKey, "", true),
		"a group of no role": signIn(claims{"groups": []string{"OPS", "ops2"}}, key, "", true),
	} {
		expect.Equal(t, name, status(cookies), http.StatusUnauthorized)
	}

	cookies := signIn(nil, key, "", true)
	expect.Equal(t, "the right token", status(cookies), http.StatusOK)
	session := *cookies[len(cookies)-1]
	signature, _, _ := strings.Cut(session.Value, "~")
	session.Value = signature + "~" + base64.RawURLEncoding.EncodeToString([]byte(`{"name":"1","role":"admin"}`))
	expect.Equal(t, "its cookie with a higher role", status([]*http.Cookie{&session}), http.StatusUnauthorized)
	send(http.MethodPost, "/v1/session/end", cookies)
	expect.Equal(t, "a copy of its cookie, after signing out", status(cookies), http.StatusUnauthorized)
}

func TestGroupsGiveTheirHighestRole(t *testing.T) {
	all, err := parseGrants("cn=all=viewer, shop=support:login, bank=support:pin+sms, helpdesk=support")
	expect.NoError(t, err)
	for groups, want := range map[string]string{"cn=all": "viewer []", "cn=all shop": "support [login]", "shop bank": "support [login pin sms]", "shop helpdesk": "support []"} {
		who, _ := all.operatorFor(strings.Fields(groups))
		expect.Equal(t, groups, fmt.Sprint(who.Role, " ", who.Scenes), want)
	}
	for _, bad := range []string{"", "admin", "ops=root", "ops=admin:", "=admin"} {
		_, err := parseGrants(bad)
		expect.Equal(t, bad+" is refused", err != nil, true)
	}
}
