package httpgate

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
)

// attempt is a login that the gate began for the application.
type attempt struct {
	login  *plan.Scene
	ticket *engine.Ticket
}

// beginLogins begins an attempt in each login scene that matches. After a refusal none is left open.
func (v *visit) beginLogins() *Refusal {
	for _, login := range v.Node.Plan().Logins(&v.req) {
		if refusal := v.beginLogin(login); refusal != nil {
			v.outermost.unreached.Store(true)
			v.settleLogins(0, nil)
			return refusal
		}
	}
	return nil
}

func (v *visit) beginLogin(login *plan.Scene) *Refusal {
	req := v.req
	account, tries, unreadable := accountOf(v.r, login.Login)
	if !tries || unreadable != nil && !login.Shadow {
		return unreadable
	}
	req.Account, req.DeviceToken = account, DeviceToken(v.r)
	d, ticket, err := v.Node.Begin(v.r.Context(), login.Name, &req)
	d.Limit = 0 // it would tell which rule hit
	if ticket != nil {
		v.attempts = append(v.attempts, attempt{login, ticket})
	}
	return refusalOf(v.Node, &req, &d, err)
}

// hangUpGrace is how long the application has to answer a request with Basic credentials that its client dropped.
const hangUpGrace = 5 * time.Second

// outlastHangUp returns the request for the application. Under Basic authentication every image is an
// attempt, and a browser drops those when it leaves a page: their hang-ups must not lock the account.
func (v *visit) outlastHangUp() *http.Request {
	if len(v.attempts) == 0 || v.r.ContentLength != 0 || slices.ContainsFunc(v.attempts, func(a attempt) bool { return !a.login.Login.BasicAuth }) {
		return v.r
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(v.r.Context()))
	context.AfterFunc(v.r.Context(), func() { time.AfterFunc(hangUpGrace, cancel) })
	v.r = v.r.WithContext(ctx)
	return v.r
}

func (v *visit) settleLogins(status int, header http.Header) {
	var tokens []string
	for _, a := range v.attempts {
		next, _ := v.Node.Settle(a.ticket, v.outcome(a.login, status, header)) // the engine reports faults
		tokens = append(tokens, next.DeviceToken)
	}
	RememberDevice(header, v.r, tokens...)
}

func (v *visit) outcome(login *plan.Scene, status int, header http.Header) decision.Outcome {
	switch {
	case v.outermost.unreached.Load():
		return decision.Cancel
	case status == 0 || v.r.Context().Err() != nil: // or hanging up could provoke the response that cancels
		return decision.Failure
	case v.fits(&login.Login.Success, status, header):
		return decision.Success
	case login.Login.Cancel != nil && v.fits(login.Login.Cancel, status, header):
		return decision.Cancel
	}
	return decision.Failure
}

func (v *visit) fits(want *policy.Response, status int, header http.Header) bool {
	return (len(want.Status) == 0 || slices.Contains(want.Status, status)) &&
		(len(want.Location) == 0 || v.redirectsTo(want.Location, header.Get("Location"))) &&
		(want.Cookie == "" || setsCookie(want.Cookie, header))
}

func (v *visit) redirectsTo(globs []string, location string) bool {
	target, err := v.r.URL.Parse(location)
	return err == nil && location != "" && match.CompileGlobs(globs).Fit(match.ParsePath("/"+target.EscapedPath()).Clean)
}

// setsCookie ignores a cookie that is being deleted, as many applications do after a failure.
func setsCookie(pattern string, header http.Header) bool {
	return slices.ContainsFunc((&http.Response{Header: header}).Cookies(), func(c *http.Cookie) bool {
		named, _ := path.Match(pattern, c.Name)
		expired := c.MaxAge < 0 || c.MaxAge == 0 && !c.Expires.IsZero() && c.Expires.Before(time.Now())
		return named && !expired && strings.TrimSpace(c.Value) != ""
	})
}
