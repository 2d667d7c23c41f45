package httpgate

import (
	"sync"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/plan"
)

// A place is renewed this many times in each attempt_timeout, so that one renewal may fail.
const renewalsPerTimeout = 3

// place is a request's room in a concurrent scene. It lasts as long as the request, and lapses if the node dies.
type place struct {
	engine   verbs
	ticket   *engine.Ticket
	interval time.Duration

	mu       sync.Mutex // keeps a renewal from following the release
	renewal  *time.Timer
	released bool
}

// takePlaces comes before the rules that count requests, so that a request without a place spends nothing there.
func (v *visit) takePlaces() *Refusal {
	scenes := v.Node.Plan().ConcurrentScenes
	if len(scenes) == 0 || v.r.ContentLength == 0 && v.isPreflight(v.req.Method, v.r.Header) {
		return nil
	}
	target := plan.TargetOf(&v.req)
	for _, scene := range scenes {
		if !scene.Matcher.Fits(&target) {
			continue
		}
		d, ticket, err := v.engine.Begin(v.r.Context(), scene.Name, &v.req)
		if ticket == nil {
			return v.refusalOfTraffic(&v.req, &d, err)
		}
		p := &place{engine: v.engine, ticket: ticket, interval: scene.AttemptTimeout / renewalsPerTimeout}
		p.mu.Lock()
		p.renewal = time.AfterFunc(p.interval, p.renew)
		p.mu.Unlock()
		v.places = append(v.places, p)
	}
	return nil
}

func (v *visit) releasePlaces() {
	for _, p := range v.places {
		p.release()
	}
}

func (p *place) renew() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.released {
		p.renewal.Reset(p.interval)
		p.engine.Renew(p.ticket)
	}
}

func (p *place) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.released = true
	p.renewal.Stop()
	_, _ = p.engine.Settle(p.ticket, decision.Cancel) // the engine reports faults
}
