package history

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// tapeLength logins are kept, and as many other calls, so that requests do not crowd the logins out.
	tapeLength = 10_000
	// Longer text is cut, which bounds a tape at a few megabytes.
	maxTaped = 128
)

// Verb is the kind of a call.
type Verb uint8

// The verbs.
const (
	Checked Verb = iota // in a named scene
	CheckedTraffic
	Observed
	LoggedIn
)

// Call is one that was let through.
type Call struct {
	At                 int64 // Unix milliseconds
	IP                 netip.Addr
	Verb               Verb
	Status             int16
	Prompted, Embedded bool
	Outcome            Outcome
	// Account is as keys have it.
	Scene, Account     string
	Method, Host, Path string
}

// Tape has a node's latest calls, on which another policy can be tried. It is only in memory, and safe for concurrent use.
type Tape struct {
	mu             sync.Mutex
	logins, others ring
}

type ring struct {
	calls []Call
	next  int
}

// Add leaves out a path's query, which may hold a secret.
func (t *Tape) Add(call Call) {
	call.Path, _, _ = strings.Cut(call.Path, "?")
	for _, text := range [...]*string{&call.Scene, &call.Account, &call.Method, &call.Host, &call.Path} {
		*text = strings.Clone((*text)[:min(len(*text), maxTaped)]) // or the whole request would be kept
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r := &t.others
	if call.Verb == LoggedIn {
		r = &t.logins
	}
	if len(r.calls) < tapeLength {
		r.calls = append(r.calls, call)
		return
	}
	r.calls[r.next] = call
	r.next = (r.next + 1) % tapeLength
}

// Since returns the calls after a time, the oldest first.
func (t *Tape) Since(start time.Time) (calls []Call) {
	t.mu.Lock()
	for _, r := range []*ring{&t.logins, &t.others} {
		calls = slices.Concat(calls, r.calls[r.next:], r.calls[:r.next])
	}
	t.mu.Unlock()
	slices.SortStableFunc(calls, func(a, b Call) int { return cmp.Compare(a.At, b.At) })
	return slices.DeleteFunc(calls, func(call Call) bool { return call.At < start.UnixMilli() })
}

// Erase takes an account's name out of its calls.
func (t *Tape) Erase(account string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, calls := range [][]Call{t.logins.calls, t.others.calls} {
		for i := range calls {
			if calls[i].Account == account {
				calls[i].Account = ""
			}
		}
	}
}
