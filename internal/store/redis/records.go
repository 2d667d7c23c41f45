package redis

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
)

const (
	stampSize    = 8
	itemFields   = 4
	cursorFields = 5
	scanPage     = 2000
	// swapBatch records go in one round trip, and swapsPerCall in one script call, between which decisions run.
	swapBatch    = 1000
	swapsPerCall = 50
)

func (s *Store) tableKey(table store.Table) string { return s.prefix + "_" + string(table) }

// control runs a call that is off the decision path.
func control[T any](ctx context.Context, s *Store, call func(context.Context, rueidis.Client) (T, error)) (result T, err error) {
	client, err := s.link.current()
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.controlTimeout())
	defer cancel()
	result, err = call(ctx, client)
	s.link.noteError(err)
	return result, classify(err)
}

func (s *Store) runRecords(ctx context.Context, table store.Table, args ...string) ([]string, error) {
	return control(ctx, s, func(ctx context.Context, client rueidis.Client) ([]string, error) {
		return s.records.run(ctx, client, []string{s.tableKey(table)}, args)
	})
}

// Swap implements [store.Records].
func (s *Store) Swap(ctx context.Context, table store.Table, item store.Item) (int64, error) {
	reply, err := s.runRecords(ctx, table, swapArgs(item)...)
	switch {
	case err != nil:
		return 0, err
	case reply[0] == "0":
		return 0, store.ErrConflict
	}
	return number(reply[0]), nil
}

func swapArgs(items ...store.Item) []string {
	action := "swap"
	if slices.ContainsFunc(items, func(item store.Item) bool { return !item.IsExpendable }) {
		action = "force"
	}
	args := []string{action, rand.Text()[:stampSize]}
	for _, item := range items {
		ttl := (max(item.TTL, 0) + time.Millisecond - 1).Milliseconds()
		args = append(args, item.Key, text(item.Revision), text(ttl), item.Value)
	}
	return args
}

// SwapAll implements [store.Records].
func (s *Store) SwapAll(ctx context.Context, table store.Table, items []store.Item) error {
	for batch := range slices.Chunk(items, swapBatch) {
		var calls []scriptCall
		for some := range slices.Chunk(batch, swapsPerCall) {
			calls = append(calls, scriptCall{s.tableKey(table), swapArgs(some...)})
		}
		if err := s.runAll(ctx, s.records, calls); err != nil {
			return err
		}
	}
	return nil
}

type scriptCall struct {
	key  string
	args []string
}

// runAll makes calls of a script in one round trip, and returns the first error.
func (s *Store) runAll(ctx context.Context, script script, calls []scriptCall) error {
	_, err := control(ctx, s, func(ctx context.Context, client rueidis.Client) (struct{}, error) {
		var commands rueidis.Commands
		for _, call := range calls {
			commands = append(commands, script.bySHA(client, []string{call.key}, call.args))
		}
		for i, reply := range client.DoMulti(ctx, commands...) {
			if _, err := script.finish(ctx, client, reply, []string{calls[i].key}, calls[i].args); err != nil {
				return struct{}{}, err
			}
		}
		return struct{}{}, nil
	})
	return err
}

// doAll sends commands in one round trip, and returns the first error. A nil reply is no error.
func (s *Store) doAll(ctx context.Context, build func(rueidis.Builder) rueidis.Commands) error {
	_, err := control(ctx, s, func(ctx context.Context, client rueidis.Client) (struct{}, error) {
		for _, reply := range client.DoMulti(ctx, build(client.B())...) {
			if err := reply.Error(); err != nil && !rueidis.IsRedisNil(err) {
				return struct{}{}, err
			}
		}
		return struct{}{}, nil
	})
	return err
}

// Changes implements [store.Records].
func (s *Store) Changes(ctx context.Context, table store.Table, since store.Cursor) (store.Changes, error) {
	changes := store.Changes{Next: since}
	for {
		reply, err := s.runRecords(ctx, table, "changes", changes.Next.Epoch, text(changes.Next.Revision), changes.Next.Stamp)
		if err != nil {
			return store.Changes{}, err
		}
		state := reply[0]
		changes.Next = store.Cursor{Epoch: reply[1], Revision: number(reply[2]), Stamp: reply[3]}
		if state == "snapshot" || state == "lost" {
			changes.Snapshot = true
			changes.Lost = state == "lost"
			changes.Items, err = s.snapshot(ctx, table, number(reply[4]))
			return changes, err
		}
		for fields := range slices.Chunk(reply[cursorFields:], itemFields) {
			changes.Items = append(changes.Items, decodeItem(fields))
		}
		if state == "done" {
			return changes, nil
		}
	}
}

// snapshot reads a table in pages. What changes meanwhile is after the cursor, and is read next time.
func (s *Store) snapshot(ctx context.Context, table store.Table, now int64) (items []store.Item, err error) {
	for page, first := (rueidis.ScanEntry{}), true; first || page.Cursor != 0; first = false {
		page, err = control(ctx, s, func(ctx context.Context, client rueidis.Client) (rueidis.ScanEntry, error) {
			return client.Do(ctx, client.B().Hscan().Key(s.tableKey(table)).Cursor(page.Cursor).Match("r:*").Count(scanPage).Build()).AsScanEntry()
		})
		if err != nil {
			return nil, err
		}
		for pair := range slices.Chunk(page.Elements, 2) {
			revision, rest, _ := strings.Cut(pair[1], " ")
			expires, value, _ := strings.Cut(rest, " ")
			key := strings.TrimPrefix(pair[0], "r:")
			if expires == "0" {
				items = append(items, decodeItem([]string{key, revision, "0", value}))
			} else if left := number(expires) - now; left > 0 {
				items = append(items, decodeItem([]string{key, revision, text(left), value}))
			}
		}
	}
	return items, nil
}

func decodeItem(fields []string) store.Item {
	return store.Item{Key: fields[0], Revision: number(fields[1]), TTL: time.Duration(number(fields[2])) * time.Millisecond, Value: fields[3]}
}

func text(n int64) string { return strconv.FormatInt(n, 10) }

// number reads what the script formatted as a number.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
