package fail2ban

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// usualDates are looked for where a filter names none, in the notation of datepattern.
var usualDates = []string{
	`%Y[-/.]%m[-/.]%d(?:T|  ?)%H:%M:%S(?:[.,]%f)?(?: ?%z)?`,
	`(?:%a )?%b %d %H:%M:%S(?:\.%f)?(?: %Y)?`,
	`(?:%a )?%b %d,? %Y %H:%M:%S(?:\.%f)?(?: %p)?`,
	`%d[-/]%b[-/]%Y[ :]?%H:%M:%S(?:\.%f)?(?: %z)?`,
	`%d[-/]%m[-/](?:%Y|%y) %H:%M:%S`,
	`%m/%d/%Y:%H:%M:%S`,
	`%m-%d-%Y %H:%M:%S(?:\.%f)?`,
	`%Y%m%d(?:T|  ?)%H%M%S(?:[.,]%f)?(?: ?%z)?`,
	`^%y%m%d  ?%H:%M:%S`,
	`%Z (?:%a )?%b %d %H:%M:%S(?:\.%f)?(?: %Y)?`,
	`^%H:%M:%S`,
	`EPOCH`,
	`TAI64N`,
}

var directives = map[string]string{
	"Y": `(?P<year>[12]\d{3})`, "y": `(?P<year>\d\d)`, "m": `(?P<month>1[0-2]|0?[1-9])`, "d": `(?P<day>3[01]|[12]\d|[ 0]?[1-9])`,
	"b": `(?P<month>(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))`, "B": `(?P<month>[A-Z][a-z]{2})[a-z]*`,
	"H": hour, "k": hour, "I": hour, "l": hour, "M": `(?P<minute>[0-5]\d)`, "S": `(?P<second>[0-6]\d)`, "f": `\d{1,9}`, "p": `(?P<half>(?i:[ap]m))`,
	"a": `(?i:mon|tue|wed|thu|fri|sat|sun)`, "A": `[A-Z][a-z]+day`, "z": `(?P<zone>Z|UTC|GMT|[+-][01]\d(?::?\d\d)?)`, "Z": `(?:Z|[A-Z]{3,5})`, "%": `%`,
}

const (
	hour  = `(?P<hour>2[0-3]|[ 01]?\d)`
	epoch = `(?P<epoch>\d{10})(?:\d{3}|\d{6})?(?:\.\d+)?`
)

var (
	directive  = regexp.MustCompile(`%(?:Ex)?(.)`)
	firstGroup = regexp.MustCompile(`(?:^|[^\\])\([^?]`)
)

// compileDates returns expressions whose group "whole" is what is cut out of a line.
func compileDates(patterns []string) (compiled []*regexp.Regexp, err error) {
	if len(patterns) == 0 {
		patterns = []string{"{DEFAULT}"}
	}
	for _, pattern := range patterns {
		for _, text := range expressionsOfDate(pattern) {
			expression, err := regexp.Compile(text)
			if err != nil {
				return nil, fmt.Errorf("datepattern %.80q: %w", pattern, err)
			}
			compiled = append(compiled, expression)
		}
	}
	return compiled, nil
}

