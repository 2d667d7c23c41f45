package forwardauth

import (
	"hash/maphash"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/front/httpgate"
)

// nginx asks again, under the same id, after index, try_files or error_page.
const (
	maxPasses = 32_000
	passLife  = time.Minute
)

// pass is the answer to a request that was counted and allowed.
type pass struct {
	quota httpgate.Quota
	until int64 // Unix seconds
}

// serveNginx answers every refusal with 403, since auth_request turns other
// statuses into 500. The real one travels in headers, which deploy/nginx unpacks.
func (h *Handler) serveNginx(w http.ResponseWriter, r *http.Request) {
	get := func(canonical string) string { return strings.Join(r.Header[canonical], ",") }
	o := original{get("X-Real-Ip"), get("X-Original-Method"), get("X-Original-Host"), get("X-Original-Uri")}
	if o.peer == "" || o.target == "" {
		misconfigured(w, "X-Real-IP or X-Original-URI")
		return
	}
	id, now := get("X-Request-Id"), time.Now()
	key := maphash.Comparable(h.seed, [...]string{id, o.peer, o.target})
	if earlier, ok := h.passed.Get(key); ok && now.Unix() < earlier.until {
		earlier.quota.Set(w.Header())
		return
	}
	quota, refusal := h.admit(r, o)
	if refusal == nil {
		if quota.Set(w.Header()); id != "" {
			h.passed.Put(key, pass{quota, now.Add(passLife).Unix()})
		}
		return
	}
	contentType, body := refusal.Body(r.Header)
	header := w.Header()
	refusal.SetHeaders(header, r.Header)
	header.Set("X-Iplock-Status", strconv.Itoa(refusal.Status))
	header.Set("X-Iplock-Type", contentType)
	header.Set("X-Iplock-Body", body)
	w.WriteHeader(http.StatusForbidden)
}
