package api

import (
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
)

const (
	maxID = 128
	// An open attempt is given out again for repeatsFor, and at most maxRepeats times: each may stand for a password that was checked.
	repeatsFor     = 30 * time.Second
	maxRepeats     = 5
	maxRepeatables = 10_000
)

var errReusedID = decision.Invalid("id", "it has been sent over %d times: make a random one for each attempt", maxRepeats)

// repeats gives a call that is sent again the attempt that it was given before.
type repeats struct {
	isOpen func(*engine.Ticket) bool
	seed   maphash.Seed
	byID   *recent.Map[uint64, *firstCall]
}

type firstCall struct {
	mu      sync.Mutex // held while the attempt is begun
	answer  begun
	at      time.Time
	repeats int
}

func newRepeats(isOpen func(*engine.Ticket) bool) *repeats {
	return &repeats{isOpen: isOpen, seed: maphash.MakeSeed(), byID: recent.New[uint64, *firstCall](maxRepeatables)}
}

// once calls begin unless the same call has an open attempt already. Under one id, another account or password is another call.
func (r *repeats) once(in *beginBody, req *decision.Request, now time.Time, begin func() (begun, error)) (begun, error) {
	switch {
	case in.ID == "":
		return begin()
	case len(in.ID) > maxID:
		return begun{}, decision.Invalid("id", "it is over %d bytes", maxID)
	}
	key := maphash.Comparable(r.seed, [...]string{in.ID, in.Scene, in.Account, in.PasswordFingerprint, req.IP.String(), fmt.Sprintf("%q", in.Attrs)})
	first := r.byID.Keep(key, new(firstCall))
	first.mu.Lock()
	defer first.mu.Unlock()
	if ticket, err := engine.ParseTicket(first.answer.Attempt); err == nil && now.Sub(first.at) < repeatsFor && r.isOpen(ticket) {
		first.repeats++
		if first.repeats > maxRepeats {
			return begun{}, errReusedID
		}
		return first.answer, nil
	}
	answer, err := begin()
	if answer.Attempt != "" {
		first.answer = answer
		first.at = now
		first.repeats = 0
	}
	return answer, err
}
