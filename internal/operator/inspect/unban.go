package inspect

import (
	"context"
	"math"
	"slices"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Unban clears the subject's counts, bans and levels, in one scene or in all,
// and returns how many refusals that ended. A ban of a wider range stays.
func (in *Inspector) Unban(ctx context.Context, who plan.Subject, scene string) (lifted int, err error) {
	p := in.core.Plan()
	if _, err := p.Scene(scene); err != nil && scene != "" {
		return 0, err
	}
	keys, err := in.keysOf(ctx, who, math.MaxInt32)
	if err != nil {
		return 0, err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		rule := p.RuleOfKey(key)
		return rule == nil || !who.Covers(rule, key) || scene != "" && rule.Scene.Name != scene
	})
	// The counters go first: a node that still met a site-wide ban there would spread it again.
	lifted, err = in.clearKeys(ctx, keys)
	if err != nil || len(who) > 1 {
		return lifted, err
	}
	if err := in.forgetWrongPasswords(who[0], scene); err != nil {
		return lifted, err
	}
	if err := in.core.Entries.Sync(ctx); err != nil {
		return lifted, err
	}
	for _, ban := range in.banEntries(who[0], scene) {
		if err := in.core.Entries.Delete(ctx, ban.Key()); err != nil {
			return lifted, err
		}
		alreadyCounted := ban.Effect == entries.SiteBan && slices.Contains(keys, ban.CounterKey())
		if !alreadyCounted {
			lifted++
		}
	}
	return lifted, nil
}

// forgetWrongPasswords lets an account in again with a password that was tried too often.
func (in *Inspector) forgetWrongPasswords(part plan.Part, only string) error {
	var ops []store.Op
	for name, scene := range in.core.Plan().Scenes {
		if part.Name == policy.ByAccount && scene.Attempts != nil && (only == "" || only == name) {
			var op store.Op
			wrong := scene.Attempts.Wrong
			wrong.FillOp(&op, store.Clear, []byte(wrong.KeyPrefix+part.Text), wrong.Limit)
			ops = append(ops, op)
		}
	}
	return in.core.Counters.Clear(ops)
}

// banEntries returns the bans of the part, or within its range. With a scene, they are only that scene's site-wide ones.
func (in *Inspector) banEntries(part plan.Part, scene string) (bans []*entries.Entry) {
	collect := func(entry *entries.Entry) {
		isBan := entry.Effect == entries.Ban || entry.Effect == entries.SiteBan
		if isBan && (scene == "" || entry.Scene == scene) {
			bans = append(bans, entry)
		}
	}
	if part.Name == "" {
		in.core.Entries.Within(part.Range, collect)
	} else {
		in.core.Entries.Named([]byte(part.String()), collect)
	}
	return bans
}

func (in *Inspector) clearKeys(ctx context.Context, keys []string) (lifted int, err error) {
	states, err := in.StatesOfKeys(keys)
	if err != nil {
		return 0, err
	}
	ops := make([]store.Op, len(states))
	endedByShadow := map[bool][]store.IndexedBan{}
	for i, state := range states {
		state.Rule.FillOp(&ops[i], store.Clear, []byte(state.Key), state.Rule.Limit)
		if state.Status == store.Banned || state.Status == store.Limited && state.Count > 0 {
			lifted++
			endedByShadow[state.ShadowBan] = append(endedByShadow[state.ShadowBan], store.IndexedBan{Key: state.Key})
		}
	}
	for some := range slices.Chunk(ops, opsAtOnce) {
		if err := in.core.Counters.Clear(some); err != nil {
			return 0, err
		}
	}
	for shadow, ended := range endedByShadow {
		_ = in.core.Store.IndexBans(ctx, shadow, ended) // or else the next reader mends it
	}
	return lifted, nil
}
