package store

import (
	"context"
	"errors"
	"time"
)

// AnyRevision makes a swap unconditional.
const AnyRevision = -1

// ChangeLogLength is how many changes a reader may fall behind before it gets a snapshot.
const ChangeLogLength = 10_000

// Table names a set of records that is followed as one.
type Table string

// Records holds small values that nodes copy into memory and follow.
type Records interface {
	// Swap writes the item if the stored revision is item.Revision (0: absent),
	// and returns the new one. Otherwise it returns [ErrConflict].
	Swap(ctx context.Context, table Table, item Item) (int64, error)
	// SwapAll swaps many items in few round trips, and leaves out those that conflict.
	SwapAll(ctx context.Context, table Table, items []Item) error
	// Changes returns what happened after the cursor. The zero cursor gets a snapshot.
	Changes(ctx context.Context, table Table, since Cursor) (Changes, error)
}

// Item is one record.
type Item struct {
	Key      string
	Value    string        // empty: deleted
	TTL      time.Duration // what is left, so that clocks need not agree; 0: permanent
	Revision int64
	// IsExpendable lets a full store refuse to write it. A flood can make any number of such.
	IsExpendable bool
}

// Cursor is a reader's position in a table's history.
type Cursor struct {
	Epoch    string // differs once the table has been emptied
	Revision int64
	Stamp    string // differs if a failover has given this revision to another change
}

// Changes brings a reader up to date.
type Changes struct {
	Items []Item
	Next  Cursor
	// Snapshot means that Items is the whole table.
	Snapshot bool
	// Lost means that the store has forgotten history that the reader saw.
	// What the snapshot lacks was then lost, not deleted.
	Lost bool
}

// SwapEach is SwapAll for a store to which a call costs nothing.
func SwapEach(ctx context.Context, records Records, table Table, items []Item) error {
	for _, item := range items {
		if _, err := records.Swap(ctx, table, item); err != nil && !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return nil
}
