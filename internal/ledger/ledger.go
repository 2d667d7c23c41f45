// Package ledger moves the records of logins between the store and package attempt, which says what they mean.
//
// It answers the same ops as a store's counters do: one for each rule, under the key "scene:rule:subject".
// The rules with the same `by` share one record, and all of an attempt's records go to the store together.
package ledger

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/base/sketch"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// maxRemembered bounds each of the ledger's memories.
const maxRemembered = 50_000

// Ledger is safe for concurrent use.
type Ledger struct {
	// Migrating means that an earlier release's state may still arrive, which must not undo what is cleared meanwhile.
	Migrating atomic.Bool

	counters *failover.Counters
	plans    *plan.Loader
	now      func() time.Time
	onBan    OnBan
	// refusing are the keys of the records that have lately refused an attempt, and when.
	refusing    *recent.Map[string, time.Time]
	lastRefusal atomic.Pointer[time.Time]
	guesses     guesses
	// evicted has the counts of the records that the store in the process has had no room for.
	evicted *sketch.Sketch[attempt.BudgetKey]
}

// OnBan is told once of each ban that starts, on one node. The login is nil if none was under way.
type OnBan func(login *Login, rule *plan.Rule, op *store.Op)

// New returns a ledger.
func New(counters *failover.Counters, plans *plan.Loader, now func() time.Time, onBan OnBan) *Ledger {
	l := &Ledger{
		counters: counters, plans: plans, now: now, onBan: onBan,
		refusing: recent.New[string, time.Time](maxRemembered),
		guesses:  guesses{byKey: recent.New[string, []guess](maxRemembered)},
		evicted:  sketch.New[attempt.BudgetKey](),
	}
	counters.OnEvict(l.keepEvicted)
	return l
}

// Login is one attempt's dealings with its records.
type Login struct {
	Scene  *plan.Scene
	ID     uint64
	Client attempt.Client
	// Ops has one op for each of Rules. One that may be written before the password is checked has the verb Reserve.
	Rules []*plan.Rule
	Ops   []store.Op
	// Account, Home and Address are the subjects of those records, or empty to leave one alone.
	Account, Home, Address string
	// Typed is the account as it was typed, if that may be kept.
	Typed []byte
	// Caller is for [OnBan].
	Caller any

	pages  []page
	memory struct {
		claims []attempt.Claim
		call   call
	}
}

// call is ops that go to the store together, and the page of each.
type call struct {
	pages []*page
	ops   []store.LogOp
}

// newCall returns an empty call in the memory of the last one, which must no longer be used.
func (l *Login) newCall() *call {
	c := &l.memory.call
	*c = call{pages: c.pages[:0], ops: c.ops[:0]}
	return c
}

func (c *call) add(p *page, op store.LogOp) {
	c.pages = append(c.pages, p)
	c.ops = append(c.ops, op)
}

// Reuse makes the login another one, and keeps its memory.
func (l *Login) Reuse(next Login) {
	next.memory = l.memory
	next.pages = l.pages[:0]
	*l = next
}

// page is one record, as one attempt has found it.
type page struct {
	kind *plan.RecordKind
	key  string
	// charges hold room from the start. Those in watched hold none, and are written only with a failure.
	charges, watched []attempt.Charge

	log             store.Log
	record          *attempt.Record
	isRead, written bool
	// state has what became of the call to the store, as an op's result says it.
	state store.Result
	// refusedWrite is the stored record, if a full store has returned it but refused the row.
	refusedWrite store.LogResult
}

func (p *page) subject() string { return p.key[len(p.kind.KeyPrefix):] }

func (p *page) read(result store.LogResult, local bool) {
	if p.record == nil {
		p.record = new(attempt.Record)
	}
	p.log = result.Log
	p.record.Read(&p.kind.Kind, result, local)
	p.isRead = true
}

// openPages sorts the ops by record.
func (l *Login) openPages() {
	for i, rule := range l.Rules {
		op := &l.Ops[i]
		p := l.openPage(rule.Record, op.Key[len(rule.KeyPrefix):])
		p.state.Local = op.Local
		charge := attempt.Charge{Rule: rule.Login.ID, Secret: rule.Login.Secret, Shadow: rule.Shadow, Limit: op.Limit, Value: op.Value}
		switch {
		case op.Verb == store.Reserve:
			p.charges = append(p.charges, charge)
		case rule.Login.IsCharged():
			p.watched = append(p.watched, charge)
		case p.kind.IsHome && len(p.charges) == 0: // an account's record must know of every attempt in flight
			p.charges = append(p.charges, charge)
		}
	}
}

