package history

import (
	"context"
	"encoding/json"

	"github.com/iplock/iplock/internal/store"
)

// editSaved gives each value of a table to edit, and writes back those that it has changed. They keep their time to live.
func editSaved[Value any](ctx context.Context, records store.Records, name store.Table, edit func(*Value) (changed bool)) error {
	table, err := records.Changes(ctx, name, store.Cursor{})
	if err != nil {
		return err
	}
	var changed []store.Item
	for _, item := range table.Items {
		var value Value
		if json.Unmarshal([]byte(item.Value), &value) == nil && edit(&value) {
			text, _ := json.Marshal(value) // plain data always encodes
			changed = append(changed, store.Item{Key: item.Key, Value: string(text), TTL: item.TTL, Revision: store.AnyRevision})
		}
	}
	return records.SwapAll(ctx, name, changed)
}
