package forwardauth

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/front/page"
)

// defaultRoom is what a refusal's body may take of nginx's smallest buffer for headers. A
// larger one would be a 502, which lets the request through. An nginx with more says so in X-Iplock-Room.
const defaultRoom = 3200

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

var errTwoTargets = httpgate.NewRefusal(httpgate.KindInvalid, http.StatusBadRequest, "bad_request", "it names two addresses")

// takeURL reads the whole URL that ingress-nginx sends in place of a host and a target. Each kind of nginx
// passes the other's headers on from the client, so it reports false if the two disagree.
func (o *original) takeURL(whole string) (isClear bool) {
	scheme, rest, _ := strings.Cut(whole, "://")
	if scheme != "http" && scheme != "https" {
		return true
	}
	hostAndPort, path, _ := strings.Cut(rest, "/")
	host, target := (&url.URL{Host: hostAndPort}).Hostname(), "/"+path
	isClear = cmp.Or(o.target, target) == target && strings.EqualFold(cmp.Or(o.host, host), host)
	o.host = host
	o.target = target
	return isClear
}

// serveNginx answers every refusal with 403, since auth_request turns other
// statuses into 500. The real one travels in headers, which deploy/nginx unpacks.
func (h *Handler) serveNginx(w http.ResponseWriter, r *http.Request) {
	get := func(canonical string) string { return strings.Join(r.Header[canonical], ",") }
	o := original{get("X-Real-Ip"), get("X-Original-Method"), get("X-Original-Host"), get("X-Original-Uri")}
	isClear := o.takeURL(get("X-Original-Url"))
	if o.peer == "" || o.target == "" {
		misconfigured(w, "X-Real-IP or X-Original-URI")
		return
	}
	var quota httpgate.Quota
	var refusal *httpgate.Refusal
	switch {
	case !isClear:
		refusal = errTwoTargets
	case o.pageURL() != nil:
		refusal = errNotRouted
	default:
		quota, refusal = h.admit(r, o)
	}
	if refusal == nil {
		quota.Set(w.Header())
		return
	}
	room, _ := strconv.Atoi(get("X-Iplock-Room"))
	body := h.bodyWithin(max(room, defaultRoom), refusal, r.Header)
	header := w.Header()
	refusal.SetHeaders(header, r.Header)
	body.SetHeaders(header)
	header.Set(statusHeader, strconv.Itoa(refusal.Status))
	header.Set("X-Iplock-Type", body.Type)
	header.Set("X-Iplock-Body", oneLine.Replace(body.Text))
	w.WriteHeader(http.StatusForbidden)
}

// bodyWithin returns the best body that fits.
func (h *Handler) bodyWithin(room int, refusal *httpgate.Refusal, request http.Header) httpgate.Body {
	for _, shown := range []*page.Page{h.gate.Page, page.BuiltIn, page.Small} {
		if body := refusal.Body(shown, request); len(body.Text) <= room {
			return body
		}
	}
	return refusal.JSON()
}
