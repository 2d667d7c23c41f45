package migrate

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

const separator = string(subject.Separator)

func (e *edits) add(kind *plan.RecordKind, subject string, change func(*attempt.Record)) {
	*e = append(*e, ledger.Edit{Kind: kind, Subject: subject, Change: change})
}

func (e *edits) addMarks(kind *plan.RecordKind, subject string, marks []store.Mark, adopt func(*attempt.Record, store.Mark)) {
	e.add(kind, subject, func(r *attempt.Record) {
		for _, mark := range marks {
			adopt(r, mark)
		}
	})
}

func (r run) moveScene(ctx context.Context, scene *plan.Scene) error {
	if err := r.moveDevices(ctx, scene); err != nil {
		return err
	}
	err := r.move(ctx, scene.Name+":", func(saved *store.SavedCounter, changes *edits) (bool, error) {
		name, who, _ := strings.Cut(saved.Key[len(scene.Name)+1:], ":")
		if name == "_strangers" {
			return true, r.adoptStrangers(ctx, scene, saved.Key, who, changes)
		}
		return r.adoptSet(scene, name, who, saved, changes) || r.adoptBudget(scene, name, who, saved, changes), nil
	})
	if err != nil || scene.Attempts.HasFamiliar || !usesSharedExits(scene) {
		return err
	}
	// Without familiar networks, format 1 kept an address's logins only in a key that all scenes share. That stays, and ends within a day.
	const logins = "_exit:logins:"
	return r.move(ctx, logins, func(saved *store.SavedCounter, changes *edits) (bool, error) {
		r.adoptSet(scene, "_entered", saved.Key[len(logins):], saved, changes)
		return false, nil
	})
}

func usesSharedExits(scene *plan.Scene) bool {
	return slices.ContainsFunc(scene.Rules, func(rule *plan.Rule) bool {
		return slices.ContainsFunc(rule.Exempt, func(n plan.Network) bool { return n.SharedExits }) ||
			slices.ContainsFunc(rule.LimitFor, func(l plan.NetworkLimit) bool { return l.Network.SharedExits })
	})
}

// adoptSet takes a key that held a set and no limit, such as an account's familiar networks.
func (r run) adoptSet(scene *plan.Scene, name, who string, saved *store.SavedCounter, changes *edits) (isKnown bool) {
	attempts := scene.Attempts
	switch name {
	case "_familiar":
		account, spelling := splitHex(who)
		if spelling == 0 && respell(r.plan, account) != account {
			spelling = plainSpelling(account)
		}
		changes.addMarks(attempts.Account, account, saved.Marks, func(r *attempt.Record, mark store.Mark) {
			r.AdoptNetwork(attempt.Member{Spelling: spelling, Value: mark.Value, At: mark.At})
		})
	case "_spellings": // it listed the keys of _familiar
	case "_wrong":
		if !attempts.HasTenants() {
			changes.addMarks(attempts.Home, who, saved.Marks, (*attempt.Record).AdoptPassword)
		}
	case "_failed":
		changes.addMarks(attempts.Address, who, saved.Marks, func(r *attempt.Record, mark store.Mark) { r.AdoptAccount(mark, attempt.Failed) })
	case "_entered":
		changes.addMarks(attempts.Address, who, saved.Marks, func(r *attempt.Record, mark store.Mark) { r.AdoptAccount(mark, attempt.Succeeded) })
	default:
		return false
	}
	return true
}

// splitHex splits "account,hex".
func splitHex(who string) (account string, number uint64) {
	account, digits, _ := strings.Cut(who, separator)
	number, _ = strconv.ParseUint(digits, 16, 64)
	return account, number
}

// adoptBudget takes the counter of one of the policy's rules, or of a budget that iplock adds.
func (r run) adoptBudget(scene *plan.Scene, name, who string, saved *store.SavedCounter, changes *edits) (isKnown bool) {
	rule := scene.Rule(name)
	if rule == nil || rule.Record == nil {
		return false
	}
	isOwn := strings.HasPrefix(name, "_")
	lacksTenant := isOwn && rule.ByAccount && scene.Attempts.HasTenants()
	if rule.Login.Scope == attempt.PerDevice || lacksTenant { // the key does not say whose it is
		return true
	}
	var client attempt.Client
	var scope uint64
	switch rule.Login.Scope {
	case attempt.PerNetwork:
		who, client.Network = splitHex(who)
	case attempt.PerGuess:
		who, scope = splitHex(who)
		client.Guess = attempt.Digest(scope | 1<<24)
	}
	if account, named := rule.SubjectOf(rule.KeyPrefix + who).Part(policy.ByAccount); named && rule.Login.ClearedBySuccess {
		client.Spelling = r.spellingOf(saved, account.Text)
	}
	changes.addCounter(rule, who, client, saved)
	return true
}

func (e *edits) addCounter(rule *plan.Rule, who string, client attempt.Client, saved *store.SavedCounter) {
	e.add(rule.Record, who, func(r *attempt.Record) { r.AdoptCounter(&rule.Login, client, *saved) })
}

// spellingOf converts a spelling of format 1: the hash of the account as typed, or zero if it was typed in several ways.
func (r run) spellingOf(saved *store.SavedCounter, account string) uint64 {
	switch saved.Spelling {
	case 0:
		return attempt.MixedSpellings
	case plainSpelling(respell(r.plan, account)):
		return 0
	}
	return saved.Spelling
}

func plainSpelling(account string) uint64 {
	typed, _ := url.PathUnescape(account)
	return subject.Hash([]byte(typed))
}

// moveDevices has to find the account of each _device key, which names only the device. The account's _devices
// key has the same spelling or, for the first of its devices to fail, the same end of its window.
func (r run) moveDevices(ctx context.Context, scene *plan.Scene) error {
	one, all := scene.Rule("_device"), scene.Rule("_devices")
	if one == nil || scene.Attempts.HasTenants() {
		return nil
	}
	bySpelling, byEnd := map[uint64]string{}, map[int64]string{}
	err := r.Store.ExportCounters(ctx, all.KeyPrefix, func(page []store.SavedCounter) error {
		for _, saved := range page {
			account := saved.Key[len(all.KeyPrefix):]
			bySpelling[plainSpelling(account)] = account
			byEnd[saved.Closes] = account
		}
		return nil
	})
	if err != nil || len(bySpelling) == 0 {
		return err
	}
	return r.move(ctx, one.KeyPrefix, func(saved *store.SavedCounter, changes *edits) (bool, error) {
		device, _ := strconv.ParseUint(saved.Key[len(one.KeyPrefix):], 36, 64)
		if account := cmp.Or(bySpelling[saved.Spelling], byEnd[saved.Closes]); account != "" {
			changes.addCounter(one, account, attempt.Client{Device: device, Spelling: r.spellingOf(saved, account)}, saved)
		}
		return true, nil
	})
}

// NetworksKey turns a _familiar key, from a backup of format 1, into its record's key and its spelling.
func NetworksKey(key string) (record string, spelling uint64, found bool) {
	scene, who, found := strings.Cut(key, ":_familiar:")
	account, spelling := splitHex(who)
	return scene + ":" + policy.ByAccount + ":" + account, spelling, found
}