// openPage returns a page that is good until the next one is opened.
func (l *Login) openPage(kind *plan.RecordKind, subject []byte) *page {
	if p := l.pageIn(kind); p != nil {
		return p
	}
	last := len(l.pages)
	l.pages = slices.Grow(l.pages, 1)[:last+1]
	p := &l.pages[last]
	*p = page{kind: kind, key: kind.KeyPrefix + string(subject), record: p.record, charges: p.charges[:0], watched: p.watched[:0]}
	return p
}

// pageIn returns nil if the login has no record of that kind.
func (l *Login) pageIn(kind *plan.RecordKind) *page {
	for i := range l.pages {
		if l.pages[i].kind == kind {
			return &l.pages[i]
		}
	}
	return nil
}

func (l *Login) claims() []attempt.Claim {
	l.memory.claims = l.memory.claims[:0]
	for i, rule := range l.Rules {
		l.memory.claims = append(l.memory.claims, attempt.Claim{Rule: &rule.Login, Record: l.pageIn(rule.Record).record, Op: &l.Ops[i]})
	}
	return l.memory.claims
}

// markOps copies to each op how the store's call for its record went: degraded, local, shed or failed.
func (l *Ledger) markOps(login *Login) {
	for i, rule := range login.Rules {
		op, state := &login.Ops[i], &login.pageIn(rule.Record).state
		isUncounted := state.Degraded && !state.Local
		if state.Shed || state.Err != nil || isUncounted {
			op.Result = *state
		}
		op.Degraded = state.Degraded
		op.Local = state.Local
	}
	l.counters.ShareBans(login.Ops)
}

// firstRow returns the start of an attempt's first row in a record: as much of the client as its rules need.
func (l *Login) firstRow(p *page) attempt.Row {
	row := attempt.Row{ID: l.ID}
	if p.kind.ByAccount {
		row.Spelling = l.Client.Spelling
	}
	row.Suspended = l.Client.Suspended && p.kind.Grows
	if p.kind.IsHome {
		row.Device = l.Client.Device
		row.Network = l.Client.Network
	}
	return row
}

func (p *page) appendOp(row *attempt.Row) store.LogOp {
	const usualRow = 48
	op := store.LogOp{Key: p.key, Verb: store.Append, New: store.Log{Rows: row.AppendTo(make([]byte, 0, usualRow))}, Life: p.kind.LifeAfter(row)}
	op.IsOwed = row.Step != attempt.Begun && !row.Is(attempt.Alone) // or else the attempt would lapse
	op.Worth = store.Worth{Fullness: 1, Fleeting: p.kind.ByGuess}
	if row.Is(attempt.Earns) {
		op.Worth.Fullness = store.ValuableFullness
		op.Worth.Earned = true
	}
	return op
}

// take reads the store's answer to an op. Without one, the record is an empty one.
func (p *page) take(op *store.LogOp) {
	p.read(op.LogResult, false)
	p.written = op.Written
	p.state = store.Result{InDoubt: p.state.InDoubt || op.Err != nil && !errors.Is(op.Err, store.ErrNotSent)}
	switch {
	case errors.Is(op.Err, store.ErrOverloaded):
		p.state.Status = store.Busy
		p.state.Shed = true
	case errors.Is(op.Err, store.ErrUnavailable):
		p.state.Degraded = true
		p.refusedWrite = op.LogResult
	default:
		p.state.Err = op.Err
	}
}

// runLocally runs an op in the node's fallback instead, if the scene counts there.
func (l *Ledger) runLocally(p *page, op store.LogOp) {
	if !p.kind.Scene.CountsLocally() || l.counters.Fallback() == nil {
		p.read(store.LogResult{}, true)
		p.state.Degraded = true
		return
	}
	op.MaxRows = 0
	op.SkipPast = false
	ops := []store.LogOp{op}
	l.counters.Fallback().ApplyLogs(ops)
	p.read(ops[0].LogResult, true)
	p.written = ops[0].Written
	p.state.Degraded = true
	p.state.Local = true
}
