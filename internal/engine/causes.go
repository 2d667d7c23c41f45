package engine

import (
	"hash/maphash"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
)

// cause is what a request's headers showed, which its line in a log lacks.
type cause struct {
	embedded, fromBrowser bool
	at                    int64 // Unix seconds
}

func (e *Engine) causeKey(addr netip.Addr, path string) uint64 {
	type key struct {
		addr netip.Addr
		path string
	}
	return maphash.Comparable(e.seed, key{addr, path})
}

// keepCause remembers what a request's headers showed, if its response will be read from a log.
func (e *Engine) keepCause(c *call) {
	if c.req.AwaitsLog && (c.req.Embedded || c.req.FromBrowser) {
		e.causes.Put(e.causeKey(c.req.IP, c.target.Path.Clean), cause{c.req.Embedded, c.req.FromBrowser, e.Now().Unix()})
	}
}

// withCause returns a logged request with what was kept of it when it happened.
func (e *Engine) withCause(logged *decision.Request) *decision.Request {
	kept, known := e.causes.Get(e.causeKey(logged.IP, match.ParsePath(logged.Path).Clean))
	if !known || e.Now().Sub(time.Unix(kept.at, 0)) >= browsingSpan {
		return logged
	}
	req := *logged
	req.Embedded = kept.embedded
	req.FromBrowser = kept.fromBrowser
	return &req
}
