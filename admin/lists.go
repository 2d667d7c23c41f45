package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unicode"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/entries"
)

const (
	maxImport   = 20_000
	untilPrefix = "until="
)

// Import is a list of addresses and ranges to add.
type Import struct {
	// Effect is allow, deny or shared.
	Effect Effect `json:"effect"`
	// Text is read as a list file is. A line's comment is its note, and may start with until=TIME, as [Service.Export] writes it.
	Text string `json:"text"`
	// For and Reason are for the lines that have none of their own.
	For    Duration `json:"for,omitempty"`
	Reason string   `json:"reason,omitempty"`
}

// Imported is the outcome of an [Import].
type Imported struct {
	Added int `json:"added"`
	// Expired lines had an end that has passed.
	Expired  int `json:"expired"`
	BadLines int `json:"bad_lines"`
	// Problems describes the first bad lines, by number.
	Problems []string `json:"problems"`
}

func checkListEffect(effect Effect) error {
	if effect != EffectAllow && effect != EffectDeny && effect != EffectShared {
		return decision.Invalid("effect", "%.40q is not allow, deny or shared", effect)
	}
	return nil
}

// Import adds up to 20,000 entries. A bad line is reported and the rest are added.
func (s *Service) Import(ctx context.Context, in Import) (result Imported, err error) {
	if err := cmp.Or(checkListEffect(in.Effect), checkReason(in.Reason)); err != nil {
		return result, err
	}
	var list []entries.Entry
	report, err := netlist.Parse(strings.NewReader(in.Text), func(prefix netip.Prefix, comment string) error {
		e, err := s.importedEntry(ctx, in, prefix, comment)
		if err == nil {
			list = append(list, e)
		}
		return err
	})
	if err != nil {
		return result, decision.Invalid("text", "%v", err)
	} else if len(list) == 0 || len(list) > maxImport {
		return result, decision.Invalid("text", "it has %d entries: import 1 to %d, and put longer lists in list files", len(list), maxImport)
	}
	result = Imported{BadLines: report.BadLines, Problems: append([]string{}, report.Problems...)}
	for _, e := range list {
		if !e.Expires.IsZero() && e.Expires.Before(e.Created) {
			result.Expired++
		} else if err = s.put(ctx, e); err != nil {
			err = fmt.Errorf("stopped after %d of %d entries: %w", result.Added, len(list), err)
			break
		} else {
			result.Added++
		}
	}
	return result, cmp.Or(err, s.record(ctx, audit.Record{Action: "import_" + string(in.Effect), Count: result.Added, Reason: in.Reason}))
}

func (s *Service) importedEntry(ctx context.Context, in Import, prefix netip.Prefix, comment string) (entries.Entry, error) {
	var until time.Time
	if rest, ends := strings.CutPrefix(comment, untilPrefix); ends {
		var text string
		if text, comment, _ = strings.Cut(rest, " "); until.UnmarshalText([]byte(text)) != nil {
			return entries.Entry{}, fmt.Errorf("%.40q is not a time such as 2030-01-31T12:00:00Z", text)
		}
	}
	c := Change{Effect: in.Effect, Subject: subject.FormatRange(prefix), For: in.For, Reason: fmt.Sprintf("%.*s", maxReason, cmp.Or(comment, in.Reason))}
	e, part, err := s.entryFor(ctx, c)
	if !until.IsZero() {
		e.Expires = until
	}
	return e, cmp.Or(err, s.checkNew(c, part, &e))
}

// Export writes the allow, deny or shared entries that operators made, as a list that [Service.Import] reads.
func (s *Service) Export(_ context.Context, effect Effect) (string, error) {
	var text strings.Builder
	for _, e := range s.findEntries("", entries.Effect(effect)) {
		if e.Operator == "" {
			continue
		}
		comment := strings.Map(func(r rune) rune {
			if unicode.IsPrint(r) {
				return r
			}
			return ' '
		}, e.Note)
		if !e.Expires.IsZero() {
			comment = untilPrefix + e.Expires.UTC().Format(time.RFC3339) + " " + comment
		}
		fmt.Fprintln(&text, strings.TrimSuffix(strings.TrimSpace(e.Subject+" # "+comment), " #"))
	}
	return text.String(), checkListEffect(effect)
}
