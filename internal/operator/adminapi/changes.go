package adminapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/policy"
)

// Changed is an entry that was, or would be, made or removed.
type Changed struct {
	Entry
	// Replaced is the entry that had the same effect and subject.
	Replaced *Entry `json:"replaced,omitempty"`
	// Message says what was replaced, and how the subject stands now.
	Message string `json:"message"`
}

func (s *Service) planChange(ctx context.Context, c Change) (entries.Entry, Changed, error) {
	e, part, err := s.entryFor(ctx, c)
	if err == nil {
		err = s.checkNew(c, part, &e)
	}
	if err == nil {
		err = s.node.Entries.Sync(ctx)
	}
	changed := Changed{Entry: entryOf(&e)}
	if old := s.node.Entries.Get(e.Key()); old != nil && err == nil {
		changed.Replaced = new(entryOf(old))
	}
	return e, changed, err
}

func (s *Service) describe(e *Entry) string {
	text := fmt.Sprintf("the %s entry by %s, which was for good", e.Effect, cmp.Or(e.Operator, "iplock"))
	if !e.Until.IsZero() {
		left := policy.FormatDuration(roughly(e.Until.Sub(s.node.Now())))
		text = fmt.Sprintf("the %s entry by %s, which had %s left", e.Effect, cmp.Or(e.Operator, "iplock"), left)
	}
	if e.Reason != "" {
		text += fmt.Sprintf(" (%s)", e.Reason)
	}
	return text
}

func roughly(d time.Duration) time.Duration {
	switch {
	case d > 24*time.Hour:
		return d.Round(time.Hour)
	case d > time.Hour:
		return d.Round(time.Minute)
	default:
		return max(time.Second, d.Round(time.Second))
	}
}

// PreviewChange changes nothing. It takes the subject as [Service.Search] does, and its Message is empty unless there is something to confirm.
func (s *Service) PreviewChange(ctx context.Context, c Change) (Changed, error) {
	takenFor := ""
	if _, err := s.node.Plan().ParseSubject(c.Subject); err != nil && (c.Effect == EffectBan || c.Effect == EffectLimit) {
		status, err := s.Search(ctx, c.Subject)
		if err != nil {
			return Changed{}, err
		}
		c.Subject = status.Subject
		takenFor = "That is taken for " + subject.Readable(status.Subject) + "."
	}
	_, changed, err := s.planChange(ctx, c)
	changed.Message = sentences(takenFor, widthWarning(changed.Subject))
	if changed.Replaced != nil {
		changed.Message = sentences(changed.Message, "This replaces "+s.describe(changed.Replaced)+".")
	}
	return changed, err
}

// widthWarning is empty unless a range is wider than any one provider's usual block.
func widthWarning(who string) string {
	const widest4, widest6 = 16, 32
	ranged, err := subject.ParseRange(who)
	switch {
	case err != nil:
	case ranged.Addr().Is4() && ranged.Bits() < widest4:
		return fmt.Sprintf("%s is %d addresses, 1 in %d of all IPv4.", who, 1<<(32-ranged.Bits()), 1<<ranged.Bits())
	case ranged.Addr().Is6() && ranged.Bits() < widest6:
		return fmt.Sprintf("%s is as wide as %d providers' IPv6 blocks.", who, 1<<(widest6-ranged.Bits()))
	}
	return ""
}

// Put is [Service.Add] with a message that says what it did.
func (s *Service) Put(ctx context.Context, c Change) (Changed, error) {
	changed, err := s.save(ctx, c)
	if err != nil {
		return changed, err
	}
	changed.Message = sentences(changed.Message, s.standing(ctx, changed.Subject, c.Effect), s.unreached(ctx, false))
	return changed, nil
}

// save makes the entry and records that. Its Message says only what was replaced.
func (s *Service) save(ctx context.Context, c Change) (Changed, error) {
	e, changed, err := s.planChange(ctx, c)
	if err == nil {
		err = s.put(ctx, e)
	}
	if err != nil {
		return Changed{}, err
	}
	record := audit.Record{Action: string(c.Effect), Subject: e.Subject, Scene: e.Scene, Rule: e.Rule, Count: c.Limit, Until: e.Expires, Reason: c.Reason}
	done := "Saved."
	if changed.Replaced != nil {
		record.Detail = "replaced " + s.describe(changed.Replaced)
		done = "It " + record.Detail + "."
	}
	if err := s.record(ctx, record); err != nil {
		return changed, err
	}
	changed.Message = done
	return changed, nil
}

// standing says how a subject stands after an entry was made or removed, and warns if that is not what it was for.
func (s *Service) standing(ctx context.Context, who string, added Effect) string {
	status, err := s.Status(ctx, who)
	isBanned := slices.ContainsFunc(status.Causes, func(c Cause) bool { return c.Lift != nil && !c.Related })
	switch {
	case err != nil:
		return "How it stands now could not be read."
	case (added == EffectBan || added == EffectDeny) && !slices.ContainsFunc(status.Refusals, func(r Refusal) bool { return r.Entry != nil && !r.Shadow }):
		return "But it is not in force: an allow list or shadow mode lets " + subject.Readable(who) + " in."
	case added == EffectDeny && status.exact != "":
		return status.Summary + " The rest of " + status.Subject + " is not denied, and one client may have all of that."
	case added == EffectLimit && isBanned:
		return "A running ban stays until it ends or is lifted. " + status.Summary
	}
	return status.Summary
}

func (s *Service) remove(ctx context.Context, c Change) (Changed, error) {
	removed, err := s.Remove(ctx, c)
	if err != nil {
		return Changed{}, err
	}
	return Changed{Entry: removed, Message: sentences("Removed.", s.standing(ctx, removed.Subject, ""), s.unreached(ctx, false))}, nil
}
