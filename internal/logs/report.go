package logs

import (
	"slices"
	"strings"
)

const (
	maxReasons  = 20
	maxExamples = 10
)

// FileReport accounts for every line of a file: each is used, ignored or skipped.
type FileReport struct {
	Name   string `json:"name"`
	Format string `json:"format"`
	Lines  int    `json:"lines"`
	Used   int    `json:"used"`
	// Ignored lines are blank, headers, or messages that tell of no request or login.
	Ignored int `json:"ignored"`
	Skipped int `json:"skipped"`
	// Late events were too far out of order, and were replayed where they stood.
	Late int `json:"late"`
	// StrayAddresses counts the lines with an address whose meaning is unknown.
	StrayAddresses int    `json:"stray_addresses"`
	Reasons        []Skip `json:"skipped_lines"`
}

// Skip is the lines that could not be read for one reason.
type Skip struct {
	Reason  string `json:"reason"`
	Example string `json:"example,omitempty"`
	Count   int    `json:"count"`
	Lines   []int  `json:"lines"` // the first few
}

func (s Skip) String() string {
	if s.Example == "" {
		return s.Reason
	}
	return s.Reason + `: "` + s.Example + `"`
}

// ReasonOf returns why a line cannot be read, without the line's own text.
func ReasonOf(err error) string {
	reason, _, _ := strings.Cut(err.Error(), `: "`)
	return reason
}

func (r *FileReport) skip(number int, err error) {
	r.Skipped++
	reason, example, _ := strings.Cut(err.Error(), `: "`)
	isIt := func(s Skip) bool { return s.Reason == reason }
	if len(r.Reasons) >= maxReasons && !slices.ContainsFunc(r.Reasons, isIt) {
		reason, example = "other reasons", ""
	}
	if !slices.ContainsFunc(r.Reasons, isIt) {
		r.Reasons = append(r.Reasons, Skip{Reason: reason, Example: strings.TrimSuffix(example, `"`)})
	}
	skip := &r.Reasons[slices.IndexFunc(r.Reasons, isIt)]
	skip.Count++
	if len(skip.Lines) < maxExamples {
		skip.Lines = append(skip.Lines, number)
	}
}

// likeliestCause prefers any reason to that of a title, which no format fits.
func (r *FileReport) likeliestCause() Skip {
	i := slices.IndexFunc(r.Reasons, func(s Skip) bool { return s.Reason != errUnknownFormat.Error() })
	return r.Reasons[max(i, 0)]
}
