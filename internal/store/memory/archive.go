package memory

import (
	"context"
	"strings"

	"github.com/iplock/iplock/internal/store"
)

// ValuableKeys implements [store.Archive]. It knows them only with [Config.TrackChanges].
func (s *Store) ValuableKeys(_ context.Context, prefix string) (keys []string, err error) {
	s.eachShard(func(sh *shard) {
		for _, key := range sh.durable {
			if strings.HasPrefix(key, prefix) {
				keys = append(keys, key)
			}
		}
	})
	return keys, nil
}

// Restore implements [store.Archive].
func (s *Store) Restore(ctx context.Context, keys []store.SavedKey) error {
	for _, saved := range keys {
		if saved.Level > 0 {
			s.SetBan([]byte(saved.Key), Ban{Level: saved.Level, Left: saved.BannedUntil - s.now(), Forget: saved.Expires - saved.BannedUntil, Shadow: saved.Shadow})
			continue
		}
		existing, err := s.Members(ctx, saved.Key)
		if err != nil {
			return err
		}
		if len(existing) == 0 {
			s.SetCount([]byte(saved.Key), Count{Form: store.SlidingDistinct, Members: saved.Members, Expires: saved.Expires, Fullness: valuableFullness})
		}
	}
	return nil
}
