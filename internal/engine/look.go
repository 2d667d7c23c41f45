package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/entries"
	"github.com/iplock/iplock/internal/reference"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/subject"
)

const (
	// opsAtOnce share one timeout, and on Cluster each is a round trip.
	opsAtOnce = 8
	// maxRelated bans of a range, or of rules that combine the subject with something else, are shown.
	maxRelated = 100
)

// State is one rule's count of one subject, for an operator.
type State struct {
	store.Result
	Scene, Rule, Subject string
	Limit                int64
	Window               time.Duration
	// Exempt means that the rule skips the subject's address.
	Exempt, Shadow, Challenge, SiteWide bool

	key string
}

// Same reports whether both are of one rule and subject.
func (s State) Same(other State) bool { return s.key == other.key }

// Lists names the policy's lists and networks that hold the subject's address.
func (e *Engine) Lists(s Subject) (names []string) {
	pl := e.plan.Load()
	part, _ := s.part("")
	if !part.Range.IsValid() {
		return nil
	}
	for name, holds := range map[string]bool{
		"allow": pl.allow.Overlaps(part.Range), "deny": pl.deny.Overlaps(part.Range), "trusted_proxies": pl.resolver.Trusts(part.Range.Addr()),
	} {
		if holds {
			names = append(names, name)
		}
	}
	for name, network := range pl.networks {
		if network.Overlaps(part.Range) {
			names = append(names, "network "+name)
		}
	}
	return slices.Sorted(slices.Values(names))
}

// keysOf returns the keys that count the subject, and then the banned ones that it covers.
func (e *Engine) keysOf(ctx context.Context, s Subject, limit int) (keys []string, err error) {
	pl, searchable := e.plan.Load(), false
	for _, name := range slices.Sorted(maps.Keys(pl.scenes)) {
		for _, r := range pl.scenes[name].everyRule() {
			key, direct := pl.keyOf(r, s)
			if direct {
				keys = append(keys, key)
			}
			searchable = searchable || !direct && len(r.Ban) > 0 && !slices.ContainsFunc(s, func(p Part) bool { return !r.countsBy(p.Name) })
		}
	}
	direct := keys
	scan := store.BanScan{Limit: limit, Keep: func(key string) bool {
		r := pl.ruleOf(key)
		return r != nil && s.covers(r, key) && !slices.Contains(direct, key)
	}}
	for ; searchable && err == nil && len(keys) < limit; searchable = scan.From != (store.BanCursor{}) {
		var more []string
		more, scan.From, err = e.store.ScanBans(ctx, scan)
		keys = append(keys, more...)
	}
	return keys, err
}

// Look returns every rule's state for the subject, and changes nothing.
func (e *Engine) Look(ctx context.Context, s Subject) ([]State, error) {
	keys, err := e.keysOf(ctx, s, maxRelated)
	if err != nil {
		return nil, err
	}
	return e.look(keys)
}

func (e *Engine) look(keys []string) (states []State, err error) {
	pl := e.plan.Load()
	var ops []store.Op
	for _, key := range keys {
		r := pl.ruleOf(key)
		if r == nil {
			continue
		}
		state := State{
			Scene: r.scene.name, Rule: r.name, Subject: r.describe([]byte(key)), Window: time.Duration(r.Window) * time.Millisecond,
			Shadow: r.Shadow, Challenge: r.challenge, SiteWide: r.siteWide, key: key,
		}
		var limit int64
		limit, state.Exempt = e.termsOf(r, key)
		states, ops = append(states, state), append(ops, r.op(store.Look, []byte(key), limit))
	}
	for some := range slices.Chunk(ops, opsAtOnce) {
		if e.store.Apply(some); len(failedOps(some)) > 0 {
			return nil, failedOps(some)[0].Err
		}
	}
	for i := range ops {
		states[i].Result, states[i].Limit = ops[i].Result, ops[i].Capacity
		states[i].Shadow = states[i].Shadow || ops[i].ShadowBan
	}
	return states, nil
}

// termsOf returns the limit for a key's subject, as far as the key tells, and whether the rule skips it.
func (e *Engine) termsOf(r *rule, key string) (limit int64, exempt bool) {
	c := e.blankCall(&Request{})
	defer c.release()
	for text := range strings.SplitSeq(r.describe([]byte(key)), string(subject.Separator)) {
		if prefix, err := subject.ParseRange(text); err == nil {
			c.req.IP = prefix.Addr()
			c.findAddressStanding()
			continue
		}
		c.entries.Named([]byte(text), func(entry *entries.Entry) {
			if entry.Effect == entries.Limit {
				c.overrides = append(c.overrides, override{entry, entry.Name()})
			}
		})
	}
	return c.limitOf(r), c.skips(r)
}

// BanQuery asks for a page of the rules' running bans.
type BanQuery struct {
	From          store.BanCursor
	Limit         int
	Shadow        bool
	Scene, Search string
	// Tag keeps the bans that a reference with this tag may mean.
	Tag uint32
}

// Bans checks what the index lists, and mends the index where it is wrong.
func (e *Engine) Bans(ctx context.Context, q BanQuery) ([]State, store.BanCursor, error) {
	pl := e.plan.Load()
	if _, err := pl.sceneNamed(q.Scene); err != nil && q.Scene != "" {
		return nil, store.BanCursor{}, err
	}
	within, notRange := subject.ParseRange(q.Search)
	search := strings.ToLower(q.Search)
	name, value, named := strings.Cut(search, ":")
	keys, next, err := e.store.ScanBans(ctx, store.BanScan{Shadow: q.Shadow, From: q.From, Limit: q.Limit, Keep: func(key string) bool {
		switch r := pl.ruleOf(key); {
		case r == nil || q.Scene != "" && r.scene.name != q.Scene:
			return false
		case q.Tag != 0:
			return reference.TagOf([]byte(key[len(r.prefix):])) == q.Tag
		case notRange == nil:
			return Subject{{Range: within}}.covers(r, key) || r.byAddress && strings.Contains(key, search)
		case named && r.countsBy(name):
			return strings.Contains(strings.ToLower(key[len(r.prefix):]), value)
		default:
			return strings.Contains(strings.ToLower(key), search)
		}
	}})
	if err != nil {
		return nil, next, err
	}
	states, err := e.look(keys)
	var stale []store.IndexedBan
	states = slices.DeleteFunc(states, func(s State) bool {
		if s.Status != store.Banned {
			stale = append(stale, store.IndexedBan{Key: s.key})
		}
		return s.Status != store.Banned
	})
	_ = e.store.IndexBans(ctx, q.Shadow, stale) // the next reader tries again
	return states, next, err
}
