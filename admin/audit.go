package admin

import (
	"context"
	"net/netip"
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
	// verbs, and suspect, attack_start or attack_end for what iplock has noticed.
	// An operator's are ban, unban, forget, allow, deny, limit, shared,
	// remove_EFFECT, import_EFFECT, policy, policy_reload and rotate_keys.
	Action  string `json:"action"`
	Subject string `json:"subject,omitempty"`
	Scene   string `json:"scene,omitempty"`
	Rule    string `json:"rule,omitempty"`
	// Count is the limit that was reached or set, or how many bans or entries were changed.
	Count int       `json:"count,omitempty"`
	Level int       `json:"level,omitempty"`
	Until time.Time `json:"until,omitzero"`
	// IP and UserAgent, a digest, are of the call that started a ban.
	IP        string `json:"ip,omitempty"`
	UserAgent string `json:"user_agent,omitempty"`
	Node      string `json:"node,omitempty"`
	Operator  string `json:"operator,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Detail    string `json:"detail,omitempty"`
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
	Limit   int    `json:"limit,omitempty"`
	Cursor  string `json:"cursor,omitempty"`
}

// AuditPage may be short, or empty, before the end.
type AuditPage struct {
	Records []Record `json:"records"`
	// Cursor is where to go on from: now if More is set, or on another day for what is recorded meanwhile.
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
	if q.Subject != "" {
		who, err := s.node.Plan().ParseSubject(q.Subject)
		if err != nil {
			return page, err
		}
		query.Containing, query.Keep = []string{who.Fragment()}, func(r *audit.Record) bool { return concerns(r, who) }
	}
	records, cursor, more, err := audit.Read(ctx, s.node.Store, query)
	return AuditPage{Records: recordsOf(records), Cursor: cursor.String(), More: more}, err
}

// concerns reports whether the record names every part of the subject.
func concerns(r *audit.Record, who plan.Subject) bool {
	named := append(strings.Split(r.Subject, string(subject.Separator)), r.IP)
	for _, part := range who {
		if !slices.ContainsFunc(named, func(text string) bool {
			other, _ := subject.ParseRange(text)
			return text == part.String() || part.Range != (netip.Prefix{}) && part.Range.Contains(other.Addr())
		}) {
			return false
		}
	}
	return true
}
