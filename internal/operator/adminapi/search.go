package adminapi

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/iplock/iplock/internal/base/reference"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

const (
	maxSearch      = 2000
	maxSuggestions = 5
	maxTypos       = 2
)

var (
	// referenceLike is two or more groups of a code, with a digit somewhere.
	referenceLike = regexp.MustCompile(`^[0-9A-Za-z]{3,5}(?:[- ][0-9A-Za-z]{3,5})+$`)
	// pastedReference finds one in the sentence that it was copied with.
	pastedReference = regexp.MustCompile(`[0-9A-Z]{4}(?:-[0-9A-Z]{1,4})+`)
	addressLike     = regexp.MustCompile(`^\d+(?:\.\d*){2,}(?:/\d*)?$`)
)

// Search is [Service.Status] for whatever a person types: a name without "account:", or a value such as a phone number.
func (s *Service) Search(ctx context.Context, typed string) (Status, error) {
	typed = strings.TrimSpace(typed)
	for _, code := range pastedReference.FindAllString(typed, -1) {
		if _, isReference := reference.Parse(code); isReference {
			typed = code
		}
	}
	_, isReference := reference.Parse(typed)
	_, notSubject := s.node.Plan().ParseSubject(typed)
	switch {
	case len(typed) > maxSearch || typed == "":
		return Status{}, decision.Invalid("subject", "type 1 to %d bytes", maxSearch)
	case isReference || notSubject == nil:
		status, err := s.Status(ctx, typed)
		if err != nil {
			return status, err
		}
		return s.withSuggestions(ctx, status)
	}
	status, err := s.likeliestValue(ctx, typed)
	switch {
	case err != nil || status.State != StateUnknown:
		return status, err
	case addressLike.MatchString(typed):
		return Status{}, decision.Invalid("subject", "%.60q is not a whole address or range: check the spelling", typed)
	}
	status, err = s.withSuggestions(ctx, status)
	if referenceLike.MatchString(typed) && strings.ContainsAny(typed, "0123456789") {
		status.Summary = "That is no reference that iplock gave out, and no name that it has seen: check the spelling."
	}
	return status, err
}

// likeliestValue tries the text as an account, and as each other thing that the policy counts by.
func (s *Service) likeliestValue(ctx context.Context, typed string) (best Status, err error) {
	p := s.node.Plan()
	rank := []State{"", StateUnknown, StateClear, StateDepends, StateRefused}
	for _, name := range append([]string{policy.ByAccount}, slices.Sorted(maps.Keys(p.Fields))...) {
		text := p.Fields[name].Text(typed)
		isOwn := strings.HasPrefix(name, "_") || p.Fields[name].IsGuess || name == policy.ByScene
		// Of "ann1234" a phone would keep 1234, which is someone else's.
		loses := p.Fields[name].Normalize == policy.Digits && strings.ContainsFunc(typed, unicode.IsLetter)
		if text == "" || isOwn || loses || name == policy.ByAccount && best.Subject != "" {
			continue
		}
		status, err := s.Status(ctx, plan.Part{Name: name, Text: text}.String())
		if err != nil {
			return status, err
		}
		if slices.Index(rank, status.State) > slices.Index(rank, best.State) {
			best = status
		}
	}
	if best.Subject == "" {
		return best, decision.Invalid("subject", "%.60q has no value", typed)
	}
	return best, nil
}

// withSuggestions adds the banned subjects whose name is nearly that of one which is not refused.
func (s *Service) withSuggestions(ctx context.Context, status Status) (Status, error) {
	name, text, _ := strings.Cut(status.Subject, ":")
	p := s.node.Plan()
	if status.Refused || p.Fields[name] == nil || p.Fields[name].Secret {
		return status, nil
	}
	consider := func(other string) bool {
		otherName, otherText, _ := strings.Cut(other, ":")
		if otherName == name && len(status.Suggestions) < maxSuggestions && isNear(text, otherText) && !slices.Contains(status.Suggestions, other) {
			status.Suggestions = append(status.Suggestions, other)
		}
		return false
	}
	for _, e := range s.findEntries("", entries.Ban) {
		consider(e.Subject)
	}
	_, _, err := s.node.Store.ScanBans(ctx, store.BanScan{Limit: 1, Keep: func(key string) bool {
		rule := p.RuleOfKey(key)
		return rule != nil && len(rule.By) == 1 && rule.CountsBy(name) && consider(name+":"+key[len(rule.KeyPrefix):])
	}})
	if err != nil {
		return status, err
	}
	var suggested []*string
	for i := range status.Suggestions {
		suggested = append(suggested, &status.Suggestions[i])
	}
	err = s.hideNames(ctx, suggested)
	status.Suggestions = slices.DeleteFunc(status.Suggestions, func(other string) bool { return other == HiddenAccount })
	return status, err
}

// loosely is a name as it is heard on the telephone: without accents, spaces or dots.
func loosely(keyText string) string {
	plain := subject.AppendNormalized(nil, subject.Readable(keyText), policy.FoldAccents)
	return strings.Map(func(r rune) rune {
		if r == '@' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, string(plain))
}

// isNear takes a few typos, and a name for its e-mail address.
func isNear(typed, other string) bool {
	if typed == other {
		return false
	}
	typed = loosely(typed)
	other = loosely(other)
	typos := min(maxTypos, len(typed)/3)
	lengthsNear := max(len(typed)-len(other), len(other)-len(typed)) <= typos
	lacksDomain := strings.HasPrefix(other, typed+"@") || strings.HasPrefix(typed, other+"@")
	return lacksDomain || lengthsNear && levenshtein.ComputeDistance(typed, other) <= typos
}