func expressionsOfDate(pattern string) (texts []string) {
	if pattern == "{DEFAULT}" || pattern == "{^LN-BEG}" {
		pattern = strings.TrimPrefix(pattern, "{DEFAULT}") + "{DATE}"
	}
	if strings.Contains(pattern, "{DATE}") {
		for _, usual := range usualDates {
			texts = append(texts, expressionsOfDate(strings.Replace(pattern, "{DATE}", usual, 1))...)
		}
		return texts
	}
	if pattern == "{NONE}" {
		return nil
	}
	pattern = strings.Trim(pattern, "*") // which would ask for no word boundary
	start := `\b`
	if rest, isAnchored := strings.CutPrefix(pattern, "{^LN-BEG}"); isAnchored {
		start = `^\W{0,2}?`
		pattern = strings.TrimPrefix(rest, "^")
	} else if strings.IndexAny(pattern, `^"`) == 0 {
		start = ""
	}
	switch strings.ToUpper(pattern) {
	case "EPOCH", "{EPOCH}", "LEPOCH":
		return []string{`^(?P<whole>` + epoch + `)\b`, `^\[(?P<whole>` + epoch + `)\]`, `\baudit\((?P<whole>` + epoch + `):`}
	case "TAI64N":
		return []string{`^(?P<whole>@4[\da-f]{7}(?P<tai>[\da-f]{8})[\da-f]{8})`}
	}
	pattern = strings.NewReplacer("{EPOCH}", epoch, "{LEPOCH}", epoch, "{UNB}", "", "{*WD-BEG}", "", "{*WD-END}", "").Replace(pattern)
	pattern = backReference.ReplaceAllString(pattern, `\W`)         // it repeats a separator
	if group := firstGroup.FindStringIndex(pattern); group != nil { // then only that is cut out
		pattern = pattern[:group[1]-1] + "?P<whole>" + pattern[group[1]-1:]
	} else {
		pattern = `(?P<whole>` + pattern + `)`
	}
	pattern = directive.ReplaceAllStringFunc(pattern, func(match string) string { return cmp.Or(directives[match[len(match)-1:]], match) })
	return []string{start + pattern}
}

// date is where an expression has found one in a line. The zero date is none.
type date struct {
	expression *regexp.Regexp
	spans      []int
	from, to   int
}

func findDate(expression *regexp.Regexp, line string) date {
	spans := expression.FindStringSubmatchIndex(line)
	whole := 2 * expression.SubexpIndex("whole")
	if spans == nil || spans[whole] < 0 {
		return date{}
	}
	return date{expression, spans, spans[whole], spans[whole+1]}
}

// firstDate returns the longest of those that start first. Trying every expression is slow, so
// the last line's will do if it fits near the start, before any text that a client has chosen.
func (r *Reader) firstDate(line string) (best date) {
	const nearStart = 60
	if last := r.lastDate; last.expression != nil && last.from < nearStart {
		again := findDate(last.expression, line)
		isInPlace := again.from == last.from || again.from < nearStart && last.from > 1
		if again.expression != nil && isInPlace {
			return again
		}
	}
	for _, expression := range r.dates {
		found := findDate(expression, line)
		isBetter := best.expression == nil || found.from < best.from || found.from == best.from && found.to > best.to
		if found.expression != nil && isBetter {
			best = found
		}
	}
	return best
}

// cutDate takes out the first date of a line. Its time is empty if it has no day.
func (r *Reader) cutDate(line string) (rest, at string) {
	found := r.firstDate(line)
	r.lastDate = found
	if found.expression == nil {
		return line, ""
	}
	parts := map[string]string{}
	for i, name := range found.expression.SubexpNames() {
		if found.spans[2*i] >= 0 {
			parts[name] = strings.TrimSpace(line[found.spans[2*i]:found.spans[2*i+1]])
		}
	}
	return line[:found.from] + line[found.to:], timeOf(parts)
}

// timeOf writes a date's parts as package stamp reads them.
func timeOf(parts map[string]string) string {
	number := func(name string) int {
		n, _ := strconv.Atoi(parts[name])
		return n
	}
	if seconds, err := strconv.ParseUint(parts["tai"], 16, 32); err == nil {
		return strconv.FormatUint(seconds, 10)
	}
	if parts["day"] == "" {
		return parts["epoch"]
	}
	month := parts["month"]
	if n := number("month"); n > 0 {
		month = time.Month(n).String()[:3]
	}
	hours := number("hour")
	if half := strings.ToLower(parts["half"]); half != "" {
		hours = hours%12 + 12*slices.Index([]string{"am", "pm"}, half)
	}
	clock := fmt.Sprintf("%02d:%02d:%02d", hours, number("minute"), number("second"))
	if parts["year"] == "" {
		return fmt.Sprintf("%s %2d %s", month, number("day"), clock)
	}
	local := fmt.Sprintf("%02d/%s/20%02d:%s", number("day"), month, number("year")%100, clock)
	switch zone := strings.ReplaceAll(parts["zone"], ":", ""); {
	case zone == "":
		return local
	case zone[0] == '+' || zone[0] == '-':
		return local + " " + (zone + "00")[:len("+0000")]
	}
	return local + " +0000"
}
