package migrate

import (
	"context"
	"net/url"
	"strings"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/policy"
)

// The built-in policy of format 1 counted "josé" apart from "jose". What it stored under "josé" moves to "jose".

// respell returns an account as the policy's keys have it now. One that is stored as a hash stays as it is.
func respell(p *plan.Plan, account string) string {
	typed, err := url.PathUnescape(account)
	if err != nil || typed == account || strings.Contains(account, "#") {
		return account
	}
	return p.Account.Text(typed)
}

// RespellKey respells the account in the key of a rule or a record that is by account alone.
// If the key changes, it also returns the spelling of the account as the old key had it.
func RespellKey(p *plan.Plan, key string) (fresh string, spelling uint64) {
	var by []plan.Field
	if rule := p.RuleOfKey(key); rule != nil && rule.Record != nil {
		by = rule.By
	} else if kind := p.KindOfKey(key); kind != nil {
		by = kind.By
	}
	if len(by) != 1 || by[0].Name != policy.ByAccount {
		return key, 0
	}
	start := strings.LastIndexByte(key, ':') + 1
	account := respell(p, key[start:])
	if account == key[start:] {
		return key, 0
	}
	return key[:start] + account, plainSpelling(key[start:])
}

// respellEntries moves the operators' bans and limits, and the revocations.
func respellEntries(ctx context.Context, set *entries.Set, p *plan.Plan, drops bool) error {
	const prefix = policy.ByAccount + ":"
	for _, old := range set.All() {
		account, isAccount := strings.CutPrefix(old.Subject, prefix)
		if !isAccount || respell(p, account) == account {
			continue
		}
		moved := *old
		moved.Subject = prefix + respell(p, account)
		if moved.Outlasts(set.Get(moved.Key())) {
			if err := set.Put(ctx, moved); err != nil {
				return err
			}
		}
		if !drops {
			continue
		}
		if err := set.Delete(ctx, old.Key()); err != nil {
			return err
		}
	}
	return nil
}
