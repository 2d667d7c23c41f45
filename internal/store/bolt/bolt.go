// Package bolt is the memory store with its bans, records and journal kept in a file.
// The logs are kept too, without the digests of passwords. Counts are kept only for durable rules: the others are not worth the writes.
package bolt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
)

const (
	fileName      = "iplock.db"
	formatVersion = "2"
	// The first format differs only in having fewer buckets. Package migrate moves its logins.
	firstFormat   = "1"
	flushInterval = 500 * time.Millisecond
)

var metaBucket, banBucket, recordBucket, versionKey = []byte("meta"), []byte("bans"), []byte("records"), []byte("version")

var countBucket, logBucket = []byte("counts"), []byte("logs")

// The stored forms. docs/storage.md describes them. Times are Unix milliseconds.
type (
	storedBan struct {
		Level   int64 `json:"level"`
		Until   int64 `json:"until"`
		Expires int64 `json:"expires"`
		Shadow  bool  `json:"shadow,omitempty"`
	}
	storedRecord struct {
		Value   string `json:"value"`
		Expires int64  `json:"expires,omitempty"`
	}
)

// Store is a [store.Store] that survives a restart.
type Store struct {
	closing sync.Once
	*memory.Store
	db  *bbolt.DB
	now func() time.Time

	mu      sync.Mutex
	records map[string]storedRecord // changed, by "table key"

	writing sync.Mutex
	unsaved changes               // what a failed write left
	problem atomic.Pointer[error] // of the last write

	stop chan struct{}
	done sync.WaitGroup
}

type changes struct {
	bans    map[string]storedBan
	records map[string]storedRecord
	counts  map[string]*memory.Count    // nil: gone
	logs    map[string]*memory.SavedLog // nil: gone
}

// Open reads the folder, which it creates if need be, and keeps other processes out of it.
func Open(dir string, config memory.Config, log *slog.Logger) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, fileName)
	db, err := openChecked(path)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another iplock: give each daemon its own --data", dir)
	} else if err != nil {
		return nil, withRemedy(path, err)
	}
	config.TrackChanges = true
	s := &Store{
		Store: memory.New(config), db: db, now: config.Now, records: map[string]storedRecord{}, stop: make(chan struct{}),
		unsaved: changes{map[string]storedBan{}, map[string]storedRecord{}, map[string]*memory.Count{}, map[string]*memory.SavedLog{}},
	}
	if s.now == nil {
		s.now = time.Now
	}
	if err := update(db, s.load); err != nil {
		return nil, errors.Join(withRemedy(path, err), db.Close())
	}
	s.done.Go(func() { s.keepFlushing(log) })
	return s, nil
}

// Exists reports whether a store has been kept in the folder.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, fileName))
	return err == nil
}

func (s *Store) load(w *writer) error {
	tx := w.tx
	if meta := tx.Bucket(metaBucket); meta != nil && !slices.Contains([]string{firstFormat, formatVersion}, string(meta.Get(versionKey))) {
		return fmt.Errorf("its format is version %q, and this iplock reads version %s: upgrade iplock", meta.Get(versionKey), formatVersion)
	}
	for _, name := range [][]byte{metaBucket, banBucket, recordBucket, countBucket, logBucket} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	if err := checkRecords(tx.Bucket(recordBucket)); err != nil {
		return err
	}
	now := s.now().UnixMilli()
	return errors.Join(
		w.put(metaBucket, versionKey, []byte(formatVersion)),
		each(tx.Bucket(banBucket), func(key string, b storedBan) {
			if b.Expires <= now {
				s.unsaved.bans[key] = storedBan{}
				return
			}
			s.SetBan([]byte(key), memory.Ban{Level: b.Level, Left: b.Until - now, Forget: b.Expires - b.Until, Shadow: b.Shadow})
		}),
		each(tx.Bucket(countBucket), func(key string, count memory.Count) {
			if count.Expires <= now {
				s.unsaved.counts[key] = nil
				return
			}
			s.SetCount([]byte(key), count)
		}),
		each(tx.Bucket(logBucket), func(key string, log memory.SavedLog) {
			if log.Expires <= now {
				s.unsaved.logs[key] = nil
				return
			}
			s.SetLog(key, log)
		}),
		each(tx.Bucket(recordBucket), func(name string, r storedRecord) {
			table, key, _ := strings.Cut(name, " ")
			item := store.Item{Key: key, Value: r.Value, Revision: store.AnyRevision}
			if r.Expires != 0 {
				item.TTL = time.Duration(r.Expires-now) * time.Millisecond
				if item.TTL <= 0 {
					s.unsaved.records[name] = storedRecord{}
					return
				}
			}
			_, _ = s.Store.Swap(context.Background(), store.Table(table), item) // unconditional, in memory
		}))
}

func each[T any](bucket *bbolt.Bucket, visit func(string, T)) error {
	return bucket.ForEach(func(key, text []byte) error {
		var value T
		if err := json.Unmarshal(text, &value); err != nil {
			return fmt.Errorf("%w: the value of %.100q: %w", errDamaged, key, err)
		}
		visit(string(key), value)
		return nil
	})
}

// Swap implements [store.Records]. The change is on disk after the next flush or Append.
func (s *Store) Swap(ctx context.Context, table store.Table, item store.Item) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	revision, err := s.Store.Swap(ctx, table, item)
	if err == nil {
		record := storedRecord{Value: item.Value}
		if item.TTL > 0 && item.Value != "" {
			record.Expires = s.now().Add(item.TTL).UnixMilli()
		}
		s.records[string(table)+" "+item.Key] = record
	}
	return revision, err
}

// SwapAll implements [store.Records].
func (s *Store) SwapAll(ctx context.Context, table store.Table, items []store.Item) error {
	return store.SwapEach(ctx, s, table, items)
}

// Close writes what is left and frees the folder. The store goes on counting in memory, and may be closed again.
func (s *Store) Close() (err error) {
	s.closing.Do(func() {
		close(s.stop)
		s.done.Wait()
		err = errors.Join(s.flush(nil), s.db.Close())
	})
	return err
}
