package history

import (
	"context"
	"encoding/json"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/store"
)

const (
	// FlushInterval is how often [Recorder.Flush] should be called.
	FlushInterval = 500 * time.Millisecond
	// maxQueued attempts are written at each flush. Of a flood the rest are only counted in its attack.
	maxQueued = 150
	// maxEachMinute attempts of one subject are written, so that it does not fill the box that it shares.
	maxEachMinute = 30
)

// Seen is an attempt as the engine has it.
type Seen struct {
	At      time.Time
	Scene   string
	Account string
	Client  netip.Prefix
	Outcome Outcome
	Rule    string
	// ByStranger means that the account did not know the client.
	ByStranger bool
}

// Recorder collects what decisions have seen. It is safe for concurrent use.
type Recorder struct {
	Trials Trials
	// Tape is nil unless the policy can be edited while the node runs.
	Tape atomic.Pointer[Tape]

	mu      sync.Mutex
	stopped []Seen
	limits  []store.Note
	tallies map[string]*sceneTally

	// flushing guards the fields below.
	flushing sync.Mutex
	minute   time.Time
	written  map[string]int // this minute, by box and subject
	serial   uint8
}

// Note counts an attempt towards an attack's size. With keep, its address and account are counted too, and it is written if it was stopped.
func (r *Recorder) Note(seen Seen, keep bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tally := r.tallies[seen.Scene]; tally != nil {
		tally.current.add(&seen, keep)
	}
	isStopped := seen.Outcome == Refused || seen.Outcome == Challenged
	if keep && isStopped && len(r.stopped) < maxQueued {
		r.stopped = append(r.stopped, seen)
	}
}

// NoteLimit takes a request that a rule's key has refused, and how long that will last.
func (r *Recorder) NoteLimit(client netip.Prefix, key string, wait time.Duration) {
	address := subject.FormatRange(client)
	text, _ := json.Marshal(limit{address, key}) // plain data always encodes
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.limits) < maxQueued {
		r.limits = append(r.limits, store.Note{Box: boxOf(limitsByAddress, address), Text: string(text), Life: wait})
	}
}

// Flush writes what has been noted. What the store does not take is lost.
func (r *Recorder) Flush(ctx context.Context, notes store.Notes, retention time.Duration) error {
	r.flushing.Lock()
	defer r.flushing.Unlock()
	r.mu.Lock()
	stopped, put := r.stopped, r.limits
	r.stopped = nil
	r.limits = nil
	r.mu.Unlock()
	for i := range put {
		put[i].Life = min(put[i].Life, retention)
	}
	for i := range stopped {
		put = r.appendNotes(put, &stopped[i], retention)
	}
	if len(put) == 0 {
		return nil
	}
	return notes.PutNotes(ctx, put)
}

func (r *Recorder) appendNotes(notes []store.Note, seen *Seen, retention time.Duration) []store.Note {
	if minute := seen.At.Truncate(time.Minute); minute.After(r.minute) || r.written == nil {
		r.minute = minute
		r.written = map[string]int{}
	}
	r.serial++
	a := Attempt{
		At: seen.At.UnixMilli(), Scene: seen.Scene, Account: seen.Account, Address: subject.FormatRange(seen.Client),
		Outcome: seen.Outcome, Rule: seen.Rule, Serial: r.serial,
	}
	text, _ := json.Marshal(a) // plain data always encodes
	for _, place := range [][2]string{{stoppedByAccount, a.Account}, {stoppedByAddress, a.Address}} {
		kind, who := place[0], place[1]
		counted := kind + string(a.Outcome) + " " + who
		if who != "" && r.written[counted] < maxEachMinute {
			r.written[counted]++
			notes = append(notes, store.Note{Box: boxOf(kind, who), Text: string(text), Life: retention})
		}
	}
	return notes
}
