package redis

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
)

// ValuableKeys implements [store.Archive]. It walks over all keys of every node.
func (s *Store) ValuableKeys(ctx context.Context, prefix string) ([]string, error) {
	client, err := s.link.current()
	if err != nil {
		return nil, err
	}
	found := map[string]bool{} // replicas have them too
	for _, node := range client.Nodes() {
		for page, first := (rueidis.ScanEntry{}), true; first || page.Cursor != 0; first = false {
			page, err = control(ctx, s, func(ctx context.Context, _ rueidis.Client) (rueidis.ScanEntry, error) {
				return node.Do(ctx, node.B().Scan().Cursor(page.Cursor).Match(s.prefix+prefix+"*").Count(scanPage).Build()).AsScanEntry()
			})
			if err != nil {
				return nil, err
			}
			for _, key := range page.Elements {
				found[key[len(s.prefix):]] = true
			}
		}
	}
	return slices.Collect(maps.Keys(found)), nil
}

// Restore implements [store.Archive].
func (s *Store) Restore(ctx context.Context, keys []store.SavedKey) error {
	for some := range slices.Chunk(keys, swapBatch) {
		_, err := control(ctx, s, func(ctx context.Context, client rueidis.Client) (_ struct{}, err error) {
			commands := make(rueidis.Commands, len(some))
			for i, saved := range some {
				set := client.B().Set().Key(s.prefix + saved.Key).Value(recordOf(saved))
				if saved.Level > 0 {
					commands[i] = set.PxatMillisecondsTimestamp(saved.Expires).Build()
				} else {
					commands[i] = set.Nx().PxatMillisecondsTimestamp(saved.Expires).Build()
				}
			}
			for _, reply := range client.DoMulti(ctx, commands...) {
				if !rueidis.IsRedisNil(reply.Error()) { // which says that the key exists
					err = cmp.Or(err, reply.Error())
				}
			}
			return struct{}{}, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// recordOf packs a record as stored.lua does.
func recordOf(saved store.SavedKey) string {
	form := store.Fixed
	if len(saved.Members) > 0 {
		form = store.SlidingDistinct
	}
	head := recordMagic | int64(form)<<8 | saved.Level<<16
	if saved.Shadow {
		head |= 1 << 24
	}
	var record []byte
	for _, field := range []int64{head, int64(len(saved.Members)), 0, 0, saved.BannedUntil, saved.Expires, 0} {
		record = binary.LittleEndian.AppendUint64(record, math.Float64bits(float64(field)))
	}
	for _, member := range saved.Members {
		at := binary.BigEndian.AppendUint64(nil, uint64(member.At))
		record = append(record, at[2:]...)
		record = binary.BigEndian.AppendUint64(record, member.Value)
	}
	return string(record)
}
