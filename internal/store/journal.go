package store

import (
	"cmp"
	"context"
	"fmt"
)

// JournalLength is how many lines a stream keeps, at least.
const JournalLength = 100_000

// Stream names a part of the journal. Each is capped by itself, so a flood in one pushes nothing out of another.
type Stream string

// The streams.
const (
	BanStream      Stream = "bans"
	OperatorStream Stream = "operators"
	// SuspectStream repeats the suspected takeovers, so that a flood of bans cannot hide them.
	SuspectStream Stream = "suspects"
)

// Journal holds the audit trail.
type Journal interface {
	// Append adds lines. A store on disk has by then written every earlier change too.
	Append(ctx context.Context, stream Stream, lines ...string) error
	Read(ctx context.Context, stream Stream, page Page) ([]Line, error)
	// Remove deletes lines for good.
	Remove(ctx context.Context, stream Stream, ids ...LineID) error
}

// Page is the lines after From or, backward, those before it. The zero From is the oldest end, or the newest.
type Page struct {
	From     LineID
	Backward bool
	Limit    int
}

// Line is one record of a stream.
type Line struct {
	ID   LineID
	Text string
}

// LineID orders the lines of a stream.
type LineID struct{ Millisecond, Sequence int64 }

// ParseLineID reads what String writes.
func ParseLineID(text string) (id LineID, ok bool) {
	_, err := fmt.Sscanf(text, "%d-%d", &id.Millisecond, &id.Sequence)
	return id, err == nil && id.Millisecond >= 0 && id.Sequence >= 0 && id.String() == text
}

func (id LineID) String() string { return fmt.Sprintf("%d-%d", id.Millisecond, id.Sequence) }

// Compare orders ids.
func (id LineID) Compare(other LineID) int {
	return cmp.Or(cmp.Compare(id.Millisecond, other.Millisecond), cmp.Compare(id.Sequence, other.Sequence))
}

// Next returns the id that follows at the given time, even if the clock has stepped back.
func (id LineID) Next(millisecond int64) LineID {
	if millisecond > id.Millisecond {
		return LineID{Millisecond: millisecond}
	}
	return LineID{id.Millisecond, id.Sequence + 1}
}
