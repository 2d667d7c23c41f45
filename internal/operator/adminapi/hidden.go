package adminapi

import (
	"context"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/base/subject"
)

// hideNames replaces each account that the caller may not see, in subjects that may have several parts.
// Those in typed are shown, since the caller knows them.
func (s *Service) hideNames(ctx context.Context, subjects []*string, typed ...string) error {
	const separator = string(subject.Separator)
	var accounts []string
	for _, who := range subjects {
		for part := range strings.SplitSeq(*who, separator) {
			if account, isAccount := strings.CutPrefix(part, accountPrefix); isAccount {
				accounts = append(accounts, account)
			}
		}
	}
	name, err := s.namer(ctx, accounts)
	if err != nil {
		return err
	}
	for _, who := range subjects {
		parts := strings.Split(*who, separator)
		for i, part := range parts {
			if account, isAccount := strings.CutPrefix(part, accountPrefix); isAccount && !slices.Contains(typed, part) {
				parts[i] = name(account)
			}
		}
		*who = strings.Join(parts, separator)
	}
	return nil
}

// partsOf returns the parts of a subject as a caller has typed it, and none for a search that is no whole subject.
func (s *Service) partsOf(typed string) (parts []string) {
	who, _ := s.node.Plan().ParseSubject(typed)
	for _, part := range who {
		parts = append(parts, part.String())
	}
	return parts
}

// finder returns a test of whether a search may find a subject. A hidden name is not
// found by a part of it, or it could be spelled out letter by letter.
func (s *Service) finder(ctx context.Context, search string) func(who string) bool {
	search = strings.TrimSpace(search)
	_, notRange := subject.ParseRange(search)
	if search == "" || notRange == nil || hasRole(ctx, RoleAdmin) {
		return func(string) bool { return true }
	}
	typed := s.partsOf(search)
	return func(who string) bool {
		err := s.hideNames(ctx, []*string{&who}, typed...)
		return err == nil && !strings.Contains(who, HiddenAccount)
	}
}

// hideBans leaves operators' bans alone, whose names a person chose.
func (s *Service) hideBans(ctx context.Context, bans []Ban, typed string) error {
	var subjects []*string
	for i := range bans {
		if bans[i].Operator == "" {
			subjects = append(subjects, &bans[i].Subject)
		}
	}
	return s.hideNames(ctx, subjects, s.partsOf(typed)...)
}

func (s *Service) hideCounts(ctx context.Context, counts []Count, typed string) error {
	var subjects []*string
	for i := range counts {
		subjects = append(subjects, &counts[i].Subject)
	}
	return s.hideNames(ctx, subjects, s.partsOf(typed)...)
}

// hideRecords also hides the secrets in URLs, which an earlier release has recorded.
func (s *Service) hideRecords(ctx context.Context, records []Record, typed string) error {
	var subjects []*string
	for i := range records {
		r := &records[i]
		r.Detail = netlist.HideSecrets(r.Detail)
		if mayNamePassword(r.Action, r.Operator) {
			subjects = append(subjects, &r.Subject)
		}
	}
	return s.hideNames(ctx, subjects, s.partsOf(typed)...)
}

// mayNamePassword reports whether a record's subject can be whatever a client has typed.
func mayNamePassword(action, operator string) bool {
	isRulesBan := action == "would_ban" || action == "ban" && operator == ""
	return isRulesBan || action == "unban" || action == "many_failures"
}
