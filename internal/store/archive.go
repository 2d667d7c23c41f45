package store

import "context"

// Archive is what a backup needs beyond the other interfaces.
type Archive interface {
	// RestoreBans replaces the bans of counters.
	RestoreBans(ctx context.Context, bans []SavedCounter) error
}

// Exporter is a store that outlives its process, and so may hold counters that an earlier release has left.
type Exporter interface {
	// ExportCounters visits pages of the counters whose keys start with the prefix. It may be slow, and may repeat one.
	ExportCounters(ctx context.Context, prefix string, visit func([]SavedCounter) error) error
	// DropCounters removes counters for good.
	DropCounters(ctx context.Context, keys []string) error
}

// SavedCounter is a counter outside its store. Times are Unix milliseconds. Its JSON is a stored format.
type SavedCounter struct {
	Key     string `json:"key"`
	Expires int64  `json:"expires"`

	Level       int64 `json:"level,omitempty"`
	BannedUntil int64 `json:"banned_until,omitempty"`
	Shadow      bool  `json:"shadow,omitempty"`

	Marks []Mark `json:"members,omitempty"`
	Form  Form   `json:"-"`
	Count int64  `json:"-"`
	// Closes is the end of a fixed window.
	Closes int64 `json:"-"`
	// Spelling is format 1's hash of how the failures' account was typed.
	Spelling uint64 `json:"-"`
}
