package engine

import (
	"context"
	"math"
	"slices"

	"github.com/iplock/iplock/internal/entries"
	"github.com/iplock/iplock/internal/store"
)

// Unban clears the subject's counts, bans and levels, in one scene or in all,
// and returns how many refusals that ended. A ban of a wider range stays.
func (e *Engine) Unban(ctx context.Context, s Subject, scene string) (lifted int, err error) {
	pl := e.plan.Load()
	if scene != "" {
		if _, err := pl.sceneNamed(scene); err != nil {
			return 0, err
		}
	}
	keys, err := e.keysOf(ctx, s, math.MaxInt32)
	if err != nil {
		return 0, err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		r := pl.ruleOf(key)
		return r == nil || !s.covers(r, key) || scene != "" && r.scene.name != scene
	})
	// The counters go first: a node that still met a site-wide ban there would spread it again.
	if lifted, err = e.clearKeys(ctx, pl, keys); err != nil || len(s) > 1 {
		return lifted, err
	}
	if err := e.entries.Sync(ctx); err != nil {
		return lifted, err
	}
	var bans []*entries.Entry
	collect := func(entry *entries.Entry) {
		if entry.Effect == entries.Ban && scene == "" || entry.Effect == entries.SiteBan && (scene == "" || entry.Scene == scene) {
			bans = append(bans, entry)
		}
	}
	if s[0].Name == "" {
		e.entries.Within(s[0].Range, collect)
	} else {
		e.entries.Named([]byte(s.String()), collect)
	}
	for _, ban := range bans {
		if err := e.entries.Delete(ctx, ban.Key()); err != nil {
			return lifted, err
		}
		if ban.Effect == entries.Ban || !slices.Contains(keys, ban.Scene+":"+ban.Rule+":"+ban.Subject) {
			lifted++
		}
	}
	return lifted, nil
}

func (e *Engine) clearKeys(ctx context.Context, pl *plan, keys []string) (lifted int, err error) {
	states, err := e.look(keys)
	if err != nil {
		return 0, err
	}
	var ops []store.Op
	unindexed := map[bool][]store.IndexedBan{}
	for _, state := range states {
		if r := pl.ruleOf(state.key); r != nil {
			ops = append(ops, r.op(store.Clear, []byte(state.key), r.limit))
		}
		if state.Status == store.Banned || state.Status == store.Limited && state.Count > 0 {
			lifted++
			unindexed[state.ShadowBan] = append(unindexed[state.ShadowBan], store.IndexedBan{Key: state.key})
		}
	}
	for some := range slices.Chunk(ops, opsAtOnce) {
		if err := e.clear(some); err != nil {
			return 0, err
		}
	}
	for shadow, bans := range unindexed {
		_ = e.store.IndexBans(ctx, shadow, bans) // or else the next reader mends it
	}
	return lifted, nil
}

// CheckLimit returns an error unless a higher limit for the part would change some rule of the scene.
func (e *Engine) CheckLimit(part Part, entry *entries.Entry) error {
	sc, err := e.plan.Load().sceneNamed(entry.Scene)
	if err != nil {
		return err
	}
	fitting := slices.DeleteFunc(slices.Clone(sc.rules), func(r *rule) bool { return !override{entry, part.Name}.fits(r) })
	if len(fitting) == 0 && entry.Rule == "" {
		return Invalid("subject", "no rule of scene %q counts %s", sc.name, part)
	} else if len(fitting) == 0 {
		return Invalid("rule", "scene %q has no such rule that counts %s", sc.name, part)
	}
	if !slices.ContainsFunc(fitting, func(r *rule) bool { return r.limit < entry.Limit }) {
		return Invalid("limit", "%d is no higher than the limit of rule %q, which is %d", entry.Limit, fitting[0].name, fitting[0].limit)
	}
	if i := slices.IndexFunc(fitting, func(r *rule) bool { return r.maxLimit < entry.Limit }); i >= 0 {
		return Invalid("limit", "rule %q can count up to %d", fitting[i].name, fitting[i].maxLimit)
	}
	return nil
}
