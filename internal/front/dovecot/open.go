package dovecot

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/engine"
)

const (
	maxOpen = 50_000
	// maxTogether attempts are kept for one client. Limits refuse long before.
	maxTogether = 64
)

// attempt is one that awaits its report.
type attempt struct {
	login, pwhash string
	ticket        *engine.Ticket
	began         time.Time
}

// openAttempts pairs Dovecot's calls. A passdb may rewrite bob to bob@example.org between them, which changes pwhash too.
type openAttempts struct {
	seed     maphash.Seed
	mu       sync.Mutex
	byClient *recent.Map[uint64, []attempt]
}

func newOpenAttempts() *openAttempts {
	return &openAttempts{seed: maphash.MakeSeed(), byClient: recent.New[uint64, []attempt](maxOpen)}
}

// clientOf is the same for all calls of a login. Postfix's have no session, so the name without its domain stands in.
func (o *openAttempts) clientOf(scene string, call *Call) uint64 {
	name := ""
	if call.SessionID == "" {
		name, _, _ = strings.Cut(strings.ToLower(call.Login), "@")
	}
	return maphash.Comparable(o.seed, [...]string{scene, call.Remote, call.Protocol, call.SessionID, name})
}

// indexOf prefers the attempt that the call names exactly. Otherwise it is one of another name, which may have been rewritten.
func indexOf(attempts []attempt, call *Call) (index int, exact bool) {
	index = slices.IndexFunc(attempts, func(a attempt) bool { return a.login == call.Login && a.pwhash == call.Pwhash })
	if index >= 0 {
		return index, true
	}
	return slices.IndexFunc(attempts, func(a attempt) bool { return a.login != call.Login }), false
}

// has reports whether the call asks again about an attempt that is open and younger than maxAge.
// Only within a session is another name taken for that: without one it may be another guess.
func (o *openAttempts) has(scene string, call *Call, maxAge time.Duration) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	attempts, _ := o.byClient.Get(o.clientOf(scene, call))
	i, exact := indexOf(attempts, call)
	return i >= 0 && (exact || call.SessionID != "") && time.Since(attempts[i].began) < maxAge
}

// add keeps a ticket. It returns the one that it replaces, if the same login was open.
func (o *openAttempts) add(scene string, call *Call, ticket *engine.Ticket) (replaced *engine.Ticket) {
	o.mu.Lock()
	defer o.mu.Unlock()
	client := o.clientOf(scene, call)
	attempts, _ := o.byClient.Get(client)
	if i, exact := indexOf(attempts, call); exact {
		replaced = attempts[i].ticket
		attempts = slices.Delete(attempts, i, i+1)
	}
	attempts = append(attempts, attempt{call.Login, call.Pwhash, ticket, time.Now()})
	o.byClient.Put(client, attempts[max(0, len(attempts)-maxTogether):])
	return replaced
}

// take returns the ticket that a report is about, or nil.
func (o *openAttempts) take(scene string, call *Call) *engine.Ticket {
	o.mu.Lock()
	defer o.mu.Unlock()
	client := o.clientOf(scene, call)
	attempts, _ := o.byClient.Take(client)
	var ticket *engine.Ticket
	if i, _ := indexOf(attempts, call); i >= 0 {
		ticket = attempts[i].ticket
		attempts = slices.Delete(attempts, i, i+1)
	}
	if len(attempts) > 0 {
		o.byClient.Put(client, attempts)
	}
	return ticket
}
