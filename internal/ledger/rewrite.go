package ledger

import (
	"fmt"
	"slices"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

const (
	// recordsAtOnce is how many records go in one call, and so share one timeout.
	recordsAtOnce = 64
	// A rewrite fails only if another has succeeded, so a few tries are enough.
	maxRewrites = 20
)

// Edit is a change to one record. Change may be called more than once, each time with a fresh record.
type Edit struct {
	Kind    *plan.RecordKind
	Subject string
	Change  func(*attempt.Record)
}

// tidy rewrites the records that are due, replacing their rows by their sum. The pages must have been read with their past.
func (l *Ledger) tidy(login *Login, pages []*page) {
	var due []*page
	var ops []store.LogOp
	for _, p := range pages {
		switch {
		case !p.written:
		case !l.isDue(p.record):
			l.raiseWorth(p)
		case p.state.Local:
			l.tidyAfresh(login, p)
		default:
			due = append(due, p)
			ops = append(ops, p.rewriteOp())
		}
	}
	l.counters.ApplyLogs(ops)
	for i, p := range due {
		if ops[i].Written {
			l.announce(login, p)
		} else if len(p.record.Started) > 0 && ops[i].Err == nil { // the rewrite that came first may not have had that ban
			l.tidyAfresh(login, p)
		}
	}
}

func (l *Ledger) isDue(r *attempt.Record) bool {
	isLeftByRefusal := r.Ended.Step == attempt.Cancelled && r.IsEmpty() // a refused flood must leave no keys
	if l.counters.Fallback() == nil {
		return r.IsUntidyInProcess() || isLeftByRefusal
	}
	return r.IsUntidy() || isLeftByRefusal
}

// raiseWorth tells a store in the process how near its limits a failure has brought a record, so that it evicts others first.
func (l *Ledger) raiseWorth(p *page) {
	if p.record.Ended.Step != attempt.Failed || !p.state.Local && l.counters.Fallback() != nil {
		return
	}
	if fullness := p.record.Worth().Fullness; fullness >= store.ValuableFullness {
		l.run(p.state.Local, []store.LogOp{{Key: p.key, Worth: store.Worth{Fullness: fullness}}})
	}
}

func (l *Ledger) tidyAfresh(login *Login, p *page) {
	_ = l.rewrite(login, p.state.Local, []Edit{{p.kind, p.subject(), func(*attempt.Record) {}}}) // if this fails, the next reader tidies it
}

func (p *page) rewriteOp() store.LogOp {
	op := store.LogOp{Key: p.key, Verb: store.Rewrite, Old: p.log}
	op.New, op.Life = p.record.Snapshot()
	op.Worth = p.record.Worth()
	op.Worth.Fleeting = p.kind.ByGuess
	for i := range op.Worth.Bans {
		ban := &op.Worth.Bans[i]
		ban.Key = p.kind.Scene.Rule(ban.Key).KeyPrefix + p.subject()
	}
	return op
}

// announce reports a record's new bans. Many may read the rows that started them, so only the rewrite that succeeds calls it.
func (l *Ledger) announce(login *Login, p *page) {
	for _, ban := range p.record.Started {
		rule := p.kind.Scene.Rule(ban.Rule.Name)
		if ban.Shadow && !rule.Shadow { // it is void by now
			continue
		}
		var op store.Op
		rule.FillOp(&op, store.Record, []byte(rule.KeyPrefix+p.subject()), ban.Limit)
		op.Result = store.Result{Level: ban.Level, Wait: max(0, ban.Until-p.record.Now()), BanStarted: true, ShadowBan: ban.Shadow, Degraded: p.state.Local, Local: p.state.Local}
		if op.Wait > 0 {
			op.Status = store.Banned
		}
		l.onBan(login, rule, &op)
	}
}

// Edit changes records, each atomically: in the store, and in this node's fallback.
func (l *Ledger) Edit(edits ...Edit) error {
	defer l.counters.ForgetRefusals()
	mayReturn := l.Migrating.Load() || l.counters.FullWithin(fullFor) || !l.evicted.IsEmpty(l.now().UnixMilli())
	guarded := make([]Edit, len(edits))
	for i, edit := range edits {
		guarded[i] = edit
		if mayReturn {
			guarded[i].Change = func(r *attempt.Record) {
				r.GuardEdits()
				edit.Change(r)
			}
		}
	}
	if l.counters.Fallback() != nil {
		_ = l.rewrite(nil, true, joined(guarded)) // a store in the process cannot fail
	}
	return l.EditStored(guarded...)
}

// EditStored changes records in the store alone.
func (l *Ledger) EditStored(edits ...Edit) error {
	for some := range slices.Chunk(joined(edits), recordsAtOnce) {
		if err := l.rewrite(nil, false, some); err != nil {
			return err
		}
	}
	return nil
}

// joined makes one edit of those that are to the same record.
func joined(edits []Edit) (all []Edit) {
	places := map[string]int{}
	for _, edit := range edits {
		key := edit.Kind.KeyPrefix + edit.Subject
		place, isKnown := places[key]
		if !isKnown {
			places[key] = len(all)
			all = append(all, edit)
			continue
		}
		earlier := all[place].Change
		all[place].Change = func(r *attempt.Record) {
			earlier(r)
			edit.Change(r)
		}
	}
	return all
}

func (l *Ledger) rewrite(login *Login, local bool, edits []Edit) error {
	for range maxRewrites {
		pages, err := l.load(local, edits)
		if err != nil {
			return err
		}
		var ops []store.LogOp
		var changed []int
		for i := range pages {
			edits[i].Change(pages[i].record)
			if op := pages[i].rewriteOp(); len(op.Old.Rows)+len(op.Old.Past)+len(op.New.Rows) > 0 {
				ops = append(ops, op)
				changed = append(changed, i)
			}
		}
		l.run(local, ops)
		var again []Edit
		for n, i := range changed {
			switch {
			case ops[n].Err != nil:
				err = ops[n].Err
			case ops[n].Written:
				l.announce(login, &pages[i])
			default:
				again = append(again, edits[i])
			}
		}
		edits = again
		if err != nil || len(edits) == 0 {
			return err
		}
	}
	return fmt.Errorf("a login's record %w, again and again", store.ErrConflict)
}

func (l *Ledger) load(local bool, edits []Edit) ([]page, error) {
	ops := make([]store.LogOp, len(edits))
	for i, edit := range edits {
		ops[i].Key = edit.Kind.KeyPrefix + edit.Subject
	}
	l.run(local, ops)
	pages := make([]page, len(edits))
	for i, op := range ops {
		if op.Err != nil {
			return nil, op.Err
		}
		pages[i] = page{kind: edits[i].Kind, key: op.Key, state: store.Result{Local: local}}
		pages[i].read(op.LogResult, local)
	}
	return pages, nil
}

func (l *Ledger) run(local bool, ops []store.LogOp) {
	if local {
		l.counters.Fallback().ApplyLogs(ops)
	} else {
		l.counters.ApplyLogs(ops)
	}
}
