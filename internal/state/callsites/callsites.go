// Package callsites holds the limits that applications give with their calls. Every node learns of them, so that any can show and lift what they count.
package callsites

import (
	"slices"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/state/mirror"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

const (
	maxLimits = 1000
	// A limit is forgotten at least unusedFor after its last window has ended.
	unusedFor = 24 * time.Hour
	// Each call is judged by the limit that it gives. The stored one, which operators see, changes at most this often.
	shownFor = time.Minute
	ruleName = "limit"
)

// Limit defines a scene of one rule. Its JSON is a stored format.
type Limit struct {
	Scene   string        `json:"scene"`
	By      []string      `json:"by"`
	Limit   int           `json:"limit"`
	Window  time.Duration `json:"window"`
	Expires time.Time     `json:"expires,omitzero"`
}

// Key implements [mirror.Value].
func (l *Limit) Key() string { return l.Scene }

// Expiry implements [mirror.Value].
func (l *Limit) Expiry() *time.Time { return &l.Expires }

// AsScene returns the limit as a policy would have it.
func (l *Limit) AsScene() policy.Scene {
	return policy.Scene{Count: policy.Requests, Rules: []policy.Rule{{Name: ruleName, By: l.By, Limit: l.Limit, Window: l.Window}}}
}

func (l *Limit) validate() error {
	return policy.Policy{Scenes: map[string]policy.Scene{l.Scene: l.AsScene()}}.Validate()
}

// Table is safe for concurrent use.
type Table struct {
	*mirror.Mirror[Limit, *Limit]
	now func() time.Time
}

// New returns an empty table.
func New(records store.Records, now func() time.Time) *Table {
	return &Table{mirror.New[Limit](records, "call_sites", now, nil), now}
}

// Has reports whether the table's scene will do for this limit, and for long enough.
func (t *Table) Has(limit *Limit) bool {
	known := t.Get(limit.Scene)
	if known == nil || known.Window != limit.Window || !slices.Equal(known.By, limit.By) {
		return false
	}
	age := t.now().Sub(known.defined())
	if known.Limit == limit.Limit {
		return age < unusedFor
	}
	return age < shownFor && limit.validate() == nil
}

func (l *Limit) defined() time.Time { return l.Expires.Add(-l.Window - 2*unusedFor) }

// Define replaces the scene's limit.
func (t *Table) Define(limit Limit) error {
	if err := limit.validate(); err != nil {
		return decision.Invalid("limit", "%v", err)
	}
	if all := t.All(); t.Get(limit.Scene) == nil && len(all) >= maxLimits { // its counts stay, and its next call defines it again
		oldest := slices.MinFunc(all, func(a, b *Limit) int { return a.defined().Compare(b.defined()) })
		t.Withdraw(oldest.Scene)
	}
	limit.Expires = t.now().Add(limit.Window + 2*unusedFor)
	t.Publish(&limit, store.AnyRevision)
	return nil
}

// Scenes returns the valid limits by name.
func (t *Table) Scenes() map[string]policy.Scene {
	scenes := map[string]policy.Scene{}
	for _, limit := range t.All() {
		if limit.validate() == nil {
			scenes[limit.Scene] = limit.AsScene()
		}
	}
	return scenes
}
