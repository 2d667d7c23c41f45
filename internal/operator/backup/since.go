package backup

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

const (
	// erasedTable has when each account was erased, under a hash of its name. The audit trail does not say whom.
	erasedTable store.Table = "erased"
	erasedLife              = 400 * 24 * time.Hour
)

func erasedKey(account string) string {
	digest := subject.DigestOf([]byte(account))
	return hex.EncodeToString(digest[:])
}

// NoteErased keeps the backups that exist from bringing an account back. The account is given as keys have it.
func NoteErased(ctx context.Context, core *node.Core, account string) error {
	when, _ := json.Marshal(core.Now()) // a time of our era always encodes
	_, err := core.Store.Swap(ctx, erasedTable, store.Item{Key: erasedKey(account), Value: string(when), TTL: erasedLife, Revision: store.AnyRevision})
	return err
}

// undoings are what the store knows to have been revoked, removed or erased since a backup was made.
type undoings struct {
	revokesKeys bool
	// actions are the operators', by action and then subject.
	actions map[string]map[string][]audit.Record
	// unbannedRanges are those of the unbans that are about more than one client.
	unbannedRanges []audit.Record
	erased         map[string]bool
	// revoked has "scene:account" for the accounts whose clients were revoked, or "scene:home" within a tenant.
	revoked map[string]bool
}

func undoneSince(ctx context.Context, core *node.Core, made time.Time) (*undoings, error) {
	u := &undoings{actions: map[string]map[string][]audit.Record{}, erased: map[string]bool{}, revoked: map[string]bool{}}
	lines, err := readAll(ctx, core.Store, store.OperatorStream)
	if err != nil {
		return nil, err
	}
	for _, line := range lines {
		if record := (audit.Record{}); json.Unmarshal([]byte(line), &record) == nil && !record.Time.Before(made.Truncate(time.Millisecond)) {
			u.addAction(record)
		}
	}
	erasures, err := core.Store.Changes(ctx, erasedTable, store.Cursor{})
	if err != nil {
		return nil, err
	}
	for _, item := range erasures.Items {
		var when time.Time
		u.erased[item.Key] = json.Unmarshal([]byte(item.Value), &when) == nil && when.After(made)
	}
	if err := core.Entries.Sync(ctx); err != nil {
		return nil, err
	}
	for _, entry := range core.Entries.All() {
		if entry.Effect == entries.Revoked && entry.Created.After(made) {
			u.revoked[entry.Scene+":"+cmp.Or(entry.Rule, strings.TrimPrefix(entry.Subject, policy.ByAccount+":"))] = true
		}
	}
	return u, nil
}

func (u *undoings) addAction(record audit.Record) {
	u.revokesKeys = u.revokesKeys || record.Action == "rotate_keys" && record.Detail == "revoke: true"
	if _, err := subject.ParseRange(record.Subject); err == nil && record.Action == "unban" && strings.Contains(record.Subject, "/") {
		u.unbannedRanges = append(u.unbannedRanges, record)
	}
	if u.actions[record.Action] == nil {
		u.actions[record.Action] = map[string][]audit.Record{}
	}
	u.actions[record.Action][record.Subject] = append(u.actions[record.Action][record.Subject], record)
}

// dropEntries takes the undone ones out of the file, and the keys if they have been revoked.
func (u *undoings) dropEntries(f *File) {
	if u.revokesKeys {
		f.Keys = nil
	}
	f.Entries = slices.DeleteFunc(f.Entries, func(record Record) bool {
		var entry entries.Entry
		if json.Unmarshal(record.Value, &entry) != nil || entry.Effect == entries.Revoked {
			return false
		}
		isBan := entry.Effect == entries.Ban || entry.Effect == entries.SiteBan
		wasRemoved := slices.ContainsFunc(u.actions["remove_"+string(entry.Effect)][entry.Subject], func(r audit.Record) bool {
			return r.Scene == entry.Scene && r.Rule == entry.Rule
		})
		return wasRemoved || u.isErased(entry.Subject) || isBan && u.isUnbanned(entry.Subject, entry.Scene, entry.Rule)
	})
}

// dropLogins takes the undone bans, networks and audit records out of the file. It needs the policy that their keys are for.
func (u *undoings) dropLogins(f *File, p *plan.Plan) {
	f.Bans = slices.DeleteFunc(f.Bans, func(ban store.SavedCounter) bool {
		rule := p.RuleOfKey(ban.Key)
		if rule == nil {
			return false
		}
		who := rule.SubjectOf(ban.Key).String()
		return u.isErased(who) || u.isUnbanned(who, rule.Scene.Name, rule.Name)
	})
	for i := range f.Networks {
		if kind := p.KindOfKey(f.Networks[i].Key); kind != nil {
			u.dropNetworks(&f.Networks[i], kind, p)
		}
	}
	f.Networks = slices.DeleteFunc(f.Networks, func(n Networks) bool { return len(n.Members) == 0 })
	for stream, lines := range f.Audit {
		f.Audit[stream] = slices.DeleteFunc(lines, func(line string) bool {
			var record audit.Record
			return json.Unmarshal([]byte(line), &record) == nil && u.isErased(record.Subject)
		})
	}
}

func (u *undoings) dropNetworks(networks *Networks, kind *plan.RecordKind, p *plan.Plan) {
	home := networks.Key[len(kind.KeyPrefix):]
	account := kind.Scene.Attempts.AccountIn(home)
	who := policy.ByAccount + ":" + account
	if u.revoked[kind.Scene.Name+":"+home] || u.revoked[kind.Scene.Name+":"+account] || u.isErased(who) {
		networks.Members = nil
	}
	for _, forget := range u.actions["forget"][who] {
		only, noRange := subject.ParseRange(forget.Detail)
		networks.Members = slices.DeleteFunc(networks.Members, func(m store.Mark) bool {
			return noRange != nil || only.Overlaps(attempt.PrefixOf(m.Value, p.IPv6Bits))
		})
	}
}

// isErased takes a subject as iplock prints it, which may have several parts.
func (u *undoings) isErased(who string) bool {
	for part := range strings.SplitSeq(who, string(subject.Separator)) {
		if account, isAccount := strings.CutPrefix(part, policy.ByAccount+":"); isAccount && u.erased[erasedKey(account)] {
			return true
		}
	}
	return false
}

// isUnbanned reports whether an unban was about the subject, one of its parts, or a range that holds it.
func (u *undoings) isUnbanned(who, scene, rule string) bool {
	unbans := slices.Clone(u.actions["unban"][who])
	for part := range strings.SplitSeq(who, string(subject.Separator)) {
		wider := slices.Clone(u.actions["unban"][part])
		if inner, err := subject.ParseRange(part); err == nil {
			for _, unban := range u.unbannedRanges {
				if outer, _ := subject.ParseRange(unban.Subject); outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr()) {
					wider = append(wider, unban)
				}
			}
		}
		unbans = append(unbans, slices.DeleteFunc(wider, isExact)...)
	}
	return slices.ContainsFunc(unbans, func(r audit.Record) bool {
		if r.Detail == audit.OperatorsBan && rule != "" { // an operator's ban has no rule
			return false
		}
		return cmp.Or(r.Scene, scene) == scene && cmp.Or(r.Rule, rule) == rule
	})
}

// isExact reports whether an unban was of just its subject, and of nothing within it.
func isExact(unban audit.Record) bool { return unban.Rule != "" || unban.Detail == audit.OperatorsBan }
