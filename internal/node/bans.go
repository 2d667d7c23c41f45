package node

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/store"
)

// RestoreBans puts bans of any rules into the store and its index.
func (c *Core) RestoreBans(ctx context.Context, bans []store.SavedCounter) error {
	var ofLogins []ledger.Edit
	var ofCounters []store.SavedCounter
	byShadow := map[bool][]store.IndexedBan{}
	for _, ban := range bans {
		adopt := func(r *attempt.Record, rule *attempt.Rule) { r.AdoptCounter(rule, attempt.Client{}, ban) }
		if edit, found := c.Engine.Ledger.EditOfKey(ban.Key, adopt); found {
			ofLogins = append(ofLogins, edit)
		} else {
			ofCounters = append(ofCounters, ban)
		}
		byShadow[ban.Shadow] = append(byShadow[ban.Shadow], store.IndexedBan{Key: ban.Key, Left: time.UnixMilli(ban.BannedUntil).Sub(c.Now())})
	}
	if err := cmp.Or(c.Engine.Ledger.EditStored(ofLogins...), c.Store.RestoreBans(ctx, ofCounters)); err != nil {
		return err
	}
	for shadow, bans := range byShadow {
		// A ban holds without the index, and is added to it when it next refuses.
		if err := c.Store.IndexBans(ctx, shadow, bans); err != nil && !errors.Is(err, store.ErrFull) {
			return err
		}
	}
	return nil
}

// writeBackBans restores this node's bans after the shared store was emptied. The table of keys shows that, since it never expires.
func (c *Core) writeBackBans(ctx context.Context) error {
	if !c.Shared || !c.Keys.WasEmptied() {
		return nil
	}
	bans := c.Counters.KnownBans()
	for i := range bans {
		if rule := c.Plan().RuleOfKey(bans[i].Key); rule != nil {
			bans[i].Expires = bans[i].BannedUntil + rule.Forget
		}
	}
	c.Log.Warn("the store has been emptied; writing back what this node knows", "bans", len(bans))
	return c.RestoreBans(ctx, bans)
}
