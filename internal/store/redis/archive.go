package redis

import (
	"context"
	"maps"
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
		err := s.doAll(ctx, func(b rueidis.Builder) (commands rueidis.Commands) {
			for _, saved := range some {
				set := b.Set().Key(s.prefix + saved.Key).Value(recordOf(saved))
				if saved.Level > 0 {
					commands = append(commands, set.PxatMillisecondsTimestamp(saved.Expires).Build())
				} else {
					commands = append(commands, set.Nx().PxatMillisecondsTimestamp(saved.Expires).Build())
				}
			}
			return commands
		})
		if err != nil {
			return err
		}
	}
	return nil
}
