package httpgate

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/front/page"
)

// Relayed is a request that an application tells of through the API, and answers itself.
type Relayed struct {
	gate    *Gate
	Request decision.Request
	Header  http.Header
	// Secure means that the application got it over TLS.
	Secure bool
}

// Response is what the application sends its client, in place of its own.
type Response struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

// Relay takes a request whose client has been found.
func (g *Gate) Relay(req *decision.Request, header http.Header, secure bool) *Relayed {
	return &Relayed{gate: g, Request: *req, Header: header, Secure: secure}
}

// Admit judges the whole request. The response is nil if it may go on.
func (v *Relayed) Admit(ctx context.Context) (decision.Decision, *Response) {
	req := &v.Request
	target, _ := url.ParseRequestURI(req.Path) // one that cannot be parsed is none of iplock's own paths
	if target != nil && target.Path == page.Path {
		var w recorder
		v.gate.ServePagePath(&w, v.requestAt(target))
		return decision.Decision{}, w.response()
	}
	req.UserAgent = cmp.Or(req.UserAgent, first(v.Header, "User-Agent"))
	req.FromBrowser = len(v.Header["Accept-Language"]) > 0
	req.LoginsAsk = true
	length := first(v.Header, "Content-Length")
	d, refusal := v.gate.Admit(req, v.Header, length != "" && length != "0")
	if refusal != nil {
		return d, v.render(refusal)
	}
	if target != nil && target.Path == engine.InvitePath {
		var w recorder
		v.gate.acceptInvite(&w, v.requestAt(target).WithContext(ctx), req.IP)
		return d, w.response()
	}
	return d, nil
}

func (v *Relayed) requestAt(target *url.URL) *http.Request {
	r := v.asRequest()
	r.URL = target
	return r
}

// OfferPass lets a solved challenge in the headers count for a request.
func (v *Relayed) OfferPass() { v.Request.Solved, _ = v.gate.solvers(v.Request.IP, v.Header) }

// OfferLogin lets the device cookie and a solved challenge in the headers count for a login.
func (v *Relayed) OfferLogin() {
	req := &v.Request
	req.DeviceToken = cmp.Or(req.DeviceToken, cookieValue(v.Header, deviceCookie))
	req.UserAgent = cmp.Or(req.UserAgent, first(v.Header, "User-Agent"))
	_, req.Solved = v.gate.solvers(req.IP, v.Header)
}

// Refusal returns nil for an allow.
func (v *Relayed) Refusal(d *decision.Decision) *Response {
	if d.Allowed() {
		return nil
	}
	return v.render(v.gate.RefusalOf(&v.Request, d, faultOf(d)))
}

// LoginRefusal is [Relayed.Refusal] in a login's words.
func (v *Relayed) LoginRefusal(d decision.Decision) *Response {
	if d.Allowed() {
		return nil
	}
	return v.render(v.gate.refusalOfLogin(&v.Request, d, faultOf(&d)))
}

var errFault = errors.New("the store reported a fault")

func faultOf(d *decision.Decision) error {
	if d.Reason == decision.Fault {
		return errFault
	}
	return nil
}

// DeviceCookie returns the Set-Cookie header that adds a token to the browser's. The empty token gives none.
func (v *Relayed) DeviceCookie(token string) string {
	header := http.Header{}
	RememberDevice(header, v.asRequest(), token)
	return header.Get("Set-Cookie")
}

// QuotaHeaders returns what an allowed request's response tells of its limit.
func QuotaHeaders(d *decision.Decision) map[string]string {
	if !d.Allowed() {
		return nil
	}
	header := http.Header{}
	QuotaOf(d).Set(header)
	return flattened(header)
}

func (v *Relayed) asRequest() *http.Request {
	r := &http.Request{Method: v.Request.Method, Header: v.Header}
	if v.Secure {
		r.TLS = new(tls.ConnectionState)
	}
	return r
}

func (v *Relayed) render(refusal *Refusal) *Response {
	var w recorder
	v.gate.Refuse(&w, v.asRequest(), refusal)
	return w.response()
}

// recorder keeps what is written to it.
type recorder struct {
	strings.Builder
	header http.Header
	status int
}

func (w *recorder) Header() http.Header {
	if w.header == nil {
		w.header = http.Header{}
	}
	return w.header
}

func (w *recorder) WriteHeader(status int) { w.status = status }

func (w *recorder) response() *Response {
	return &Response{Status: w.status, Headers: flattened(w.header), Body: w.String()}
}

func flattened(header http.Header) map[string]string {
	flat := make(map[string]string, len(header))
	for name, lines := range header {
		flat[name] = strings.Join(lines, ", ")
	}
	return flat
}
