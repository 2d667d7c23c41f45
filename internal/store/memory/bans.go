package memory

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// Ban is a ban, or the level that is left of one, as it is copied between stores.
type Ban struct {
	Level  int64
	Left   int64 // milliseconds; negative once it has ended
	Forget int64
	Shadow bool
}

// SetBan replaces the key's ban and level. The zero Ban removes them. It returns the ban that was running, if any.
func (s *Store) SetBan(key []byte, ban Ban) (replaced store.SavedCounter) {
	now := s.now()
	s.edit(key, now, func(c *state) {
		if now < c.BanUntil {
			replaced = c.savedBan(string(key))
		}
		c.Pardon()
		if ban.Level > 0 {
			c.Level = uint8(ban.Level)
			c.BanUntil = now + ban.Left
			c.Shadow = ban.Shadow
			c.Expires = max(c.Expires, c.BanUntil+ban.Forget)
		}
	})
	return replaced
}

func (c *state) savedBan(key string) store.SavedCounter {
	return store.SavedCounter{Key: key, Expires: c.Expires, Level: int64(c.Level), BannedUntil: c.BanUntil, Shadow: c.Shadow}
}

// SavedBans returns the running bans of counters, without those within logs.
func (s *Store) SavedBans() (bans []store.SavedCounter) {
	now := s.now()
	s.eachShard(func(sh *shard) {
		for e, key := range sh.bans {
			if c := e.read(); c.log == nil && now < c.BanUntil {
				bans = append(bans, c.savedBan(key))
			}
		}
	})
	return bans
}

// ChangedBans returns the bans that changed since the last call, if [Config.TrackChanges] is set.
func (s *Store) ChangedBans() map[string]Ban {
	changed, now := map[string]Ban{}, s.now()
	s.eachShard(func(sh *shard) {
		for key, e := range sh.changed {
			changed[key] = Ban{}
			if e != nil {
				c := e.read()
				changed[key] = Ban{Level: int64(c.Level), Left: c.BanUntil - now, Forget: c.Expires - c.BanUntil, Shadow: c.Shadow}
			}
		}
		clear(sh.changed)
	})
	return changed
}

// IndexBans implements [store.BanIndex]. The shards keep their own.
func (s *Store) IndexBans(context.Context, bool, []store.IndexedBan) error { return nil }

type runningBan struct {
	key   string
	until int64
}

func (s *Store) running(shadow bool) (bans []runningBan) {
	now := s.now()
	s.eachShard(func(sh *shard) {
		for e, key := range sh.bans {
			c := e.read()
			held := []store.LogBan{{Key: key, Until: c.BanUntil, Shadow: c.Shadow}}
			if c.log != nil {
				held = c.log.worth.Bans
			}
			for _, ban := range held {
				if ban.Shadow == shadow && now < ban.Until {
					bans = append(bans, runningBan{ban.Key, ban.Until})
				}
			}
		}
	})
	return bans
}

// RunningBans yields the key and the time left of each ban that is enforced.
func (s *Store) RunningBans() iter.Seq2[string, time.Duration] {
	return func(yield func(string, time.Duration) bool) {
		for _, ban := range s.running(false) {
			if !yield(ban.key, time.Duration(ban.until-s.now())*time.Millisecond) {
				return
			}
		}
	}
}

// LogHasBan reports whether [Store.RunningBans] has a ban that a log holds. It spares the caller from reading the log.
func (s *Store) LogHasBan(logKey, banKey string) (found bool) {
	now := s.now()
	isWanted := func(ban store.LogBan) bool { return ban.Key == banKey && !ban.Shadow && ban.Until > now }
	s.editLog(logKey, now, func(c *state) {
		found = c.log != nil && slices.ContainsFunc(c.log.worth.Bans, isWanted)
	})
	return found
}

// ScanBans implements [store.BanIndex].
func (s *Store) ScanBans(_ context.Context, scan store.BanScan) (keys []string, next store.BanCursor, err error) {
	next = scan.From
	bans := slices.DeleteFunc(s.running(scan.Shadow), func(b runningBan) bool { return next.Until != 0 && b.until > next.Until || !scan.Keep(b.key) })
	slices.SortFunc(bans, func(a, b runningBan) int {
		if a.until != b.until {
			return cmp.Compare(b.until, a.until)
		}
		return cmp.Compare(b.key, a.key)
	})
	for i, ban := range bans {
		if ban.until == scan.From.Until && int64(i) < scan.From.Skip {
			continue
		}
		if len(keys) == scan.Limit {
			return keys, next, nil
		}
		keys = append(keys, ban.key)
		next.Pass(ban.until)
	}
	return keys, store.BanCursor{}, nil
}

// CountBans implements [store.BanIndex].
func (s *Store) CountBans(_ context.Context, shadow bool) (int64, error) {
	return int64(len(s.running(shadow))), nil
}

// RestoreBans implements [store.Archive].
func (s *Store) RestoreBans(_ context.Context, bans []store.SavedCounter) error {
	for _, saved := range bans {
		s.SetBan([]byte(saved.Key), Ban{Level: saved.Level, Left: saved.BannedUntil - s.now(), Forget: saved.Expires - saved.BannedUntil, Shadow: saved.Shadow})
	}
	return nil
}
