package bolt

import (
	"context"
	"encoding/binary"

	"go.etcd.io/bbolt"

	"github.com/iplock/iplock/internal/store"
)

func streamBucket(stream store.Stream) []byte { return []byte("audit:" + stream) }

func lineKey(id store.LineID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(id.Millisecond)), uint64(id.Sequence))
}

func lineID(key []byte) (id store.LineID) {
	if len(key) == 16 {
		id.Millisecond = int64(binary.BigEndian.Uint64(key))
		id.Sequence = int64(binary.BigEndian.Uint64(key[8:]))
	}
	return id
}

// Append implements [store.Journal]. A bucket's sequence counts its lines, and goes on past their cap.
func (s *Store) Append(_ context.Context, stream store.Stream, lines ...string) error {
	return s.flush(func(w *writer) error {
		bucket, err := w.tx.CreateBucketIfNotExists(streamBucket(stream))
		if err != nil {
			return err
		}
		bucket.FillPercent = 1 // lines are only ever added at the end
		last, _ := bucket.Cursor().Last()
		id := lineID(last)
		for _, line := range lines {
			id = id.Next(s.now().UnixMilli())
			if err := appendLine(w, streamBucket(stream), id, line); err != nil {
				return err
			}
		}
		return nil
	})
}

// Remove implements [store.Journal].
func (s *Store) Remove(_ context.Context, stream store.Stream, ids ...store.LineID) error {
	return s.flush(func(w *writer) error {
		bucket, err := w.tx.CreateBucketIfNotExists(streamBucket(stream))
		if err != nil {
			return err
		}
		for _, id := range ids {
			if err := w.put(streamBucket(stream), lineKey(id), nil); err != nil {
				return err
			}
		}
		return w.setSequence(streamBucket(stream), min(bucket.Sequence(), store.JournalLength)-min(uint64(len(ids)), bucket.Sequence()))
	})
}

func appendLine(w *writer, name []byte, id store.LineID, line string) error {
	bucket := w.tx.Bucket(name)
	err := w.setSequence(name, bucket.Sequence()+1)
	if oldest, _ := bucket.Cursor().First(); err == nil && bucket.Sequence() > store.JournalLength {
		err = w.put(name, oldest, nil)
	}
	if err != nil {
		return err
	}
	return w.put(name, lineKey(id), []byte(line))
}

// Read implements [store.Journal].
func (s *Store) Read(_ context.Context, stream store.Stream, page store.Page) (lines []store.Line, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(streamBucket(stream))
		if bucket == nil {
			return nil
		}
		cursor := bucket.Cursor()
		step := cursor.Next
		key, text := cursor.Seek(lineKey(page.From))
		if page.Backward {
			step = cursor.Prev
		}
		if page.Backward && (key == nil || page.From == store.LineID{}) {
			key, text = cursor.Last()
		} else if page.Backward || lineID(key) == page.From {
			key, text = step()
		}
		for ; key != nil && len(lines) < page.Limit; key, text = step() {
			lines = append(lines, store.Line{ID: lineID(key), Text: string(text)})
		}
		return nil
	})
	return lines, err
}
