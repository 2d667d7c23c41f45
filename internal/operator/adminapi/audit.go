package adminapi

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/store"
)

// Record is one line of the audit trail: a ban by a rule, or an action by an operator.
type Record struct {
	ID   string    `json:"id,omitempty"`
	Time time.Time `json:"time"`
	// Action is ban or would_ban for a rule, reset and trust for the guard's
	// verbs, and suspect, many_failures, quota, attack_start or attack_end for what iplock has noticed.
	// An operator's are ban, unban, forget, allow, deny, limit, shared,
	// remove_EFFECT, import_EFFECT, policy, policy_reload, rotate_keys,
	// backup, restore, extend, invite, dealt_with, revoke and erase.
	Action  string `json:"action"`
	Subject string `json:"subject,omitempty"`
	Scene   string `json:"scene,omitempty"`
	Rule    string `json:"rule,omitempty"`
	// Count is the limit that was reached or set, or how many bans or entries were changed.
	Count int `json:"count,omitempty"`
	Level int `json:"level,omitempty"`
	// Percent is how much of a quota is used.
	Percent int       `json:"percent,omitempty"`
	Until   time.Time `json:"until,omitzero"`
	// IP and UserAgent, a digest, are of the call that started a ban.
	IP        string `json:"ip,omitempty"`
	UserAgent string `json:"user_agent,omitempty"`
	Node      string `json:"node,omitempty"`
	Operator  string `json:"operator,omitempty"`
	Reason    string `json:"reason,omitempty"`
	// Detail may go on, after its first line, with a policy's diff or an import's addresses.
	Detail string `json:"detail,omitempty"`
}

func recordsOf(stored []audit.Record) []Record {
	records := make([]Record, len(stored))
	for i, r := range stored {
		records[i] = Record(r)
	}
	return records
}

// AuditQuery is optional in every field.
type AuditQuery struct {
	// Since leaves out earlier records.
	Since time.Time `json:"since,omitzero"`
	// Newest lists the newest record first instead of the oldest.
	Newest bool `json:"newest,omitempty"`
	// Only is bans or operators.
	Only    string `json:"only,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Search is whatever a person types: a subject, a part of one, an operator's name or words of a reason.
	Search   string `json:"search,omitempty"`
	Operator string `json:"operator,omitempty"`
	Action   string `json:"action,omitempty"`
	Limit    int    `json:"limit,omitempty"`
	Cursor   string `json:"cursor,omitempty"`
}

// AuditPage may be short, or empty, before the end.
type AuditPage struct {
	Records []Record `json:"records"`
	// Cursor is where to go on from. If More is not set, it can be used later to get what has been recorded since.
	Cursor string `json:"cursor"`
	More   bool   `json:"more"`
}

// Audit reads the trail, which keeps the last 100,000 bans and, apart from them, the last 100,000 actions.
func (s *Service) Audit(ctx context.Context, q AuditQuery) (page AuditPage, err error) {
	query := audit.Query{Backward: q.Newest, Only: store.Stream(q.Only), Since: q.Since}
	if query.Limit, err = pageSize(q.Limit); err != nil {
		return page, err
	}
	if query.Only != "" && query.Only != store.BanStream && query.Only != store.OperatorStream {
		return page, decision.Invalid("only", "%.40q is neither bans nor operators", q.Only)
	}
	if from, ok := audit.ParseCursor(q.Cursor); ok {
		query.From = from
	} else if q.Cursor != "" {
		return page, errCursor
	}
	if query.Containing, query.Keep, err = s.auditFilter(ctx, q); err != nil {
		return page, err
	}
	if q.Operator != "" && query.Only == "" {
		query.Only = store.OperatorStream
	}
	records, cursor, more, err := audit.Read(ctx, s.node.Store, query)
	if err != nil {
		return page, err
	}
	page = AuditPage{Records: recordsOf(records), Cursor: cursor.String(), More: more}
	return page, s.hideRecords(ctx, page.Records, cmp.Or(q.Subject, q.Search))
}

// auditFilter returns the query's test, and texts to prefilter by: if there are any, a record that fits contains one.
func (s *Service) auditFilter(ctx context.Context, q AuditQuery) (containing []string, keep func(*audit.Record) bool, err error) {
	p := s.node.Plan()
	var who plan.Subject
	if q.Subject != "" {
		if who, err = p.ParseSubject(q.Subject); err != nil {
			return nil, nil, err
		}
		containing = []string{who.Fragment()}
	}
	typed := strings.TrimSpace(q.Search)
	whole, _ := p.ParseSubject(typed) // it may be only a part
	search := p.NewSearch(typed)
	mayFind := s.finder(ctx, typed)
	isFound := func(r *audit.Record) bool {
		if typed == "" || len(whole) > 0 && whole[0].Range.IsValid() {
			return typed == "" || concerns(r, whole)
		}
		if search.Finds(r.IP + " " + r.Operator + " " + r.Reason + " " + importedIn(r)) {
			return true
		}
		return search.Finds(r.Subject) && (!mayNamePassword(r.Action, r.Operator) || mayFind(r.Subject))
	}
	return containing, func(r *audit.Record) bool {
		if q.Operator != "" && !strings.EqualFold(r.Operator, q.Operator) {
			return false
		}
		if q.Action != "" && r.Action != q.Action {
			return false
		}
		return concerns(r, who) && isFound(r)
	}, nil
}

func importedIn(r *audit.Record) string {
	if !strings.HasPrefix(r.Action, "import_") {
		return ""
	}
	return r.Detail
}

// concerns reports whether the record names every part of the subject, or a range that overlaps it.
func concerns(r *audit.Record, who plan.Subject) bool {
	named := slices.Concat(strings.Split(r.Subject, string(subject.Separator)), []string{r.IP}, strings.Fields(importedIn(r)))
	for _, part := range who {
		isIt := func(text string) bool {
			if part.Name != "" {
				return text == part.String()
			}
			other, _ := subject.ParseRange(text)
			return part.Range.Overlaps(other)
		}
		if !slices.ContainsFunc(named, isIt) {
			return false
		}
	}
	return true
}
