package httpgate

import (
	"cmp"
	"net/http"
	"time"

	"github.com/iplock/iplock/internal/state/device"
)

const (
	deviceCookie   = "iplock_device"
	solutionCookie = "iplock_challenge"
	solutionHeader = "X-Iplock-Challenge"

	// The policy decides how long a token is good. The cookie is kept for as long as browsers allow.
	deviceCookieLife = 400 * 24 * time.Hour
)

func cookieValue(header http.Header, name string) string {
	if cookie, err := (&http.Request{Header: header}).Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

// DeviceToken returns the tokens that the browser holds.
func DeviceToken(r *http.Request) string { return cookieValue(r.Header, deviceCookie) }

// RememberDevice adds tokens to the browser's cookie. The empty token changes nothing.
func RememberDevice(header http.Header, r *http.Request, tokens ...string) {
	if cmp.Or(tokens...) == "" {
		return
	}
	kept := DeviceToken(r)
	for _, token := range tokens {
		if token != "" {
			kept = device.Keep(kept, token)
		}
	}
	cookie := http.Cookie{ //nolint:gosec // Secure wherever the site has TLS
		Name: deviceCookie, Value: kept, Path: "/", MaxAge: int(deviceCookieLife.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	}
	header.Add("Set-Cookie", cookie.String())
}
