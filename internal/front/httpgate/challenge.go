package httpgate

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/challenge"
	"github.com/iplock/iplock/internal/node"
)

// Challenge returns the answer that asks a client for a proof of work.
func Challenge(n *node.Node, req *decision.Request, d *decision.Decision) *Refusal {
	return &Refusal{
		Status: http.StatusTooManyRequests, Decision: *d, Challenge: challenge.Issue(n, req.IP), Reload: req.Method == http.MethodGet,
		Message: "Your browser has to pass a short check before it can go on.",
	}
}

// Resume lets the page send a form again once the challenge is solved, but only
// if the form came from this site: the page must not launder a forged one.
func (r *Refusal) Resume(req *http.Request) {
	if r.Challenge == nil {
		return
	}
	origin, _ := url.Parse(req.Header.Get("Origin"))
	ownPage := req.Header.Get("Sec-Fetch-Site") == "same-origin" || req.Header.Get("Sec-Fetch-Site") == "" && origin != nil && origin.Host == req.Host
	if req.Method != http.MethodPost || !ownPage || !strings.HasPrefix(req.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		return
	}
	if r.Form = req.PostForm; r.Form == nil { // unless the application has read the body already
		body, _ := peekBody(req)
		r.Form, _ = url.ParseQuery(string(body))
	}
}
