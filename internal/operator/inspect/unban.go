package inspect

import (
	"context"
	"math"
	"slices"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Only narrows an unban. With Rule or OperatorsBan it is about just the subject, and nothing within it.
type Only struct {
	Scene, Rule  string
	OperatorsBan bool
}

func (o Only) isExact() bool { return o.Rule != "" || o.OperatorsBan }

// Lifting is all that an unban will clear, as it was found. A ban of a wider range is not in it.
type Lifting struct {
	in      *Inspector
	only    Only
	Subject plan.Subject
	states  []State
	entries []*entries.Entry
}

// PlanUnban changes nothing.
func (in *Inspector) PlanUnban(ctx context.Context, who plan.Subject, only Only) (*Lifting, error) {
	p := in.core.Plan()
	if _, err := p.Scene(only.Scene); err != nil && only.Scene != "" && only.Rule == "" { // a site-wide ban outlasts its scene
		return nil, err
	}
	keys, err := in.keysOf(ctx, who, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		rule := p.RuleOfKey(key)
		if rule == nil || !who.Covers(rule, key) || only.Scene != "" && rule.Scene.Name != only.Scene {
			return true
		}
		return only.isExact() && (rule.Name != only.Rule || rule.SubjectOf(key).String() != who.String())
	})
	l := &Lifting{in: in, only: only, Subject: who}
	if l.states, err = in.StatesOfKeys(keys); err != nil || len(who) > 1 {
		return l, err
	}
	err = in.core.Entries.Sync(ctx)
	l.findEntries()
	return l, err
}

func (l *Lifting) findEntries() {
	collect := func(e *entries.Entry) {
		isBan := e.Effect == entries.Ban || e.Effect == entries.SiteBan
		isInScene := l.only.Scene == "" || e.Scene == l.only.Scene
		isChosen := !l.only.isExact() || e.Rule == l.only.Rule && e.Subject == l.Subject.String()
		if isBan && isInScene && isChosen {
			l.entries = append(l.entries, e)
		}
	}
	if part := l.Subject[0]; part.Name == "" {
		l.in.core.Entries.Within(part.Range, collect)
	} else {
		l.in.core.Entries.Named([]byte(part.String()), collect)
	}
}

// KeepQuotas leaves out the days and months that are not used up, so that lifting a ban gives no quota away.
func (l *Lifting) KeepQuotas() {
	l.states = slices.DeleteFunc(l.states, func(s State) bool { return s.Rule.Calendar != nil && !isRefusing(s) })
}

func isRefusing(s State) bool {
	return s.Status == store.Banned || s.Status == store.Limited && s.Count > 0
}

// Refusing returns the bans and full windows among the counts.
func (l *Lifting) Refusing() []State {
	return slices.DeleteFunc(slices.Clone(l.states), func(s State) bool { return !isRefusing(s) })
}

// OtherEntries returns the bans that are entries, but for those that are among the counts too.
func (l *Lifting) OtherEntries() []*entries.Entry {
	counted := map[string]bool{}
	for _, state := range l.Refusing() {
		counted[state.Key] = true
	}
	return slices.DeleteFunc(slices.Clone(l.entries), func(e *entries.Entry) bool { return e.Effect == entries.SiteBan && counted[e.CounterKey()] })
}

// Ends returns how many refusals end.
func (l *Lifting) Ends() int { return len(l.Refusing()) + len(l.OtherEntries()) }

// Apply clears the counts, bans and levels.
func (l *Lifting) Apply(ctx context.Context) error {
	// The counters go first: a node that still met a site-wide ban there would spread it again.
	if err := l.clearCounts(ctx); err != nil {
		return err
	}
	for _, ban := range l.entries {
		if err := l.in.core.Entries.Delete(ctx, ban.Key()); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lifting) clearCounts(ctx context.Context) error {
	if err := l.freePasswords(ctx); err != nil {
		return err
	}
	var ops []store.Op
	for _, state := range l.states {
		var op store.Op
		state.Rule.FillOp(&op, store.Clear, []byte(state.Key), state.Rule.Limit)
		ops = append(ops, op)
	}
	if err := l.in.ledger.Clear(ops); err != nil {
		return err
	}
	endedByShadow := map[bool][]store.IndexedBan{}
	for _, state := range l.Refusing() {
		endedByShadow[state.ShadowBan] = append(endedByShadow[state.ShadowBan], store.IndexedBan{Key: state.Key})
	}
	for shadow, ended := range endedByShadow {
		_ = l.in.core.Store.IndexBans(ctx, shadow, ended) // or else the next reader mends it
	}
	return nil
}

// FreesPasswords reports whether the subject is an account, which the unban lets in with a password that was sprayed or repeated too often.
func (l *Lifting) FreesPasswords() bool {
	return len(l.Subject) == 1 && l.Subject[0].Name == policy.ByAccount && !l.only.OperatorsBan
}

func (l *Lifting) freePasswords(ctx context.Context) error {
	if !l.FreesPasswords() {
		return nil
	}
	edits, err := l.in.editsOfAccount(ctx, l.Subject[0].Text, func(scene *plan.Scene, r *attempt.Record) {
		if l.only.Scene == "" || l.only.Scene == scene.Name {
			r.ForgetPasswords()
			r.Vouch(0)
		}
	})
	if err != nil {
		return err
	}
	return l.in.ledger.Edit(edits...)
}
