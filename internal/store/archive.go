package store

import "context"

// Archive is what a backup needs beyond the other interfaces.
type Archive interface {
	// ValuableKeys returns the keys of valuable rules that start with the prefix. It may be slow.
	ValuableKeys(ctx context.Context, prefix string) ([]string, error)
	// Restore writes bans, and the sets that the store does not have.
	Restore(ctx context.Context, keys []SavedKey) error
}

// SavedKey is a ban or a sliding distinct set. Times are Unix milliseconds. Its JSON is a stored format.
type SavedKey struct {
	Key     string `json:"key"`
	Expires int64  `json:"expires"`

	Level       int64 `json:"level,omitempty"`
	BannedUntil int64 `json:"banned_until,omitempty"`
	Shadow      bool  `json:"shadow,omitempty"`

	Members []Member `json:"members,omitempty"`
}
