package httpgate

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/decision"
)

// Kind is what a visitor is told. An operator's page can tell them apart, so the values are fixed.
type Kind string

// The kinds of refusal.
const (
	KindLimit       Kind = "limit"       // too many requests
	KindLogin       Kind = "login"       // too many failed logins
	KindDenied      Kind = "denied"      // waiting does not help
	KindChallenge   Kind = "challenge"   // a proof of work is due
	KindInvalid     Kind = "invalid"     // the request is malformed
	KindUnavailable Kind = "unavailable" // iplock cannot decide just now, or the application is down
)

// Refusal is the answer to a request that may not go on.
type Refusal struct {
	Kind   Kind
	Status int
	// Message is for the end user: it never says which rule hit, or whether an account exists.
	Message  string
	Decision decision.Decision

	// Challenge is set if a proof of work would let the client in. The page then sends Form, or reloads.
	Challenge json.RawMessage
	Form      []FormField
	Reload    bool
}

// ApplicationDown is the reverse proxy's answer when it gets none itself.
var ApplicationDown = &Refusal{Kind: KindUnavailable, Status: http.StatusBadGateway, Message: "The site did not answer. Try again in a moment."}

// RefusalOf returns nil for an allow.
func (g *Gate) RefusalOf(req *decision.Request, d *decision.Decision, err error) *Refusal {
	switch {
	case d.Allowed():
		return nil
	case d.Verdict == decision.Challenge:
		return g.challengeOf(req, d)
	case errors.Is(err, decision.ErrInvalid):
		return &Refusal{Kind: KindInvalid, Status: http.StatusBadRequest, Decision: *d, Message: "The request is not valid (" + err.Error() + ")."}
	case err != nil || d.Reason == decision.Outage:
		return &Refusal{Kind: KindUnavailable, Status: http.StatusServiceUnavailable, Decision: *d, Message: "This cannot be done just now. Try again in a moment."}
	case d.RetryAfter == 0 && d.Reason == decision.Limit: // a trap that has banned nobody; in a log, only 429 is known for iplock's own
		return &Refusal{Kind: KindDenied, Status: http.StatusTooManyRequests, Decision: *d, Message: "This page is not available."}
	case d.RetryAfter == 0:
		return &Refusal{Kind: KindDenied, Status: http.StatusForbidden, Decision: *d, Message: "Access from your address is not allowed."}
	}
	return &Refusal{Kind: KindLimit, Status: http.StatusTooManyRequests, Decision: *d, Message: "Too many requests. Try again in " + inWords(d.RetryAfter) + "."}
}

// asLogin words a refusal for someone who is logging in.
func asLogin(r *Refusal) *Refusal {
	switch {
	case r.Kind == KindLimit && r.Decision.Reason != decision.Busy:
		r.Kind = KindLogin
		r.Message = "Too many failed logins. Try again in " + inWords(r.Decision.RetryAfter) + "."
	case r.Kind == KindDenied:
		r.Message = "This login is not allowed."
	}
	return r
}

// inWords rounds up, so that the wait is never too short.
func inWords(wait time.Duration) string {
	unit, name := time.Second, "second"
	switch {
	case wait > 48*time.Hour:
		unit, name = 24*time.Hour, "day"
	case wait > 2*time.Hour:
		unit, name = time.Hour, "hour"
	case wait > 90*time.Second:
		unit, name = time.Minute, "minute"
	case wait == time.Second:
		return "1 second"
	}
	return fmt.Sprintf("%d %ss", roundUp(wait, unit), name)
}

func roundUp(wait, unit time.Duration) int { return int((wait + unit - 1) / unit) }

// Reference is the code that support can look up.
func (r *Refusal) Reference() string { return r.Decision.Reference.String() }

// SetHeaders sets what clients read of a refusal, given the request's headers.
func (r *Refusal) SetHeaders(header, request http.Header) {
	header.Set("Cache-Control", "no-store")
	if wait := r.Decision.RetryAfter; wait > 0 {
		header.Set("Retry-After", seconds(wait))
	}
	if r.Status == http.StatusTooManyRequests && r.Kind != KindDenied {
		Quota{Limit: r.Decision.Limit, Reset: r.Decision.RetryAfter}.Set(header)
	}
	// A refusal holds no secret, so any page may read it. A form is only ever echoed to the site's own.
	if origin := request.Get("Origin"); origin != "" && len(origin) <= 300 {
		if header.Get("Access-Control-Allow-Origin") == "" {
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Allow-Credentials", "true")
		}
		header.Add("Access-Control-Expose-Headers", "Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset")
	}
}

// Body is a page for a browser and JSON for any other client. The nil page is the built-in one.
func (r *Refusal) Body(page *Page, request http.Header) (contentType, body string) {
	if wantsPage(request) {
		return "text/html; charset=utf-8", page.render(r, request)
	}
	code := strings.ToLower(strings.ReplaceAll(http.StatusText(r.Status), " ", "_"))
	if r.Challenge != nil {
		code = "challenge_required"
	}
	text, _ := json.Marshal(struct { // plain data always encodes
		Error      string          `json:"error"`
		Message    string          `json:"message"`
		RetryAfter int             `json:"retry_after,omitempty"`
		Reference  string          `json:"reference,omitempty"`
		Challenge  json.RawMessage `json:"challenge,omitempty"`
	}{code, r.Message, int(r.Decision.RetryAfter.Seconds()), r.Reference(), r.Challenge})
	return "application/json", string(text)
}

// Refuse sends a whole refusal.
func (g *Gate) Refuse(w http.ResponseWriter, r *http.Request, refusal *Refusal) {
	refusal.SetHeaders(w.Header(), r.Header)
	if g.Render != nil && refusal.Challenge == nil {
		g.Render(w, r, refusal)
		return
	}
	contentType, body := refusal.Body(g.Page, r.Header)
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(refusal.Status)
	fmt.Fprintln(w, body) //nolint:gosec // escaped by its template or encoder
}

// gRPC's codes. A client takes HTTP's 429 for Unavailable, and retries at once.
var grpcCodes = map[Kind]string{KindLimit: "8", KindLogin: "8", KindChallenge: "8", KindDenied: "7", KindInvalid: "3", KindUnavailable: "14"}

func isGRPC(r *http.Request) bool {
	return strings.HasPrefix(first(r.Header, "Content-Type"), "application/grpc")
}

// refuseGRPC answers with status 200, so it is not for a proxy that asks whether to let a request through.
func refuseGRPC(w http.ResponseWriter, r *http.Request, refusal *Refusal) {
	header := w.Header()
	refusal.SetHeaders(header, r.Header)
	header.Set("Content-Type", first(r.Header, "Content-Type"))
	header.Set("Grpc-Status", grpcCodes[refusal.Kind])
	header.Set("Grpc-Message", url.PathEscape(refusal.Message))
	if wait := refusal.Decision.RetryAfter; wait > 0 {
		header.Set("Grpc-Retry-Pushback-Ms", strconv.FormatInt(wait.Milliseconds(), 10))
	}
	w.WriteHeader(http.StatusOK)
}
