package httpgate

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/node"
)

//go:embed refusal.html
var refusalHTML string

// The page is one line, because nginx receives it in a header.
var refusalPage = template.Must(template.New("refusal").Parse(strings.ReplaceAll(refusalHTML, "\n", "")))

// Refusal is the answer to a request that may not go on.
type Refusal struct {
	Status int
	// Message is for the end user: it never says which rule hit, or whether an account exists.
	Message  string
	Decision decision.Decision

	// Challenge is set if a proof of work would let the client in. The page then sends Form again, or reloads.
	Challenge json.RawMessage
	Form      url.Values
	Reload    bool
}

func refusalOf(n *node.Node, req *decision.Request, d *decision.Decision, err error) *Refusal {
	if d.Allowed() {
		return nil
	} else if d.Verdict == decision.Challenge {
		return Challenge(n, req, d)
	}
	r := &Refusal{Decision: *d}
	switch {
	case errors.Is(err, decision.ErrInvalid):
		r.Status, r.Message = http.StatusBadRequest, "The request is not valid ("+err.Error()+")."
	case err != nil || d.Reason == decision.Outage:
		r.Status, r.Message = http.StatusServiceUnavailable, "This cannot be done just now. Try again in a moment."
	case d.RetryAfter == 0:
		r.Status, r.Message = http.StatusForbidden, "Access from your address is not allowed."
	default:
		r.Status, r.Message = http.StatusTooManyRequests, "Too many requests. Try again in "+inWords(d.RetryAfter)+"."
	}
	return r
}

// inWords rounds up, so that the wait is never too short.
func inWords(wait time.Duration) string {
	unit, name := time.Second, "second"
	if wait > 2*time.Hour {
		unit, name = time.Hour, "hour"
	} else if wait > 90*time.Second {
		unit, name = time.Minute, "minute"
	}
	if wait == time.Second {
		return "1 second"
	}
	return fmt.Sprintf("%d %ss", (wait+unit-1)/unit, name)
}

// Title is the status in words.
func (r *Refusal) Title() string {
	if r.Challenge != nil {
		return "Challenge Required"
	}
	return http.StatusText(r.Status)
}

// Reference is the code that support can look up.
func (r *Refusal) Reference() string { return r.Decision.Reference.String() }

// SetHeaders sets what clients read of a refusal, given the request's headers.
func (r *Refusal) SetHeaders(header, request http.Header) {
	header.Set("Cache-Control", "no-store")
	if wait := r.Decision.RetryAfter; wait > 0 {
		header.Set("Retry-After", seconds(wait))
	}
	if r.Status == http.StatusTooManyRequests {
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

// Body is a page for a browser and JSON for any other client, on one line.
func (r *Refusal) Body(request http.Header) (contentType, body string) {
	if strings.Contains(request.Get("Accept"), "text/html") {
		var page strings.Builder
		_ = refusalPage.Execute(&page, r) // a fixed template, writing to memory
		return "text/html; charset=utf-8", page.String()
	}
	text, _ := json.Marshal(struct { // plain data always encodes
		Error      string          `json:"error"`
		Message    string          `json:"message"`
		RetryAfter int             `json:"retry_after,omitempty"`
		Reference  string          `json:"reference,omitempty"`
		Challenge  json.RawMessage `json:"challenge,omitempty"`
	}{strings.ToLower(strings.ReplaceAll(r.Title(), " ", "_")), r.Message, int(r.Decision.RetryAfter.Seconds()), r.Reference(), r.Challenge})
	return "application/json", string(text)
}

// Write sends the whole refusal.
func (r *Refusal) Write(w http.ResponseWriter, request http.Header) {
	contentType, body := r.Body(request)
	r.SetHeaders(w.Header(), request)
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(r.Status)
	fmt.Fprintln(w, body) //nolint:gosec // escaped by its template or encoder
}

// Quota is what the X-RateLimit headers tell.
type Quota struct {
	Limit, Remaining int
	Reset            time.Duration
}

// QuotaOf returns the quota of the rule with the least room left.
func QuotaOf(d *decision.Decision) Quota { return Quota{d.Limit, d.Remaining, d.Reset} }

// Set writes nothing if no rule counted.
func (q Quota) Set(header http.Header) {
	if q == (Quota{}) {
		return
	}
	values := [...]string{strconv.Itoa(q.Limit), strconv.Itoa(q.Remaining), seconds(q.Reset)}
	if q.Limit > 0 {
		header["X-Ratelimit-Limit"] = values[0:1:1]
	}
	header["X-Ratelimit-Remaining"], header["X-Ratelimit-Reset"] = values[1:2:2], values[2:3:3]
}

func seconds(d time.Duration) string { return strconv.Itoa(int(d / time.Second)) }
