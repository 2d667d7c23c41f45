// Package stamp reads the times that logs and exports are written with.
package stamp

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ErrAmbiguous is for a date such as 01/02/2030, until the file has shown whether the day comes first.
var ErrAmbiguous = errors.New("no date in the file tells whether the day or the month comes first: export it with dates such as 2030-01-31")

// Reader reads one file's times.
type Reader struct {
	// Calendar is nil for a live log, whose times without a year are all recent.
	Calendar *Calendar

	// slashed is the layout of dates with slashes, once one could be read only one way.
	slashed  string
	yearless time.Time // the latest such time
	lastText string
	last     time.Time
}

// KnowsDateOrder reports whether [ErrAmbiguous] is over.
func (r *Reader) KnowsDateOrder() bool { return r.slashed != "" }

// Parse reads a time. With a layout, as [time.Parse] takes it, it reads only that, perhaps with a zone after it.
func (r *Reader) Parse(text, layout string) (at time.Time, err error) {
	if text == r.lastText && text != "" {
		return r.last, nil
	}
	if layout == "" {
		at, err = r.detect(strings.TrimSpace(text))
	} else {
		at, err = parseLayout(text, layout)
	}
	if err != nil {
		return at, err
	}
	if at.Year() == 0 {
		at = r.addYear(at)
	}
	r.lastText = text
	r.last = at
	return at, nil
}

// parseLayout allows for a server such as Exim, which adds its zone if it is told to.
func parseLayout(text, layout string) (time.Time, error) {
	at, ok := firstFit([]string{layout, layout + " -0700"}, text, time.Local)
	if !ok {
		return at, fmt.Errorf("the time does not fit the format's time_layout: %.60q", text)
	}
	return at, nil
}

func (r *Reader) addYear(yearless time.Time) time.Time {
	if r.Calendar == nil {
		return new(Calendar).date(yearless, time.Time{})
	}
	r.yearless = r.Calendar.date(yearless, r.yearless)
	return r.yearless
}

// Servers write the local time, unless they name a zone.
var serverLayouts = []string{
	"02/Jan/2006:15:04:05 -0700", time.Stamp, "02/Jan/2006:15:04:05", time.ANSIC, "Mon 2006-01-02 15:04:05 MST", "Mon 2006-01-02 15:04:05 -07", time.RFC1123Z,
	"2006-01-02 15:04:05 -07", "2006-01-02 15:04:05 MST", // PostgreSQL's
}

// Exports are in UTC, unless they name a zone.
var isoLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05", "2006-01-02T15:04",
	"2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04:05 UTC", "2006/01/02T15:04:05",
}

var (
	numericDate = regexp.MustCompile(`^(\d\d?)([./-])(\d\d?)[./-]\d{4},? `)
	namedMonth  = regexp.MustCompile(`^(\d\d/)?\pL{3,5}\.?[ /]`)
)

func (r *Reader) detect(text string) (time.Time, error) {
	const dateSize = len("2006-01-02")
	if len(text) > dateSize && (text[4] == '-' || text[4] == '/') && text[7] == text[4] {
		iso := text[:dateSize] + "T" + text[dateSize+1:]
		if at, ok := firstFit(isoLayouts, iso, time.UTC); ok {
			return at, nil
		}
	}
	if at, ok := parseUnix(text); ok {
		return at, nil
	}
	if at, ok := firstFit(serverLayouts, text, time.Local); ok {
		return at, nil
	}
	if parts := numericDate.FindStringSubmatch(text); parts != nil {
		return r.parseNumeric(text, parts[1], parts[2], parts[3])
	}
	if namedMonth.MatchString(text) {
		return time.Time{}, fmt.Errorf("the month or day is not named in English; write the log with ISO times, as LC_ALL=C journalctl -o short-iso does: %.60q", text)
	}
	return time.Time{}, errNoTime(text)
}

func errNoTime(text string) error {
	return fmt.Errorf("the time is neither such as 2030-01-31T12:00:00Z nor Unix time: %.60q", text)
}

func firstFit(layouts []string, text string, zone *time.Location) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// parseUnix takes seconds, or thousandths of them down to nanoseconds.
func parseUnix(text string) (time.Time, bool) {
	if text == "" || text[0] < '1' || text[0] > '9' || strings.Contains(text, ":") {
		return time.Time{}, false
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n < 1e8 || n >= 1e19 {
		return time.Time{}, false
	}
	for n >= 1e11 {
		n /= 1000
	}
	return time.UnixMilli(int64(math.Round(n * 1000))).UTC(), true
}

const (
	dayFirst   = "2/1/2006"
	monthFirst = "1/2/2006"
)

// parseNumeric takes the first two numbers of the date. With dots between them, the day is first everywhere.
func (r *Reader) parseNumeric(text, first, separator, second string) (time.Time, error) {
	a, _ := strconv.Atoi(first)
	b, _ := strconv.Atoi(second)
	order := r.slashed
	switch {
	case separator == "." || order == "" && a == b:
		order = dayFirst
	case order != "":
	case a > 12:
		order = dayFirst
		r.slashed = dayFirst
	case b > 12:
		order = monthFirst
		r.slashed = monthFirst
	default:
		return time.Time{}, fmt.Errorf("%w: %.60q", ErrAmbiguous, text)
	}
	date := strings.ReplaceAll(order, "/", separator)
	layouts := []string{date + " 15:04:05", date + " 15:04", date + " 3:04:05 PM", date + " 3:04 PM"}
	if at, ok := firstFit(layouts, strings.Replace(text, ",", "", 1), time.UTC); ok {
		return at, nil
	}
	return time.Time{}, errNoTime(text)
}
