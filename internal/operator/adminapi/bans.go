package adminapi

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/plan"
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
	// Reach narrows a site-wide ban: to the web, or to its embedded requests, such as pictures.
	Reach    string `json:"reach,omitempty"`
	Shadow   bool   `json:"shadow"`
	Operator string `json:"operator,omitempty"`
	Reason   string `json:"reason,omitempty"`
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
	// Total is on the first page: how many fit the query. With AtLeast there were too many to count.
	Total   int  `json:"total"`
	AtLeast bool `json:"at_least,omitempty"`
}

// Bans lists the operators' bans, newest first. Then come the rules' site-wide bans and
// their other bans, each with those that end last first.
func (s *Service) Bans(ctx context.Context, q BanQuery) (BanPage, error) {
	page, err := s.readBans(ctx, q)
	if err != nil {
		return BanPage{}, err
	}
	return page, s.hideBans(ctx, page.Bans, q.Search)
}

func (s *Service) readBans(ctx context.Context, q BanQuery) (BanPage, error) {
	limit, err := pageSize(q.Limit)
	if err != nil {
		return BanPage{}, err
	}
	cursor, err := parseBanCursor(q.Cursor)
	if err != nil {
		return BanPage{}, err
	}
	page := BanPage{Bans: []Ban{}}
	query := inspect.BanQuery{From: cursor.index, Shadow: q.Shadow, Scene: q.Scene, Search: strings.TrimSpace(q.Search), MayFind: s.finder(ctx, q.Search)}
	if q.Cursor == "" {
		count, whole, err := s.inspect.CountBans(ctx, query, func(key string) bool { return !q.Shadow && s.hasSiteBan(key) })
		if err != nil {
			return BanPage{}, err
		}
		page.Total = count
		page.AtLeast = !whole
	}
	if !q.Shadow && cursor.index == (store.BanCursor{}) {
		found := s.banEntries(q)
		if q.Cursor == "" {
			page.Total += len(found)
		}
		found = found[min(cursor.entries, len(found)):]
		page.Bans, err = s.bansOfEntries(found[:min(limit, len(found))])
		cursor.entries += len(page.Bans)
		if err != nil || len(page.Bans) == limit {
			page.Next = cursor.String()
			return page, err
		}
	}
	query.Limit = limit - len(page.Bans)
	states, next, err := s.inspect.Bans(ctx, query)
	for _, state := range states {
		if !state.Exempt && (q.Shadow || !s.hasSiteBan(state.Key)) {
			page.Bans = append(page.Bans, s.banOf(state))
		}
	}
	if next != (store.BanCursor{}) {
		cursor.index = next
		page.Next = cursor.String()
	} else if q.Cursor == "" { // the index may list some that have ended
		page.Total = len(page.Bans)
	}
	return page, err
}

func (s *Service) banOf(state inspect.State) Ban {
	c := s.countOf(state)
	return Ban{Subject: c.Subject, Scene: c.Scene, Rule: c.Rule, Level: c.Level, Until: c.Until, SiteWide: c.SiteWide, Reach: c.Reach, Shadow: c.Shadow}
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

// banEntries returns the operators' bans and the site-wide ones. They are listed from the entries, since
// those are what refuses, even after the rule behind one is gone.
func (s *Service) banEntries(q BanQuery) []*entries.Entry {
	siteBans := s.findEntries(q.Search, entries.SiteBan)
	slices.SortStableFunc(siteBans, entries.LongestFirst)
	return slices.DeleteFunc(append(s.findEntries(q.Search, entries.Ban), siteBans...), func(e *entries.Entry) bool {
		holdsInAll := e.Effect == entries.Ban && e.Scene == ""
		if q.Scene != "" && e.Scene != q.Scene && !holdsInAll {
			return true
		}
		return e.Effect == entries.SiteBan && s.isLifted(e)
	})
}

// isLifted reports whether something sets a site-wide ban aside for good, such as the allow list.
func (s *Service) isLifted(ban *entries.Entry) bool {
	refusals := s.node.Engine.Explain(plan.Subject{{Range: ban.Range()}})
	// The keys are compared, since a sync may have replaced the entry by an equal one meanwhile.
	return !slices.ContainsFunc(refusals, func(r engine.Refusal) bool { return r.Entry != nil && r.Entry.Key() == ban.Key() })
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
			SiteWide: !e.IsSceneBan(), Reach: string(s.node.Plan().ReachOf(e)), Shadow: s.node.Plan().Shadows(e.Scene, e.Rule), Operator: e.Operator, Reason: e.Note,
		})
	}
	return bans, err
}

// hasSiteBan reports whether a rule's ban is an entry too, and so is listed already.
func (s *Service) hasSiteBan(key string) bool {
	rule := s.node.Plan().RuleOfKey(key)
	return slices.ContainsFunc([]entries.Reach{rule.Reach, entries.Everywhere}, func(reach entries.Reach) bool {
		wanted := entries.Entry{Effect: entries.SiteBan, Subject: key[len(rule.KeyPrefix):], Reach: reach}
		entry := s.node.Entries.Get(wanted.Key())
		return entry != nil && entry.CounterKey() == key
	})
}
