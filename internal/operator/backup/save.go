package backup

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/store"
)

const pageSize = 1000

var streams = []store.Stream{store.OperatorStream, store.BanStream, store.SuspectStream}

// Progress is told now and then how many accounts have been dealt with.
type Progress func(accounts int)

// Save reads the store. What changes meanwhile may or may not be in the file.
func Save(ctx context.Context, core *node.Core, progress Progress) (*File, error) {
	f := &File{Format: formatName, Version: formatVersion, Made: core.Now().UTC(), Audit: map[store.Stream][]string{}}
	if err := cmp.Or(core.Entries.Sync(ctx), core.Keys.Sync(ctx)); err != nil { // sends what the store still lacks
		return nil, err
	}
	for table, into := range f.tables() {
		changes, err := core.Store.Changes(ctx, table, store.Cursor{})
		if err != nil {
			return nil, err
		}
		for _, item := range changes.Items {
			record := Record{Key: item.Key, Value: json.RawMessage(item.Value)}
			if item.TTL > 0 {
				record.Expires = core.Now().Add(item.TTL).UTC()
			}
			if json.Valid(record.Value) { // nodes ignore any other too
				*into = append(*into, record)
			}
		}
	}
	for _, stream := range streams {
		lines, err := readAll(ctx, core.Store, stream)
		if err != nil {
			return nil, err
		}
		f.Audit[stream] = lines
	}
	return f, cmp.Or(f.addBans(ctx, core, false), f.addBans(ctx, core, true), f.addNetworks(ctx, core, progress))
}

func (f *File) tables() map[store.Table]*[]Record {
	return map[store.Table]*[]Record{"policy": &f.Policies, "entries": &f.Entries, "keys": &f.Keys}
}

func readAll(ctx context.Context, journal store.Journal, stream store.Stream) (texts []string, err error) {
	page := store.Page{Limit: pageSize}
	for {
		lines, err := journal.Read(ctx, stream, page)
		if err != nil || len(lines) == 0 {
			return texts, err
		}
		for _, line := range lines {
			texts = append(texts, line.Text)
			page.From = line.ID
		}
	}
}

func (f *File) addBans(ctx context.Context, core *node.Core, shadow bool) error {
	scan := store.BanScan{Shadow: shadow, Limit: 100 * pageSize, Keep: func(string) bool { return true }}
	for {
		keys, next, err := core.Store.ScanBans(ctx, scan)
		if err != nil {
			return err
		}
		states, err := inspect.New(core).StatesOfKeys(keys)
		for _, state := range states {
			if state.Status == store.Banned {
				until := core.Now().UnixMilli() + state.Wait
				f.Bans = append(f.Bans, store.SavedCounter{Key: state.Key, Level: state.Level, BannedUntil: until, Shadow: state.ShadowBan, Expires: until + state.Rule.Forget})
			}
		}
		if err != nil || next == (store.BanCursor{}) {
			return err
		}
		scan.From = next
	}
}
