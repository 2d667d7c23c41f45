package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
)

// Ban is a running ban, by a rule or by an operator.
type Ban struct {
	Subject string `json:"subject"`
	Scene   string `json:"scene,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Level   int    `json:"level,omitempty"`
	// Until is zero for a permanent ban.
	Until    time.Time `json:"until,omitzero"`
	SiteWide bool      `json:"site_wide"`
	Shadow   bool      `json:"shadow"`
	Operator string    `json:"operator,omitempty"`
	Reason   string    `json:"reason,omitempty"`
}

// BanQuery is optional in every field.
type BanQuery struct {
	// Search is a range, or a part of a subject.
	Search string `json:"search,omitempty"`
	Scene  string `json:"scene,omitempty"`
	// Shadow lists the bans that shadow mode would have made, instead.
	Shadow bool `json:"shadow,omitempty"`
	// Limit is the size of a page: 50 by default, 1,000 at most.
	Limit  int    `json:"limit,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// BanPage may be short, or empty, before the end.
type BanPage struct {
	Bans []Ban `json:"bans"`
	// Next is the cursor of the next page, and empty at the end.
	Next string `json:"next,omitempty"`
}

// Bans lists the operators' bans, newest first. Then come the rules' site-wide bans and
// their other bans, each with those that end last first.
func (s *Service) Bans(ctx context.Context, q BanQuery) (BanPage, error) {
	limit, err := pageSize(q.Limit)
	if err != nil {
		return BanPage{}, err
	}
	cursor, err := parseBanCursor(q.Cursor)
	if err != nil {
		return BanPage{}, err
	}
	page := BanPage{Bans: []Ban{}}
	if !q.Shadow && cursor.index == (store.BanCursor{}) {
		found := s.banEntries(q)
		found = found[min(cursor.entries, len(found)):]
		page.Bans, err = s.bansOfEntries(found[:min(limit, len(found))])
		cursor.entries += len(page.Bans)
		if err != nil || len(page.Bans) == limit {
			page.Next = cursor.String()
			return page, err
		}
	}
	query := inspect.BanQuery{From: cursor.index, Limit: limit - len(page.Bans), Shadow: q.Shadow, Scene: q.Scene, Search: searchText(q.Search)}
	states, next, err := s.inspect.Bans(ctx, query)
	for _, state := range states {
		if !state.Exempt && (q.Shadow || !s.hasSiteBan(state)) {
			c := s.countOf(state)
			page.Bans = append(page.Bans, Ban{Subject: c.Subject, Scene: c.Scene, Rule: c.Rule, Level: c.Level, Until: c.Until, SiteWide: c.SiteWide, Shadow: c.Shadow})
		}
	}
	if next != (store.BanCursor{}) {
		cursor.index = next
		page.Next = cursor.String()
	}
	return page, err
}

// banCursor is how many entries were passed, and where to go on in the index of the rules' bans.
type banCursor struct {
	entries int
	index   store.BanCursor
}

func (c banCursor) String() string {
	return fmt.Sprintf("%d.%d.%d", c.entries, c.index.Until, c.index.Skip)
}

func parseBanCursor(text string) (c banCursor, err error) {
	if text == "" {
		return c, nil
	}
	_, err = fmt.Sscanf(text, "%d.%d.%d", &c.entries, &c.index.Until, &c.index.Skip)
	if err != nil || c.entries < 0 || c.index.Skip < 0 {
		return c, errCursor
	}
	return c, nil
}

// banEntries returns the bans that refuse everywhere. They are listed from the entries, since
// those are what refuses, even after the rule behind one is gone.
func (s *Service) banEntries(q BanQuery) []*entries.Entry {
	siteBans := s.findEntries(q.Search, entries.SiteBan)
	slices.SortStableFunc(siteBans, entries.LongestFirst)
	return slices.DeleteFunc(append(s.findEntries(q.Search, entries.Ban), siteBans...), func(e *entries.Entry) bool {
		if q.Scene != "" && e.Scene != q.Scene {
			return true
		}
		return e.Effect == entries.SiteBan && s.isLifted(e)
	})
}

// isLifted reports whether something sets a site-wide ban aside for good, such as the allow list.
func (s *Service) isLifted(ban *entries.Entry) bool {
	refusals := s.node.Explain(plan.Subject{{Range: ban.Range()}})
	return !slices.ContainsFunc(refusals, func(r engine.Refusal) bool { return r.Entry == ban })
}

func (s *Service) bansOfEntries(found []*entries.Entry) ([]Ban, error) {
	var keys []string
	for _, e := range found {
		keys = append(keys, e.CounterKey())
	}
	states, err := s.inspect.StatesOfKeys(keys)
	levels := map[string]int{}
	for _, state := range states {
		levels[state.Key] = int(state.Level)
	}
	bans := []Ban{}
	for _, e := range found {
		bans = append(bans, Ban{
			Subject: e.Subject, Scene: e.Scene, Rule: e.Rule, Level: levels[e.CounterKey()], Until: entryOf(e).Until,
			SiteWide: true, Shadow: s.node.Plan().Shadows(e.Scene, e.Rule), Operator: e.Operator, Reason: e.Note,
		})
	}
	return bans, err
}

// hasSiteBan reports whether a rule's ban is an entry too, and so is listed already.
func (s *Service) hasSiteBan(state inspect.State) bool {
	wanted := entries.Entry{Effect: entries.SiteBan, Subject: state.Subject}
	entry := s.node.Entries.Get(wanted.Key())
	return entry != nil && entry.CounterKey() == state.Key
}

// searchText encodes a part of a subject as keys have it.
func searchText(typed string) string {
	var b strings.Builder
	for _, c := range []byte(strings.ToLower(strings.TrimSpace(typed))) {
		if c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || strings.IndexByte("._@+-/:%#,", c) >= 0 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02x", c)
		}
	}
	return b.String()
}

// Unban asks to let a subject back in.
type Unban struct {
	// Subject may be a range, which lifts every ban within it.
	Subject string `json:"subject"`
	// Scene, if set, leaves other scenes and operators' bans alone.
	Scene  string `json:"scene,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Unbanned is the outcome of an [Unban].
type Unbanned struct {
	Subject string `json:"subject"`
	// Lifted is how many bans and full windows were ended.
	Lifted int `json:"lifted"`
	// Refused means that something else still refuses the subject, such as the deny list or the ban of a wider range.
	Refused bool `json:"refused"`
}

// Unban clears the subject's bans, counts and ladder levels. It holds on every node within two seconds.
func (s *Service) Unban(ctx context.Context, u Unban) (Unbanned, error) {
	who, err := s.node.Plan().ParseSubject(u.Subject)
	if err = cmp.Or(err, checkReason(u.Reason)); err != nil {
		return Unbanned{}, err
	}
	lifted, err := s.inspect.Unban(ctx, who, u.Scene)
	if err != nil {
		return Unbanned{}, err
	}
	if err := s.record(ctx, audit.Record{Action: "unban", Subject: who.String(), Scene: u.Scene, Count: lifted, Reason: u.Reason}); err != nil {
		return Unbanned{}, err
	}
	status, err := s.Status(ctx, who.String())
	return Unbanned{Subject: who.String(), Lifted: lifted, Refused: status.Refused}, err
}
