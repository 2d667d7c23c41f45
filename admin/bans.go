package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/audit"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/entries"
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

// Bans lists the operators' bans, newest first, and then the rules', those that end last first.
func (s *Service) Bans(ctx context.Context, q BanQuery) (BanPage, error) {
	limit, err := pageSize(q.Limit)
	if err != nil {
		return BanPage{}, err
	}
	var passed int
	var from store.BanCursor
	if _, err := fmt.Sscanf(q.Cursor, "%d.%d.%d", &passed, &from.Until, &from.Skip); q.Cursor != "" && (err != nil || passed < 0 || from.Skip < 0) {
		return BanPage{}, errCursor
	}
	page := BanPage{Bans: []Ban{}}
	if !q.Shadow && q.Scene == "" && from == (store.BanCursor{}) {
		found := s.findEntries(q.Search, entries.Ban)
		for _, e := range found[min(passed, len(found)):min(passed+limit, len(found))] {
			page.Bans = append(page.Bans, Ban{Subject: e.Subject, Until: entryOf(e).Until, SiteWide: true, Operator: e.Operator, Reason: e.Note})
		}
		if passed += len(page.Bans); len(page.Bans) == limit {
			page.Next = fmt.Sprintf("%d.0.0", passed)
			return page, nil
		}
	}
	states, next, err := s.engine.Bans(ctx, engine.BanQuery{From: from, Limit: limit - len(page.Bans), Shadow: q.Shadow, Scene: q.Scene, Search: searchText(q.Search)})
	for _, state := range slices.DeleteFunc(states, func(state engine.State) bool { return state.Exempt }) {
		c := s.countOf(state)
		page.Bans = append(page.Bans, Ban{Subject: c.Subject, Scene: c.Scene, Rule: c.Rule, Level: c.Level, Until: c.Until, SiteWide: c.SiteWide, Shadow: c.Shadow})
	}
	if next != (store.BanCursor{}) {
		page.Next = fmt.Sprintf("%d.%d.%d", passed, next.Until, next.Skip)
	}
	return page, err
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
	who, err := s.engine.ParseSubject(u.Subject)
	if err = cmp.Or(err, checkReason(u.Reason)); err != nil {
		return Unbanned{}, err
	}
	lifted, err := s.engine.Unban(ctx, who, u.Scene)
	if err != nil {
		return Unbanned{}, err
	}
	if err := s.record(ctx, audit.Record{Action: "unban", Subject: who.String(), Scene: u.Scene, Count: lifted, Reason: u.Reason}); err != nil {
		return Unbanned{}, err
	}
	status, err := s.Status(ctx, who.String())
	return Unbanned{Subject: who.String(), Lifted: lifted, Refused: status.Refused}, err
}
