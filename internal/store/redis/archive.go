package redis

import (
	"context"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
)

// scan visits pages of the keys that start with both prefixes, without the first.
func (s *Store) scan(ctx context.Context, format, prefix string, visit func(keys []string) error) error {
	client, err := s.link.current()
	if err != nil {
		return err
	}
	for _, node := range client.Nodes() {
		for page, first := (rueidis.ScanEntry{}), true; first || page.Cursor != 0; first = false {
			page, err = control(ctx, s, func(ctx context.Context, _ rueidis.Client) (rueidis.ScanEntry, error) {
				return node.Do(ctx, node.B().Scan().Cursor(page.Cursor).Match(format+prefix+"*").Count(scanPage).Build()).AsScanEntry()
			})
			for i, key := range page.Elements {
				page.Elements[i] = strings.TrimPrefix(key, format)
			}
			if err == nil && len(page.Elements) > 0 {
				err = visit(page.Elements)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// ExportCounters implements [store.Exporter]. A key that holds no counter has only its name.
func (s *Store) ExportCounters(ctx context.Context, prefix string, visit func([]store.SavedCounter) error) error {
	return s.scan(ctx, s.prefix, prefix, func(keys []string) error {
		saved, err := s.loadCounters(ctx, keys)
		if err != nil {
			return err
		}
		return visit(saved)
	})
}

func (s *Store) loadCounters(ctx context.Context, keys []string) ([]store.SavedCounter, error) {
	return control(ctx, s, func(ctx context.Context, client rueidis.Client) (saved []store.SavedCounter, err error) {
		commands := rueidis.Commands{client.B().Time().Build()}
		for _, key := range keys {
			commands = append(commands, client.B().Get().Key(s.prefix+key).Build(), client.B().Pttl().Key(s.prefix+key).Build())
		}
		replies := client.DoMulti(ctx, commands...)
		clock, err := replies[0].AsIntSlice()
		if err != nil {
			return nil, err
		}
		now := 1000*clock[0] + clock[1]/1000
		for i, key := range keys {
			left, err := replies[2+2*i].AsInt64()
			if err != nil {
				return nil, err
			}
			value, err := replies[1+2*i].AsBytes()
			if err != nil && !rueidis.IsRedisNil(err) && !strings.Contains(err.Error(), "WRONGTYPE") {
				return nil, err
			}
			counter := decodeCounter(value, now, left)
			counter.Key = key
			saved = append(saved, counter)
		}
		return saved, nil
	})
}

// DropCounters implements [store.Exporter].
func (s *Store) DropCounters(ctx context.Context, keys []string) error {
	return s.doAll(ctx, func(b rueidis.Builder) (commands rueidis.Commands) {
		for _, key := range keys {
			commands = append(commands, b.Del().Key(s.prefix+key).Build())
		}
		return commands
	})
}

// RestoreBans implements [store.Archive].
func (s *Store) RestoreBans(ctx context.Context, bans []store.SavedCounter) error {
	for some := range slices.Chunk(bans, swapBatch) {
		var calls []scriptCall
		for _, saved := range some {
			calls = append(calls, scriptCall{s.prefix + saved.Key, []string{"SET", encodeBan(saved), "PXAT", text(saved.Expires)}})
		}
		if err := s.runAll(ctx, s.force, calls); err != nil {
			return err
		}
	}
	return nil
}
