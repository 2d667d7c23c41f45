package store

import (
	"context"
	"encoding/binary"
)

// Logs holds a log of bytes under each key, and knows nothing of what they mean.
//
// A log has two parts. Appending adds to its rows. Its past is written only
// by a rewrite, and a reader that has no use for it is spared it.
type Logs interface {
	// ApplyLogs runs each op atomically, all at once, and fills in their results within the store's timeout.
	// Nobody may change the bytes of an op or of a result afterwards.
	ApplyLogs(ops []LogOp)
	// ScanLogs visits pages of the keys that start with the prefix. It may be slow, and may repeat a key.
	ScanLogs(ctx context.Context, prefix string, visit func(keys []string) error) error
}

// Log is what one key holds.
type Log struct{ Past, Rows []byte }

// LogVerb is what an op does to its log.
type LogVerb uint8

// The verbs. log.lua has the same numbers.
const (
	// Load changes no byte.
	Load LogVerb = iota
	// Append adds a stamp and New.Rows, and keeps the log for at least Life.
	Append
	// Rewrite puts New in place of Old, if the log still starts with that. Rows that came
	// since then stay, but an empty Old fits only an empty log. Without such rows, the log is kept for just Life, and not at all if it is empty.
	Rewrite
)

// LogOp is one operation on one log, and its result. Times are in milliseconds.
type LogOp struct {
	Key      string
	Verb     LogVerb
	Old, New Log
	Life     int64
	// Delay is how long ago the appended rows were due, for their stamp.
	Delay int64
	// MaxRows, if it is not zero, turns an Append into a Load while the rows have that many bytes.
	MaxRows int
	// SkipPast leaves the past out of the result.
	SkipPast bool
	// IsOwed makes even a full store take an Append to a log that exists, so that an attempt can still be settled.
	IsOwed bool
	// Worth is for a store in the process. A Rewrite replaces it, and the other verbs can only raise it.
	Worth Worth

	LogResult
}

// LogResult is a log after a Load or an Append.
type LogResult struct {
	Log
	// Now is the store's time. It is set, with the log, also where a full store has refused to write.
	Now int64
	// Jump is the last jump of the store's clock that the node has seen.
	Jump    Jump
	Written bool
	// Repaired means that the key held something else than a log.
	Repaired bool
	Err      error
}

// Jump is a step forward of a store's clock: Size milliseconds at the time From, in which no time has passed.
type Jump struct{ From, Size int64 }

// Worth is what a store in the process needs to know of a log, to evict it, list its bans and save it. Its JSON is a stored format.
type Worth struct {
	// Fullness is the tenths of a limit that are in use.
	Fullness uint8 `json:"fullness,omitempty"`
	// Bans has those that have ended too, while their level is kept.
	Bans         []LogBan `json:"bans,omitempty"`
	LocksAccount bool     `json:"locks_account,omitempty"`
	// Earned means that it holds what an owner has earned by logging in.
	Earned bool `json:"earned,omitempty"`
	// Fleeting keeps the log off the disk.
	Fleeting bool `json:"-"`
}

// ValuableFullness is the least fullness of valuable state. In eviction it outranks one failure, which is all that a flood leaves, but not several.
const ValuableFullness = 3

// LogBan is a ban within a log, under the key that the [BanIndex] has for it.
type LogBan struct {
	Key    string `json:"key"`
	Until  int64  `json:"until"`
	Shadow bool   `json:"shadow,omitempty"`
}

// StampSize is the size of the stamp that dates appended rows: a zero byte, and six of the store's time.
const StampSize = 7

// AppendStamp writes the time as it stands before appended rows.
func AppendStamp(rows []byte, at int64) []byte {
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], uint64(at))
	return append(rows, whole[8-StampSize:]...)
}

// ReadStamp returns the time of the stamp that the rows start with, if they do.
func ReadStamp(rows []byte) (at int64, found bool) {
	if len(rows) < StampSize || rows[0] != 0 {
		return 0, false
	}
	var whole [8]byte
	copy(whole[8-StampSize:], rows)
	return int64(binary.BigEndian.Uint64(whole[:])), true
}
