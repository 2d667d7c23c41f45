package policy

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var leadingDays = regexp.MustCompile(`^(\d{1,5}(?:\.\d+)?)d`)

// ParseDuration is [time.ParseDuration] with days as well: "90s", "15m", "1d12h".
func ParseDuration(text string) (time.Duration, error) {
	inHours := leadingDays.ReplaceAllStringFunc(text, func(days string) string {
		n, _ := strconv.ParseFloat(strings.TrimSuffix(days, "d"), 64) // the pattern admits only numbers
		return strconv.FormatFloat(n*24, 'f', -1, 64) + "h"
	})
	d, err := time.ParseDuration(inHours)
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration such as 30s, 15m, 2h or 7d", text)
	}
	return d, nil
}

// FormatDuration writes d as people do, in a form that [ParseDuration] reads: "15m", "24h", "7d".
func FormatDuration(d time.Duration) string {
	if d > day && d%day == 0 {
		return strconv.Itoa(int(d/day)) + "d"
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
