package redis

import (
	"context"
	"slices"
	"time"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
)

const (
	maxIndexed = 1_000_000
	indexBatch = 100
	indexPage  = 1000
	// scanBudget keeps a page quick when its filter keeps little.
	scanBudget = 120 * time.Millisecond
)

func (s *Store) indexKey(shadow bool) string {
	if shadow {
		return s.prefix + "_shadow_bans"
	}
	return s.prefix + "_bans"
}

// editIndex returns Redis's time and the number of running bans.
func (s *Store) editIndex(ctx context.Context, shadow bool, bans []store.IndexedBan) (now, count int64, err error) {
	args := []string{text(maxIndexed)}
	for _, ban := range bans {
		args = append(args, ban.Key, text(ban.Left.Milliseconds()))
	}
	reply, err := control(ctx, s, func(ctx context.Context, client rueidis.Client) ([]string, error) {
		return s.index.run(ctx, client, []string{s.indexKey(shadow)}, args)
	})
	if err != nil {
		return 0, 0, err
	}
	return number(reply[0]), number(reply[1]), nil
}

// IndexBans implements [store.BanIndex].
func (s *Store) IndexBans(ctx context.Context, shadow bool, bans []store.IndexedBan) error {
	for some := range slices.Chunk(bans, indexBatch) {
		if _, _, err := s.editIndex(ctx, shadow, some); err != nil {
			return err
		}
	}
	return nil
}

// CountBans implements [store.BanIndex].
func (s *Store) CountBans(ctx context.Context, shadow bool) (int64, error) {
	_, count, err := s.editIndex(ctx, shadow, nil)
	return count, err
}

// ScanBans implements [store.BanIndex].
func (s *Store) ScanBans(ctx context.Context, scan store.BanScan) (keys []string, next store.BanCursor, err error) {
	now, _, err := s.editIndex(ctx, scan.Shadow, nil)
	next = scan.From
	for start := time.Now(); err == nil && time.Since(start) < scanBudget; {
		var rows []rueidis.ZScore
		rows, err = control(ctx, s, func(ctx context.Context, client rueidis.Client) ([]rueidis.ZScore, error) {
			from := "+inf"
			if next.Until != 0 {
				from = text(next.Until)
			}
			return client.Do(ctx, client.B().Zrange().Key(s.indexKey(scan.Shadow)).Min(from).Max("("+text(now)).
				Byscore().Rev().Limit(next.Skip, indexPage).Withscores().Build()).AsZScores()
		})
		for _, row := range rows {
			if len(keys) == scan.Limit {
				return keys, next, nil
			}
			if next.Pass(int64(row.Score)); scan.Keep(row.Member) {
				keys = append(keys, row.Member)
			}
		}
		if len(rows) < indexPage {
			return keys, store.BanCursor{}, err
		}
	}
	return keys, next, err
}
