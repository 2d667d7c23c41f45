package store

import (
	"context"
	"time"
)

// BoxSize is how many notes a box holds. Those that end first give way.
const BoxSize = 100

// Notes are short, expiring texts in named lists, called boxes. The caller bounds them all by using a fixed number of boxes.
// No store keeps them on disk.
type Notes interface {
	// PutNotes adds notes, and removes those that have no life. A box has each text once.
	PutNotes(ctx context.Context, notes []Note) error
	// Notes returns what the boxes hold, without their life. Some may have ended already.
	Notes(ctx context.Context, boxes ...string) ([]Note, error)
}

// Note is one text in a box.
type Note struct {
	Box, Text string
	Life      time.Duration
}
