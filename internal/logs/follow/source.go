// Package follow reads logs while they are written: files through rotation, the journal, and a pipe.
package follow

import (
	"context"
	"time"
)

const (
	pollInterval = 50 * time.Millisecond
	// A batch has at most this many lines, and a little more than this many bytes.
	batchLines = 500
	batchBytes = 256 << 10
	// A source that has not been read for stalledAfter has a backlog.
	stalledAfter = time.Minute
)

// Source is for one goroutine.
type Source interface {
	// Read returns the lines that have come. If there are none it waits a moment, and may return none.
	// A source that has ended returns [io.EOF].
	Read(ctx context.Context) ([]Line, error)
	// Position is where to go on, after the lines that Read has returned.
	Position() Position
	// Missing says why there is nothing to follow yet, or is empty.
	Missing() string
	Close()
}

// Line is one line of a source.
type Line struct {
	// Log names the file or unit.
	Log  string
	Text string
	// Preamble marks a line from before the place that a file is read from. It counts for nothing
	// itself, but may be a table's header, or tell of a connection that later lines go on with.
	Preamble bool
	// Since is zero for a line that was seen being written. Otherwise it is the best guess at the line's age, for one that has no time.
	Since time.Time
	// Replaced is when the line was found in a file that had replaced another. It may have been in that one too.
	Replaced time.Time
	// AsNew marks a line that the operator wants counted, however old it is.
	AsNew bool
}

// Position is how far a source has been read. Its JSON is a stored format.
type Position struct {
	Time   time.Time `json:"time"`
	Files  []Mark    `json:"files,omitempty"`
	Cursor string    `json:"cursor,omitempty"`
}

// Mark is how far a file has been read. The file is known by its first bytes, since rotation changes its name or its inode.
type Mark struct {
	Path     string `json:"path"`
	HeadSize int    `json:"head_size"`
	HeadSum  uint64 `json:"head_sum"`
	Offset   int64  `json:"offset"`
	// Last has the sums of the last lines before Offset, by which the place is found again in a file that was rewritten.
	Last []uint64 `json:"last,omitempty"`
}
