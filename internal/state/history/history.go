// Package history keeps the attempts that were stopped, so that operators can see what happened. No decision
// waits for it. Those whose password was checked are in their records, which package attempt has.
//
// An attempt is a note in two boxes, picked by hashes of its account and its address. The boxes
// are few and small, so endless names cannot grow them.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const boxesOfAKind = 1024

// Outcome is what became of an attempt.
type Outcome string

// The outcomes.
const (
	Success    Outcome = "success"
	Partial    Outcome = "partial"
	Failure    Outcome = "failure"
	Refused    Outcome = "refused"
	Challenged Outcome = "challenged"
)

// Attempt is one login. Its JSON is a stored format.
type Attempt struct {
	At    int64  `json:"t"` // Unix milliseconds
	Scene string `json:"s"`
	// Account is as keys have it, and Address is the client's.
	Account string  `json:"a,omitempty"`
	Address string  `json:"ip"`
	Outcome Outcome `json:"o"`
	// Rule is the one that refused, or the reason if none did.
	Rule string `json:"r,omitempty"`
	// Serial tells two attempts of one millisecond apart.
	Serial uint8 `json:"n,omitempty"`
	// ByStranger is known only of an attempt whose password was checked.
	ByStranger bool `json:"-"`
}

// The kinds of box.
const (
	stoppedByAccount = "out:a"
	stoppedByAddress = "out:i"
	limitsByAddress  = "limit:i"
)

func boxNumber(kind string, n uint32) string {
	return "_history:" + kind + ":" + strconv.Itoa(int(n))
}

func boxOf(kind, subject string) string {
	return boxNumber(kind, crc32.ChecksumIEEE([]byte(subject))%boxesOfAKind)
}

// Reader looks things up.
type Reader struct {
	Notes store.Notes
	// Since is where the retention ends.
	Since time.Time
}

// OfAccount returns an account's attempts, the latest first.
func (r Reader) OfAccount(ctx context.Context, account string) ([]Attempt, error) {
	return r.read(ctx, func(a Attempt) bool { return a.Account == account }, boxOf(stoppedByAccount, account))
}

// OfAddress returns a client's attempts, the latest first.
func (r Reader) OfAddress(ctx context.Context, address string) ([]Attempt, error) {
	return r.read(ctx, func(a Attempt) bool { return a.Address == address }, boxOf(stoppedByAddress, address))
}

func (r Reader) read(ctx context.Context, keep func(Attempt) bool, box string) (attempts []Attempt, err error) {
	notes, err := r.Notes.Notes(ctx, box)
	for _, note := range notes {
		var a Attempt
		if json.Unmarshal([]byte(note.Text), &a) == nil && a.At > r.Since.UnixMilli() && keep(a) {
			attempts = append(attempts, a)
		}
	}
	slices.SortFunc(attempts, func(a, b Attempt) int { return cmp.Or(cmp.Compare(b.At, a.At), cmp.Compare(b.Serial, a.Serial)) })
	return attempts, err
}

// limit says that a rule's key has refused a request from an address. Its JSON is a stored format.
type limit struct {
	Address string `json:"ip"`
	Key     string `json:"k"`
}

// LimitsMet returns the keys that have lately refused a client's requests, of rules by a value such as a phone number.
func (r Reader) LimitsMet(ctx context.Context, address string) (keys []string, err error) {
	notes, err := r.Notes.Notes(ctx, boxOf(limitsByAddress, address))
	for _, note := range notes {
		var l limit
		if json.Unmarshal([]byte(note.Text), &l) == nil && l.Address == address {
			keys = append(keys, l.Key)
		}
	}
	return keys, err
}

// Erase removes an account's attempts, and the limits whose key is one of its own. It reads every box.
func Erase(ctx context.Context, notes store.Notes, account string, isOwnKey func(string) bool) (erased []Attempt, err error) {
	boxes := []string{boxOf(stoppedByAccount, account)}
	for n := range uint32(boxesOfAKind) {
		boxes = append(boxes, boxNumber(stoppedByAddress, n), boxNumber(limitsByAddress, n))
	}
	all, err := notes.Notes(ctx, boxes...)
	if err != nil {
		return nil, err
	}
	var own []store.Note
	for _, note := range all {
		var found struct {
			Attempt
			Key string `json:"k"`
		}
		if json.Unmarshal([]byte(note.Text), &found) != nil || found.Account != account && !isOwnKey(found.Key) {
			continue
		}
		own = append(own, note)
		if found.Key == "" && !slices.Contains(erased, found.Attempt) {
			erased = append(erased, found.Attempt)
		}
	}
	return erased, notes.PutNotes(ctx, own)
}
