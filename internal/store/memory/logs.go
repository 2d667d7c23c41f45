package memory

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/store"
)

// log is never changed but by replacing it, so that a reader needs neither a lock nor a copy.
type log struct {
	store.Log
	key   string
	worth store.Worth
}

// logSpace keeps a log's key apart from every counter's.
const logSpace = "\x00"

// ApplyLogs implements [store.Logs].
func (s *Store) ApplyLogs(ops []store.LogOp) {
	for i := range ops {
		op := &ops[i]
		now := s.now()
		var written *log
		sh := s.editLog(op.Key, now, func(c *state) {
			before := c.log
			c.applyLog(op, now)
			if c.log != before {
				written = c.log
			}
		})
		if s.tracks && written != nil {
			sh.noteWrite(written, op.Verb)
		}
		if op.SkipPast {
			op.Past = nil
		}
	}
}

func (s *Store) editLog(key string, now int64, change func(*state)) *shard {
	var buffer [128]byte
	spaced := append(append(buffer[:0], logSpace...), key...)
	d := s.digestOf(spaced)
	sh := &s.shards[d.shard()]
	sh.edit(spaced, d, now, change)
	return sh
}

func (c *state) applyLog(op *store.LogOp, now int64) {
	next := log{key: op.Key}
	if c.log != nil {
		next = *c.log
	}
	op.LogResult = store.LogResult{Log: next.Log, Now: now}
	expires := max(c.Expires, now+op.Life)
	switch op.Verb {
	case store.Load:
		if c.log != nil && op.Worth.Fullness > next.worth.Fullness {
			next.worth.Fullness = op.Worth.Fullness
			c.setLog(&next, c.Expires)
		}
		return
	case store.Append:
		if op.MaxRows > 0 && len(next.Rows) >= op.MaxRows {
			return
		}
		var stamp [store.StampSize]byte
		next.Rows = slices.Concat(next.Rows, store.AppendStamp(stamp[:0], now-op.Delay), op.New.Rows)
		next.worth.Fullness = max(next.worth.Fullness, op.Worth.Fullness)
		next.worth.Earned = next.worth.Earned || op.Worth.Earned
		next.worth.Fleeting = op.Worth.Fleeting
		op.Log = next.Log
	case store.Rewrite:
		since, startsAlike := bytes.CutPrefix(next.Rows, op.Old.Rows)
		wasMadeSince := len(op.Old.Past)+len(op.Old.Rows) == 0 && len(since) > 0
		if !startsAlike || wasMadeSince || !bytes.Equal(next.Past, op.Old.Past) {
			return
		}
		next.Log = store.Log{Past: op.New.Past, Rows: slices.Concat(op.New.Rows, since)}
		next.worth = op.Worth
		if len(since) == 0 {
			expires = now + op.Life
		}
	}
	op.Written = true
	c.setLog(&next, expires)
}

func (c *state) setLog(l *log, expires int64) {
	c.log = l
	c.Expires = expires
	if len(l.Past)+len(l.Rows) == 0 {
		c.Expires = 0
	}
	c.fullness = l.worth.Fullness
	c.locksAccount = l.worth.LocksAccount
	c.Pardon()
	for _, ban := range l.worth.Bans {
		c.Level = 1
		c.BanUntil = max(c.BanUntil, ban.Until)
	}
}

// ScanLogs implements [store.Logs].
func (s *Store) ScanLogs(_ context.Context, prefix string, visit func(keys []string) error) error {
	for i := range s.shards {
		if keys := s.shards[i].logKeys(prefix, s.now()); len(keys) > 0 {
			if err := visit(keys); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *shard) logKeys(prefix string, now int64) (keys []string) {
	s.Lock()
	defer s.Unlock()
	for _, e := range s.entries.all() {
		if c := e.read(); c.log != nil && now < c.Expires && strings.HasPrefix(c.log.key, prefix) {
			keys = append(keys, c.log.key)
		}
	}
	return keys
}

// SavedLog is a log as it is kept on disk.
type SavedLog struct {
	Past    []byte `json:"past,omitempty"`
	Rows    []byte `json:"rows,omitempty"`
	Expires int64  `json:"expires"`
	store.Worth
}

// SetLog puts a log back after a restart.
func (s *Store) SetLog(key string, saved SavedLog) {
	restored := &log{Log: store.Log{Past: saved.Past, Rows: saved.Rows}, key: key, worth: saved.Worth}
	s.edit([]byte(logSpace+key), s.now(), func(c *state) {
		c.setLog(restored, saved.Expires)
		c.isSaved = true
	})
}

// noteWrite marks a log as changed. In a flood it skips appends to logs with no ban and nothing earned: saving them would take more memory than the store.
func (s *shard) noteWrite(l *log, verb store.LogVerb) {
	const floodBacklog = 8
	s.Lock()
	defer s.Unlock()
	isFlooded := 2*s.weight > s.capacity && len(s.changedLogs) >= floodBacklog
	isOnlyCount := verb != store.Rewrite && !l.worth.Earned && len(l.worth.Bans) == 0
	if !isFlooded || !isOnlyCount {
		s.noteLog(l)
	}
}

// noteLog marks a log as changed, if that is tracked. It takes nil too.
func (s *shard) noteLog(l *log) {
	if l != nil && s.changedLogs != nil && !l.worth.Fleeting {
		s.changedLogs[l.key] = struct{}{}
	}
}

// ChangedLogs returns the logs that changed since the last call. One that is gone is nil.
func (s *Store) ChangedLogs() map[string]*SavedLog {
	changed := map[string]*SavedLog{}
	s.eachShard(func(sh *shard) {
		for key := range sh.changedLogs {
			changed[key] = nil
		}
		clear(sh.changedLogs)
	})
	for key := range changed {
		s.editLog(key, s.now(), func(c *state) {
			if c.log != nil {
				c.isSaved = true
				changed[key] = &SavedLog{Past: c.log.Past, Rows: c.log.Rows, Expires: c.Expires, Worth: c.log.worth}
			}
		})
	}
	return changed
}
