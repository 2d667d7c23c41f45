package store

import (
	"context"
	"time"
)

// History is what is remembered of logins beside their counts. No Begin waits for it.
type History interface {
	// Members returns what a sliding distinct key holds, oldest first. Some may have left its window already.
	Members(ctx context.Context, key string) ([]Member, error)
	// AddMemo leaves a text under a key, which keeps the latest [MaxMemos] until life has passed after the last.
	AddMemo(ctx context.Context, key, text string, life time.Duration) error
	// TakeMemos removes a key's texts and returns them. Of callers at the same time, only one gets each.
	TakeMemos(ctx context.Context, key string) ([]string, error)
}

// MaxMemos is how many texts one key holds.
const MaxMemos = 100

// Member is a value in a set, and when it was last put in.
type Member struct {
	Value uint64 `json:"value"`
	At    int64  `json:"at"` // Unix milliseconds
}
