package backup

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/migrate"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// Restore adds the file to the store, but for what has been undone there since, and removes nothing. It can be run again after an error.
// Bans and networks go where the policy says, so adoptPolicy is called once the store has the file's.
func (f *File) Restore(ctx context.Context, core *node.Core, adoptPolicy func() error, progress Progress) error {
	now := core.Now()
	f.dropEnded(now)
	undone, err := undoneSince(ctx, core, f.Made)
	if err != nil {
		return err
	}
	undone.dropEntries(f)
	for table, records := range f.tables() {
		var items []store.Item
		for _, record := range *records {
			item := store.Item{Key: record.Key, Value: string(record.Value)} // at revision 0, so a record that exists stays
			if !record.Expires.IsZero() {
				item.TTL = record.Expires.Sub(now)
			}
			items = append(items, item)
		}
		if err := core.Store.SwapAll(ctx, table, items); err != nil {
			return err
		}
	}
	if err := adoptPolicy(); err != nil {
		return err
	}
	f.respell(core.Plan())
	undone.dropLogins(f, core.Plan())
	bans, err := longerThanStored(core, f.Bans)
	if err != nil {
		return err
	}
	if err := cmp.Or(core.RestoreBans(ctx, bans), f.restoreNetworks(core, progress), migrate.Entries(ctx, core.Entries, core.Plan())); err != nil {
		return err
	}
	for _, stream := range streams {
		if err := appendMissing(ctx, core.Store, stream, f.Audit[stream]); err != nil {
			return err
		}
	}
	core.Sync(ctx)
	return nil
}

// respell normalises the accounts of bans and networks as the policy in force does, which may differ from the backup's.
func (f *File) respell(p *plan.Plan) {
	for i := range f.Bans {
		f.Bans[i].Key, _ = migrate.RespellKey(p, f.Bans[i].Key)
	}
	for i := range f.Networks {
		networks := &f.Networks[i]
		key, spelling := migrate.RespellKey(p, networks.Key)
		networks.Key = key
		networks.Spelling = cmp.Or(networks.Spelling, spelling)
	}
}

// longerThanStored leaves out the bans that would shorten a running one, and lowers no level.
func longerThanStored(core *node.Core, bans []store.SavedCounter) (longer []store.SavedCounter, err error) {
	keys := make([]string, len(bans))
	for i, ban := range bans {
		keys[i] = ban.Key
	}
	states, err := inspect.New(core).StatesOfKeys(keys)
	stored := map[string]store.Result{}
	for _, state := range states {
		stored[state.Key] = state.Result
	}
	for _, ban := range bans {
		running := stored[ban.Key]
		if running.Status != store.Banned || core.Now().UnixMilli()+running.Wait < ban.BannedUntil {
			ban.Level = max(ban.Level, running.Level)
			longer = append(longer, ban)
		}
	}
	return longer, err
}

func (f *File) dropEnded(now time.Time) {
	for _, records := range f.tables() {
		*records = slices.DeleteFunc(*records, func(r Record) bool { return !r.Expires.IsZero() && !r.Expires.After(now) })
	}
	f.Bans = slices.DeleteFunc(f.Bans, func(ban store.SavedCounter) bool { return ban.BannedUntil <= now.UnixMilli() })
	f.Networks = slices.DeleteFunc(f.Networks, func(set Networks) bool { return set.Expires <= now.UnixMilli() })
}

func appendMissing(ctx context.Context, journal store.Journal, stream store.Stream, lines []string) error {
	existing, err := readAll(ctx, journal, stream)
	if err != nil {
		return err
	}
	has := map[string]bool{}
	for _, line := range existing {
		has[line] = true
	}
	missing := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return has[line] })
	for some := range slices.Chunk(missing, pageSize) {
		if err := journal.Append(ctx, stream, some...); err != nil {
			return err
		}
	}
	return nil
}
