// Package migrate moves logins from format 1, which had a counter for each rule, into the records of format 2.
// Nothing else knows format 1. docs/storage.md has what becomes of each key.
//
// A page of keys is first adopted and then dropped. Adopting twice adds nothing, so a migration can be
// cut off at any point, and run by several nodes at once.
package migrate

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/internal/store"
)

// Format is the version of the format in which this release stores logins.
const Format = 2

const (
	// doneTable has an item for each scene that has no key of format 1 left.
	doneTable store.Table = "migrated"
	doneLife              = 400 * 24 * time.Hour
)

// Store is one that may hold what an earlier release has written.
type Store interface {
	store.Store
	store.Exporter
}

// Migration is for one store.
type Migration struct {
	Store   Store
	Ledger  *ledger.Ledger
	Entries *entries.Set
	Now     func() time.Time
}

// Run moves the policy's logins, and reports whether none is left. While a node of an earlier release runs, it only copies them.
func (m Migration) Run(ctx context.Context, p *plan.Plan) (done bool, err error) {
	reports, err := nodes.Read(ctx, m.Store)
	if err != nil {
		return false, err
	}
	r := run{Migration: m, plan: p, drops: true}
	oldNodeSeen := doneLife // ago
	for _, report := range reports {
		if report.Format < Format {
			r.drops = r.drops && !report.Running()
			oldNodeSeen = min(oldNodeSeen, report.Age)
		}
	}
	due, err := m.dueScenes(ctx, p, oldNodeSeen)
	if err != nil || len(due) == 0 {
		return err == nil, err
	}
	m.Ledger.Migrating.Store(true)
	if err := upgradeEntries(ctx, m.Entries, p, r.drops); err != nil {
		return false, err
	}
	var marks []store.Item
	for _, scene := range due {
		if err := r.moveScene(ctx, scene); err != nil {
			return false, fmt.Errorf("scene %s: %w", scene.Name, err)
		}
		marks = append(marks, store.Item{Key: markOf(scene), Value: "true", TTL: doneLife, Revision: store.AnyRevision})
	}
	if err := r.moveHistory(ctx); err != nil || !r.drops {
		return false, err
	}
	err = m.Store.SwapAll(ctx, doneTable, marks)
	return err == nil, err
}

// dueScenes returns those that have not been finished since a node of an earlier release was last seen.
func (m Migration) dueScenes(ctx context.Context, p *plan.Plan, oldNodeSeen time.Duration) (due []*plan.Scene, err error) {
	marks, err := m.Store.Changes(ctx, doneTable, store.Cursor{})
	for _, scene := range p.Scenes {
		isDone := slices.ContainsFunc(marks.Items, func(item store.Item) bool { return item.Key == markOf(scene) && doneLife-item.TTL < oldNodeSeen })
		if scene.Attempts != nil && !isDone {
			due = append(due, scene)
		}
	}
	return due, err
}

// markOf is a scene's key in doneTable. It changes with the scene's rules, since a rule's keys are moved only once a policy has it.
func markOf(scene *plan.Scene) string {
	sum := crc32.NewIEEE()
	for _, rule := range scene.EveryRule() {
		sum.Write([]byte(rule.KeyPrefix))
	}
	return fmt.Sprintf("%s %08x", scene.Name, sum.Sum32())
}

// Entries upgrades the entries that a backup of format 1 has restored.
func Entries(ctx context.Context, set *entries.Set, p *plan.Plan) error {
	return upgradeEntries(ctx, set, p, true)
}

func upgradeEntries(ctx context.Context, set *entries.Set, p *plan.Plan, drops bool) error {
	if err := set.Sync(ctx); err != nil {
		return err
	}
	if err := extendRevocations(ctx, set); err != nil {
		return err
	}
	return respellEntries(ctx, set, p, drops)
}

// extendRevocations makes the revocations of format 1, which lasted only the scene's device lifetime, outlast every token.
func extendRevocations(ctx context.Context, set *entries.Set) error {
	var longer []*entries.Entry
	for _, entry := range set.All() {
		if until := entry.Created.Add(engine.RevocationLife); entry.Effect == entries.Revoked && entry.Expires.Before(until.Add(-time.Hour)) {
			extended := *entry
			extended.Expires = until
			longer = append(longer, &extended)
		}
	}
	if len(longer) == 0 {
		return nil
	}
	return set.Mirror.PutAll(ctx, longer)
}

// run is one pass over the store.
type run struct {
	Migration
	plan *plan.Plan
	// drops is false while a node of an earlier release needs its keys.
	drops bool
}

// move adopts the keys with a prefix, and drops those for which adopt has had a use.
func (r run) move(ctx context.Context, prefix string, adopt func(*store.SavedCounter, *edits) (isKnown bool, err error)) error {
	return r.Store.ExportCounters(ctx, prefix, func(page []store.SavedCounter) error {
		var changes edits
		var known []string
		bans := map[bool][]store.IndexedBan{}
		for i := range page {
			saved := &page[i]
			isKnown, err := adopt(saved, &changes)
			if err != nil {
				return err
			}
			if isKnown {
				known = append(known, saved.Key)
			}
			if left := time.UnixMilli(saved.BannedUntil).Sub(r.Now()); isKnown && left > 0 {
				key, _ := RespellKey(r.plan, saved.Key)
				bans[saved.Shadow] = append(bans[saved.Shadow], store.IndexedBan{Key: key, Left: left})
			}
		}
		if err := r.apply(changes); err != nil {
			return err
		}
		for shadow, running := range bans { // an operator's look at the index may have dropped those that no record had yet
			if err := r.Store.IndexBans(ctx, shadow, running); err != nil {
				return err
			}
		}
		if !r.drops || len(known) == 0 {
			return ctx.Err()
		}
		return r.Store.DropCounters(ctx, known)
	})
}

type edits []ledger.Edit

// apply makes the changes, each to its account as that is spelled now.
func (r run) apply(changes edits) error {
	for i, edit := range changes {
		key, _ := RespellKey(r.plan, edit.Kind.KeyPrefix+edit.Subject)
		changes[i].Subject = key[len(edit.Kind.KeyPrefix):]
	}
	return r.Ledger.EditStored(changes...)
}
