package ledger

import (
	"context"
	"slices"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// countersAtOnce is few, since one call's ops share a timeout, and on a Cluster each is a round trip.
const countersAtOnce = 8

// Read calls each edit's Change with its record, and writes nothing back.
func (l *Ledger) Read(edits ...Edit) error {
	for some := range slices.Chunk(edits, recordsAtOnce) {
		pages, err := l.load(false, some)
		if err != nil {
			return err
		}
		for i := range pages {
			l.lookElsewhere(&pages[i])
			some[i].Change(pages[i].record)
		}
	}
	return nil
}

// ReadRows is Read for very many records. It leaves out their history, and keeps none of them.
func (l *Ledger) ReadRows(edits ...Edit) error {
	const rowsAtOnce = 4 * recordsAtOnce
	var p page
	for some := range slices.Chunk(edits, rowsAtOnce) {
		ops := make([]store.LogOp, len(some))
		for i, edit := range some {
			ops[i] = store.LogOp{Key: edit.Kind.KeyPrefix + edit.Subject, SkipPast: true}
		}
		l.counters.ApplyLogs(ops)
		for i, op := range ops {
			if op.Err != nil {
				return op.Err
			}
			p.kind = some[i].Kind
			p.read(op.LogResult, false)
			some[i].Change(p.record)
		}
	}
	return nil
}

// Scan visits pages of the subjects that have a record of one kind. It may be slow, and may repeat one.
func (l *Ledger) Scan(ctx context.Context, kind *plan.RecordKind, visit func(subjects []string) error) error {
	return l.counters.ScanLogs(ctx, kind.KeyPrefix, func(keys []string) error {
		for i := range keys {
			keys[i] = keys[i][len(kind.KeyPrefix):]
		}
		return visit(keys)
	})
}

// EditsOfAccount returns one change for each record that may know an account's networks.
// With tenants and no home, it searches the store for the account in all of them.
func (l *Ledger) EditsOfAccount(ctx context.Context, attempts *plan.Attempts, account, home string, change func(*attempt.Record)) ([]Edit, error) {
	edits := []Edit{{attempts.Account, account, change}}
	if !attempts.HasTenants() {
		return edits, nil
	}
	if home != "" {
		return append(edits, Edit{attempts.Home, home, change}), nil
	}
	err := l.Scan(ctx, attempts.Home, func(homes []string) error {
		for _, home := range homes {
			if attempts.AccountIn(home) == account && !slices.ContainsFunc(edits, func(e Edit) bool { return e.Subject == home }) {
				edits = append(edits, Edit{attempts.Home, home, change})
			}
		}
		return nil
	})
	return edits, err
}

// EditOfKey returns a change to the record in which a rule's key counts, if it counts in one.
func (l *Ledger) EditOfKey(key string, change func(*attempt.Record, *attempt.Rule)) (edit Edit, found bool) {
	rule := l.plans.Current().RuleOfKey(key)
	if rule == nil || rule.Record == nil {
		return Edit{}, false
	}
	return Edit{rule.Record, key[len(rule.KeyPrefix):], func(r *attempt.Record) { change(r, &rule.Login) }}, true
}

// Inspect answers Inspect ops of any rules, wherever those count.
func (l *Ledger) Inspect(counters store.Counters, ops []store.Op) error {
	var reads []Edit
	var others []store.Op
	var owners []*store.Op
	for i := range ops {
		op := &ops[i]
		if read, found := l.EditOfKey(string(op.Key), func(r *attempt.Record, rule *attempt.Rule) { r.Inspect(rule, op) }); found {
			reads = append(reads, read)
		} else {
			others = append(others, *op)
			owners = append(owners, op)
		}
	}
	for some := range slices.Chunk(others, countersAtOnce) {
		counters.Apply(some)
		if failed := slices.IndexFunc(some, func(op store.Op) bool { return op.Err != nil }); failed >= 0 {
			return some[failed].Err
		}
	}
	for i, op := range owners {
		op.Result = others[i].Result
	}
	return l.Read(reads...)
}

// Clear runs Clear or Lift ops of any rules, wherever those count.
func (l *Ledger) Clear(ops []store.Op) error {
	var edits []Edit
	for _, op := range ops {
		if edit, found := l.EditOfKey(string(op.Key), func(r *attempt.Record, rule *attempt.Rule) { r.Change(rule, op.Verb) }); found {
			edits = append(edits, edit)
		}
	}
	// A login's rule has a counter too where a node has copied its ban, or an earlier release has left one.
	for some := range slices.Chunk(ops, countersAtOnce) {
		if err := l.counters.Clear(some); err != nil {
			return err
		}
	}
	return l.Edit(edits...)
}
