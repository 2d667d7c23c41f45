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
	// maxRepeats bounds what a client gains from a front that passes its own X-Request-ID on.
	maxRepeats = 3
)

// defaultRoom is what a refusal's body may take of nginx's smallest buffer for headers. A
// larger one would be a 502, which lets the request through. iplock.conf says that it has more.
const defaultRoom = 3200

// pass is the answer to a request that was counted and allowed. It holds no
// pointer, so that the garbage collector need not read the many that are kept.
type pass struct {
	quota   httpgate.Quota
	until   time.Duration // since the handler started
	repeats int
}

func (p pass) repeated() pass {
	p.repeats++
	return p
}

// holds reports whether the pass covers its latest repeat.
func (p pass) holds(now time.Duration) bool {
	return now < p.until && p.repeats <= maxRepeats
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

// serveNginx answers every refusal with 403, since auth_request turns other
// statuses into 500. The real one travels in headers, which deploy/nginx unpacks.
func (h *Handler) serveNginx(w http.ResponseWriter, r *http.Request) {
	get := func(canonical string) string { return strings.Join(r.Header[canonical], ",") }
	o := original{get("X-Real-Ip"), get("X-Original-Method"), get("X-Original-Host"), get("X-Original-Uri")}
	if o.peer == "" || o.target == "" {
		misconfigured(w, "X-Real-IP or X-Original-URI")
		return
	}
	id, now := get("X-Request-Id"), time.Since(h.started)
	key := maphash.Comparable(h.seed, [...]string{id, o.peer, o.method, o.host, o.target})
	if earlier, ok := h.passed.Update(key, pass.repeated); ok && earlier.holds(now) {
		earlier.quota.Set(w.Header())
		return
	}
	quota, refusal := h.admit(r, o)
	if refusal == nil {
		quota.Set(w.Header())
		if id != "" {
			h.passed.Keep(key, pass{quota: quota, until: now + passLife})
		}
		return
	}
	room, _ := strconv.Atoi(get("X-Iplock-Room"))
	contentType, body := refusal.Body(h.gate.Page, r.Header)
	if len(body) > max(room, defaultRoom) {
		contentType, body = refusal.Body(nil, r.Header)
	}
	header := w.Header()
	refusal.SetHeaders(header, r.Header)
	header.Set("X-Iplock-Status", strconv.Itoa(refusal.Status))
	header.Set("X-Iplock-Type", contentType)
	header.Set("X-Iplock-Body", oneLine.Replace(body))
	w.WriteHeader(http.StatusForbidden)
}
