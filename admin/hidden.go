package admin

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

// hideBans leaves operators' bans alone, whose names a person chose. A search
// finds no hidden name, or it could be spelled out letter by letter.
func (s *Service) hideBans(ctx context.Context, bans []Ban, search string) ([]Ban, error) {
	var subjects []*string
	for i := range bans {
		if bans[i].Operator == "" {
			subjects = append(subjects, &bans[i].Subject)
		}
	}
	err := s.hideNames(ctx, subjects, s.partsOf(search)...)
	return slices.DeleteFunc(bans, func(ban Ban) bool { return findsHidden(search, ban.Subject) }), err
}

// hideRecords is hideBans for the audit trail. Records from before URLs were hidden in it are mended as they are read.
func (s *Service) hideRecords(ctx context.Context, records []Record, search string) ([]Record, error) {
	var subjects []*string
	for i := range records {
		records[i].Detail = netlist.HideSecrets(records[i].Detail)
		if records[i].Action == "would_ban" || records[i].Action == "ban" && records[i].Operator == "" || records[i].Action == "unban" {
			subjects = append(subjects, &records[i].Subject)
		}
	}
	err := s.hideNames(ctx, subjects, s.partsOf(search)...)
	return slices.DeleteFunc(records, func(r Record) bool { return findsHidden(search, r.Subject) }), err
}

func findsHidden(search, who string) bool {
	_, err := subject.ParseRange(strings.TrimSpace(search))
	byName := strings.TrimSpace(search) != "" && err != nil
	return byName && strings.Contains(who, HiddenAccount)
}

// hideInStatus hides the accounts that a subject has led to, such as those that an address got banned.
func (s *Service) hideInStatus(ctx context.Context, status *Status) (err error) {
	var subjects []*string
	for i := range status.Rules {
		subjects = append(subjects, &status.Rules[i].Subject)
	}
	if err := s.hideNames(ctx, subjects, s.partsOf(status.Subject)...); err != nil {
		return err
	}
	status.Events, err = s.hideRecords(ctx, status.Events, status.Subject)
	return err
}
