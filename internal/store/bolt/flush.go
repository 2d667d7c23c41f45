package bolt

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/pace"
)

const (
	sweepInterval = time.Hour
	// maxUnsaved caps the bans, the counts and the logs that wait while the disk fails. Any more hold only until a restart.
	maxUnsaved = 500_000
)

func (s *Store) keepFlushing(log *slog.Logger) {
	sweep := time.Tick(sweepInterval)
	failing := false
	for {
		var err error
		select {
		case <-s.stop:
			return
		case <-pace.Next(flushInterval):
			err = s.flush(nil)
		case <-sweep:
			err = s.flush(s.dropExpiredRecords)
		}
		if err != nil && !failing {
			log.Error("bans cannot be saved, and will be lost at a restart", "error", err)
		}
		failing = err != nil
	}
}

// flush writes every change so far and, if more is set, calls it in the same transaction.
func (s *Store) flush(more func(*writer) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.collect()
	if len(s.unsaved.bans)+len(s.unsaved.records)+len(s.unsaved.counts)+len(s.unsaved.logs) == 0 && more == nil {
		return nil
	}
	err := update(s.db, func(w *writer) error {
		err := errors.Join(
			save(w, banBucket, s.unsaved.bans),
			save(w, recordBucket, s.unsaved.records),
			save(w, countBucket, s.unsaved.counts),
			save(w, logBucket, s.unsaved.logs),
		)
		if err == nil && more != nil {
			err = more(w)
		}
		return err
	})
	if err != nil {
		err = fmt.Errorf("the data folder: %w", err)
		s.problem.Store(&err)
		return err
	}
	s.problem.Store(nil)
	releasePages(s.db)
	clear(s.unsaved.bans)
	clear(s.unsaved.records)
	clear(s.unsaved.counts)
	clear(s.unsaved.logs)
	return nil
}

// WriteProblem returns why the last write failed, or nil.
func (s *Store) WriteProblem() error {
	if problem := s.problem.Load(); problem != nil {
		return *problem
	}
	return nil
}

// collect takes the changes in the opposite order to a migration's, so that no step of one is on disk without those before it.
func (s *Store) collect() {
	s.mu.Lock()
	maps.Copy(s.unsaved.records, s.records)
	clear(s.records)
	s.mu.Unlock()
	now := s.now().UnixMilli()
	for key, ban := range s.ChangedBans() {
		if len(s.unsaved.bans) >= maxUnsaved {
			break
		}
		s.unsaved.bans[key] = storedBan{}
		if ban.Level > 0 {
			s.unsaved.bans[key] = storedBan{Level: ban.Level, Until: now + ban.Left, Expires: now + ban.Left + ban.Forget, Shadow: ban.Shadow}
		}
	}
	if counts := s.ChangedCounts(); len(s.unsaved.counts) < maxUnsaved {
		maps.Copy(s.unsaved.counts, counts)
	}
	for key, log := range s.ChangedLogs() {
		if log != nil {
			log.Rows = attempt.WithoutDigests(log.Rows)
		}
		if len(s.unsaved.logs) < maxUnsaved {
			s.unsaved.logs[key] = log
		}
	}
}

// save deletes the keys whose value is zero. It goes in order, which bbolt is much faster at.
func save[T comparable](w *writer, bucket []byte, values map[string]T) error {
	var zero T
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var text []byte
		if values[key] != zero {
			text, _ = json.Marshal(values[key]) // plain data always encodes
		}
		if err := w.put(bucket, []byte(key), text); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) dropExpiredRecords(w *writer) error {
	expired, now := map[string]storedRecord{}, s.now().UnixMilli()
	err := each(w.tx.Bucket(recordBucket), func(name string, r storedRecord) {
		if r.Expires != 0 && r.Expires <= now {
			expired[name] = storedRecord{}
		}
	})
	return errors.Join(err, save(w, recordBucket, expired))
}
