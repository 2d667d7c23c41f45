package httpgate

import (
	"net/http"
	"strconv"
	"time"

	"github.com/iplock/iplock/internal/decision"
)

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
