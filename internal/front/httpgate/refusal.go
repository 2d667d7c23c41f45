package httpgate

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/page"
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
	// Message is for the end user, in English: it never says which rule hit, or whether an account exists.
	Message  string
	Decision decision.Decision

	// Challenge is set if a proof of work would let the client in.
	Challenge json.RawMessage

	// phrase is the key of what a page says, and detail fills its placeholder.
	phrase, detail string
	// With reload, a page repeats the request by reloading. Otherwise it sends form, if there is one.
	reload bool
	form   *page.Form
}

// NewRefusal takes the key of a phrase in the page's message files, and a detail if that phrase has room for one.
func NewRefusal(kind Kind, status int, phrase, detail string) *Refusal {
	return &Refusal{Kind: kind, Status: status, Message: page.English.Say(phrase, detail), phrase: phrase, detail: detail}
}

// ApplicationDown is the reverse proxy's answer when it gets none itself.
var ApplicationDown = NewRefusal(KindUnavailable, http.StatusBadGateway, "site_down", "")

// RefusalOf returns nil for an allow.
func (g *Gate) RefusalOf(req *decision.Request, d *decision.Decision, err error) *Refusal {
	if d.Allowed() {
		return nil
	}
	if d.Verdict == decision.Challenge {
		return g.challengeOf(req, d)
	}
	refusal := denialOf(d, err)
	refusal.Decision = *d
	refusal.reload = req.Method == http.MethodGet
	return refusal
}

func denialOf(d *decision.Decision, err error) *Refusal {
	switch {
	case errors.Is(err, decision.ErrInvalid):
		return NewRefusal(KindInvalid, http.StatusBadRequest, "bad_request", err.Error())
	case err != nil || d.Reason == decision.Outage:
		return NewRefusal(KindUnavailable, http.StatusServiceUnavailable, "not_now", "")
	case d.RetryAfter == 0 && d.Reason == decision.Limit: // a trap that made no ban. A 429 is not counted again from the access log
		return NewRefusal(KindDenied, http.StatusTooManyRequests, "page_denied", "")
	case d.RetryAfter == 0:
		return NewRefusal(KindDenied, http.StatusForbidden, "address_denied", "")
	}
	message := "Too many requests. Try again in " + page.English.Wait(d.RetryAfter) + "."
	return &Refusal{Kind: KindLimit, Status: http.StatusTooManyRequests, Message: message, phrase: "try_again_in"} // a page's title says the rest
}

// refusalOfLogin words a refusal for someone who is logging in.
func (g *Gate) refusalOfLogin(req *decision.Request, d decision.Decision, err error) *Refusal {
	d.Limit = 0 // it would tell which rule hit
	r := g.RefusalOf(req, &d, err)
	switch {
	case r.Kind == KindLimit && r.Decision.Reason != decision.Busy:
		r.Kind = KindLogin
		r.Message = "Too many failed logins. Try again in " + page.English.Wait(r.Decision.RetryAfter) + "."
	case r.Kind == KindDenied:
		r.phrase = "login_denied"
		r.Message = page.English.Say(r.phrase, "")
	}
	return r
}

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
	// A refusal holds no secret, so any page may read it, unless it echoes a form and the names of its cookies.
	if origin := request.Get("Origin"); origin != "" && len(origin) <= 300 && r.form == nil {
		if header.Get("Access-Control-Allow-Origin") == "" {
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Allow-Credentials", "true")
		}
		header.Add("Access-Control-Expose-Headers", "Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset")
	}
}

// Refuse sends a whole refusal.
func (g *Gate) Refuse(w http.ResponseWriter, r *http.Request, refusal *Refusal) {
	refusal.SetHeaders(w.Header(), r.Header)
	if g.Render != nil && refusal.Challenge == nil {
		g.Render(w, r, refusal)
		return
	}
	body := refusal.Body(g.Page, r.Header)
	body.SetHeaders(w.Header())
	w.Header().Set("Content-Type", body.Type)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(refusal.Status)
	fmt.Fprintln(w, body.Text)
}

// gRPC's codes. A client takes HTTP's 429 for Unavailable, and retries at once.
const (
	grpcInvalidArgument   = 3
	grpcPermissionDenied  = 7
	grpcResourceExhausted = 8
	grpcUnavailable       = 14
)

var grpcCodes = map[Kind]uint32{
	KindLimit: grpcResourceExhausted, KindLogin: grpcResourceExhausted, KindChallenge: grpcResourceExhausted,
	KindDenied: grpcPermissionDenied, KindInvalid: grpcInvalidArgument, KindUnavailable: grpcUnavailable,
}

// GRPCCode is the refusal's status for a client of gRPC.
func (r *Refusal) GRPCCode() uint32 { return grpcCodes[r.Kind] }

func isGRPC(r *http.Request) bool {
	return strings.HasPrefix(first(r.Header, "Content-Type"), "application/grpc")
}

// refuseGRPC answers with status 200, so it is not for a proxy that asks whether to let a request through.
func refuseGRPC(w http.ResponseWriter, r *http.Request, refusal *Refusal) {
	header := w.Header()
	refusal.SetHeaders(header, r.Header)
	header.Set("Content-Type", first(r.Header, "Content-Type"))
	header.Set("Grpc-Status", fmt.Sprint(refusal.GRPCCode()))
	header.Set("Grpc-Message", url.PathEscape(refusal.Message))
	if wait := refusal.Decision.RetryAfter; wait > 0 {
		header.Set("Grpc-Retry-Pushback-Ms", strconv.FormatInt(wait.Milliseconds(), 10))
	}
	w.WriteHeader(http.StatusOK)
}
