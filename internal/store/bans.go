package store

import (
	"context"
	"time"
)

// BanIndex lists the keys that are banned, without a walk over all keys. It is
// written off the decision path, so a reader checks each key that it returns.
type BanIndex interface {
	IndexBans(ctx context.Context, shadow bool, bans []IndexedBan) error
	// ScanBans returns keys, those that end last first. It may return fewer than asked for before the end.
	ScanBans(ctx context.Context, scan BanScan) (keys []string, next BanCursor, err error)
	CountBans(ctx context.Context, shadow bool) (int64, error)
}

// IndexedBan is a ban's key and the time that it has left. With none left, the key is removed from the index.
type IndexedBan struct {
	Key  string
	Left time.Duration
}

// BanScan asks for a page of the index.
type BanScan struct {
	Shadow bool
	From   BanCursor
	Limit  int
	Keep   func(key string) bool
}

// BanCursor is zero before the first page, and after the last.
type BanCursor struct {
	Until int64
	Skip  int64 // how many bans that end just then were passed
}

// Pass moves the cursor past a ban.
func (c *BanCursor) Pass(until int64) {
	if until != c.Until {
		*c = BanCursor{Until: until}
	}
	c.Skip++
}
