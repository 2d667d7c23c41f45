package adminapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/entries"
)

const (
	maxImport = 20_000
	// An audit record names this many of the imported addresses.
	importedPerRecord = 1000
	untilPrefix       = "until="
)

// Import is a list of addresses and ranges to add.
type Import struct {
	// Effect is allow, deny or shared.
	Effect Effect `json:"effect" enum:"allow,deny,shared"`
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
	Expired int `json:"expired"`
	// Kept lines have an entry already that lasts longer, or as long with a note that they lack.
	Kept     int `json:"kept"`
	BadLines int `json:"bad_lines"`
	// Problems describes the first bad lines, by number.
	Problems []string `json:"problems"`
	Message  string   `json:"message"`
}

func checkListEffect(effect Effect) error {
	if effect != EffectAllow && effect != EffectDeny && effect != EffectShared {
		return decision.Invalid("effect", "%.40q is not allow, deny or shared", effect)
	}
	return nil
}

// Import adds up to 20,000 entries. A bad line is reported and the rest are added, even if the caller leaves meanwhile.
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
	uses := map[Effect]netlist.Purpose{EffectAllow: netlist.Allowing, EffectDeny: netlist.Denying}
	if err := cmp.Or(err, report.Purpose.Fits(uses[in.Effect])); err != nil {
		return result, decision.Invalid("text", "%v", err)
	} else if len(list) == 0 || len(list) > maxImport {
		return result, decision.Invalid("text", "it has %d entries: import 1 to %d, and put longer lists in list files", len(list), maxImport)
	}
	result = Imported{BadLines: report.BadLines, Problems: append([]string{}, report.Problems...)}
	ctx = context.WithoutCancel(ctx)
	if err := s.node.Entries.Sync(ctx); err != nil {
		return result, err
	}
	fresh := s.sortOut(list, &result)
	if err := explainFull(s.node.Entries.PutAll(ctx, fresh)); errors.Is(err, decision.ErrInvalid) {
		return result, err
	} else if err != nil {
		return result, fmt.Errorf("some of the %d entries may have been added; import them again: %w", len(fresh), err)
	}
	result.Added = len(fresh)
	result.Message = sentences(result.inWords(), s.unreached(ctx, false))
	return result, s.recordImport(ctx, in, fresh)
}

// sortOut returns the entries that are to be added, and counts the others.
func (s *Service) sortOut(list []entries.Entry, result *Imported) (fresh []*entries.Entry) {
	slices.SortStableFunc(list, func(a, b entries.Entry) int { return entries.LongestFirst(&a, &b) })
	taken := map[string]bool{}
	for i := range list {
		e := &list[i]
		old := s.node.Entries.Get(e.Key())
		switch {
		case !e.Expires.IsZero() && e.Expires.Before(e.Created):
			result.Expired++
		case taken[e.Key()], old != nil && survivesImport(old, e):
			result.Kept++
		default:
			taken[e.Key()] = true
			fresh = append(fresh, e)
		}
	}
	return fresh
}

func (i *Imported) inWords() string {
	text := fmt.Sprintf("Added %d; %d had expired.", i.Added, i.Expired)
	if i.Kept > 0 {
		text += fmt.Sprintf(" Kept %d as they were, since they last as long or longer.", i.Kept)
	}
	if i.BadLines > 0 {
		text += fmt.Sprintf(" Skipped %s.", plural.Of(i.BadLines, "bad line"))
	}
	return text
}

// recordImport names every address, so that the audit trail can be searched for it.
func (s *Service) recordImport(ctx context.Context, in Import, added []*entries.Entry) error {
	for some := range slices.Chunk(added, importedPerRecord) {
		var subjects []string
		for _, e := range some {
			subjects = append(subjects, e.Subject)
		}
		record := audit.Record{Action: "import_" + string(in.Effect), Count: len(some), Reason: in.Reason, Detail: "\n" + strings.Join(subjects, " ")}
		if err := s.record(ctx, record); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) importedEntry(ctx context.Context, in Import, prefix netip.Prefix, comment string) (entries.Entry, error) {
	var until time.Time
	if rest, ends := strings.CutPrefix(comment, untilPrefix); ends {
		var text string
		text, comment, _ = strings.Cut(rest, " ")
		if until.UnmarshalText([]byte(text)) != nil {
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

// survivesImport reports whether an operator's entry lasts longer than the imported one or, lasting as long, alone has a reason.
func survivesImport(old, imported *entries.Entry) bool {
	if old.Operator == "" {
		return false
	}
	wouldLoseNote := old.Note != "" && imported.Note == ""
	return old.Outlasts(imported) || wouldLoseNote && !imported.Outlasts(old)
}
