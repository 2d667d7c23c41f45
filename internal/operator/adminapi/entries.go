package adminapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/policy"
)

const maxFor = Duration(3660 * 24 * time.Hour)

// Effect is what an entry does. Entries that iplock makes by itself have others too: site_ban, stuffing, targeted, gateway, revoked and attack.
type Effect string

// The effects that an operator can give.
const (
	EffectBan    Effect = "ban"    // refuse the subject in one scene, or in all
	EffectAllow  Effect = "allow"  // put an address or range on the allow list
	EffectDeny   Effect = "deny"   // put it on the deny list
	EffectLimit  Effect = "limit"  // give the subject a higher limit for a while
	EffectShared Effect = "shared" // mark an address or range as a shared exit
)

var operatorEffects = []Effect{EffectBan, EffectAllow, EffectDeny, EffectLimit, EffectShared}

// Entry is a statement about a subject that every node holds in memory.
type Entry struct {
	Effect  Effect `json:"effect"`
	Subject string `json:"subject"`
	Scene   string `json:"scene,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Limit   int    `json:"limit,omitempty"`
	// Reach narrows a site_ban, as in [Ban].
	Reach string `json:"reach,omitempty"`
	// Reason is the operator's note or, if there is no Operator, iplock's evidence.
	Reason   string    `json:"reason,omitempty"`
	Operator string    `json:"operator,omitempty"`
	Created  time.Time `json:"created"`
	// Until is zero for a permanent entry.
	Until time.Time `json:"until,omitzero"`
}

func entryOf(e *entries.Entry) Entry {
	return Entry{
		Effect: Effect(e.Effect), Subject: e.Subject, Scene: e.Scene, Rule: e.Rule, Limit: int(e.Limit), Reach: string(e.Reach), Reason: e.Note, Operator: e.Operator,
		Created: e.Created.UTC().Truncate(time.Millisecond), Until: e.Expires.UTC().Truncate(time.Millisecond),
	}
}

// Change names an entry to add or to remove.
type Change struct {
	Effect  Effect `json:"effect" enum:"ban,allow,deny,limit,shared"`
	Subject string `json:"subject"`
	// For is how long the entry lasts. Zero is for good, which a limit cannot be.
	For    Duration `json:"for,omitempty"`
	Reason string   `json:"reason,omitempty"`
	// Scene holds a ban to that scene. A limit needs it, and without Rule raises each of the scene's rules that counts the subject.
	Scene string `json:"scene,omitempty"`
	Rule  string `json:"rule,omitempty"`
	Limit int    `json:"limit,omitempty"`

	// reach narrows a ban that extends a rule's.
	reach entries.Reach
}

func (s *Service) entryFor(ctx context.Context, c Change) (e entries.Entry, part plan.Part, err error) {
	who, err := s.node.Plan().ParseSubject(c.Subject)
	if err = cmp.Or(err, checkReason(c.Reason)); err != nil {
		return e, part, err
	}
	part = who[0]
	listed := c.Effect == EffectAllow || c.Effect == EffectDeny
	if exact, err := subject.ParseRange(strings.TrimSpace(c.Subject)); listed && err == nil {
		part.Range = exact // as in a policy's lists, an IPv6 address is not widened
	}
	switch {
	case len(who) > 1:
		err = decision.Invalid("subject", "an entry is about one address, range or value")
	case part.Name != "" && c.Effect != EffectBan && c.Effect != EffectLimit:
		err = decision.Invalid("subject", "%s is for addresses and ranges", c.Effect)
	case c.For < 0 || c.For > maxFor:
		err = decision.Invalid("for", "%v is out of range: use up to %v", c.For, maxFor)
	case c.Effect != EffectLimit && (c.Rule != "" || c.Limit != 0):
		err = decision.Invalid("rule", "only a limit has a rule and a limit")
	case c.Effect != EffectLimit && c.Effect != EffectBan && c.Scene != "":
		err = decision.Invalid("scene", "only a limit and a ban have a scene: %s holds everywhere", c.Effect)
	}
	now := s.node.Now()
	e = entries.Entry{
		Effect: entries.Effect(c.Effect), Subject: part.String(), Scene: c.Scene, Rule: c.Rule, Limit: int64(c.Limit),
		Reach: c.reach, Note: c.Reason, Operator: operatorOf(ctx), Created: now,
	}
	if c.For > 0 {
		e.Expires = now.Add(time.Duration(c.For))
	}
	return e, part, err
}

func (s *Service) checkNew(c Change, part plan.Part, e *entries.Entry) error {
	switch {
	case !slices.Contains(operatorEffects, c.Effect):
		return decision.Invalid("effect", "%.40q is not one of %v", c.Effect, operatorEffects)
	case part.Range.Bits() == 0 || part.Name == policy.ByScene && c.Effect == EffectBan:
		return decision.Invalid("subject", "%s is everyone: say that in the policy", part)
	case c.Effect == EffectLimit && c.For == 0:
		return decision.Invalid("for", "a higher limit needs an end; for a lasting one, use limit_for in the policy")
	case c.Effect == EffectLimit:
		return s.inspect.CheckLimit(part, e)
	case c.Scene != "":
		_, err := s.node.Plan().Scene(c.Scene)
		return err
	}
	return nil
}

func (s *Service) put(ctx context.Context, e entries.Entry) error {
	return explainFull(s.node.Entries.Put(ctx, e))
}

func explainFull(err error) error {
	if errors.Is(err, entries.ErrFull) {
		return decision.Invalid("effect", "%v: put long lists in list files", err)
	}
	return err
}

// Add makes an entry, in place of one with the same effect and subject. It holds on every node within two seconds.
func (s *Service) Add(ctx context.Context, c Change) (Entry, error) {
	changed, err := s.save(ctx, c)
	return changed.Entry, err
}

// Remove deletes an entry, one that iplock made too, and returns it.
func (s *Service) Remove(ctx context.Context, c Change) (Entry, error) {
	named, _, err := s.entryFor(ctx, c)
	if err == nil {
		err = s.node.Entries.Sync(ctx)
	}
	if err != nil {
		return Entry{}, err
	}
	e := s.node.Entries.Get(named.Key())
	if e == nil { // an entry that holds only on the web, such as a gateway, has its reach in its key
		named.Reach = entries.Web
		e = s.node.Entries.Get(named.Key())
	}
	switch {
	case e == nil && c.Effect == EffectLimit:
		return Entry{}, decision.Invalid("subject", "%s has no limit entry with scene %.60q and rule %.60q: name both as the entry has them", named.Subject, c.Scene, c.Rule)
	case e == nil:
		return Entry{}, decision.Invalid("subject", "there is no %.40s entry for %s", c.Effect, named.Subject)
	case e.Effect == entries.SiteBan || e.Effect == entries.Revoked:
		return Entry{}, decision.Invalid("effect", "%s cannot be removed; a ban is lifted with unban", c.Effect)
	}
	if err := s.node.Entries.Delete(ctx, e.Key()); err != nil {
		return Entry{}, err
	}
	return entryOf(e), s.record(ctx, audit.Record{Action: "remove_" + string(c.Effect), Subject: e.Subject, Scene: e.Scene, Rule: e.Rule, Reason: c.Reason})
}

// EntryQuery is optional in every field. Search, Limit and Cursor are as in [BanQuery].
type EntryQuery struct {
	// Effect picks one. Without it, allow, deny, limit, shared, stuffing and targeted are listed.
	Effect Effect `json:"effect,omitempty"`
	Search string `json:"search,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// EntryPage is a page of entries, newest first.
type EntryPage struct {
	Entries []Entry `json:"entries"`
	Total   int     `json:"total"`
	Next    string  `json:"next,omitempty"`
}

// Entries lists what this node holds.
func (s *Service) Entries(_ context.Context, q EntryQuery) (EntryPage, error) {
	limit, err := pageSize(q.Limit)
	if err != nil {
		return EntryPage{}, err
	}
	passed, err := strconv.Atoi(cmp.Or(q.Cursor, "0"))
	if err != nil || passed < 0 {
		return EntryPage{}, errCursor
	}
	effects := []entries.Effect{entries.Allow, entries.Deny, entries.Limit, entries.Shared, entries.Stuffing, entries.Targeted}
	if q.Effect != "" {
		effects = []entries.Effect{entries.Effect(q.Effect)}
	}
	found := s.findEntries(q.Search, effects...)
	page := EntryPage{Entries: []Entry{}, Total: len(found)}
	found = found[min(passed, len(found)):]
	for _, e := range found[:min(limit, len(found))] {
		page.Entries = append(page.Entries, entryOf(e))
	}
	if len(found) > limit {
		page.Next = fmt.Sprint(passed + limit)
	}
	return page, nil
}

func (s *Service) findEntries(search string, effects ...entries.Effect) []*entries.Entry {
	within, notRange := subject.ParseRange(strings.TrimSpace(search))
	parts, lower := s.node.Plan().NewSearch(search), strings.ToLower(search)
	found := slices.DeleteFunc(s.node.Entries.All(), func(e *entries.Entry) bool {
		if !slices.Contains(effects, e.Effect) {
			return true
		} else if notRange == nil {
			return !within.Overlaps(e.Range())
		}
		return search != "" && !parts.Finds(e.Subject) && !strings.Contains(strings.ToLower(e.Note), lower)
	})
	slices.SortFunc(found, func(a, b *entries.Entry) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Subject, b.Subject))
	})
	return found
}
