package policy

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Forever is a ban's last step that does not end. It is 60 years, whose seconds still fit any client's 32 bits.
const Forever = 60 * 365 * day

var daysOrWeeks = regexp.MustCompile(`\d+(?:\.\d+)?[dw]`)

// ParseDuration is [time.ParseDuration] with days and weeks as well: "90s", "15m", "1d12h", "2w". "forever" is [Forever].
func ParseDuration(text string) (time.Duration, error) {
	if strings.EqualFold(text, "forever") {
		return Forever, nil
	}
	d, err := time.ParseDuration(daysOrWeeks.ReplaceAllStringFunc(text, inHours))
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration such as 30s, 15m, 2h or 7d", text)
	}
	return d, nil
}

func inHours(text string) string {
	days, _ := strconv.ParseFloat(text[:len(text)-1], 64) // the pattern admits only numbers
	if strings.HasSuffix(text, "w") {
		days *= 7
	}
	return strconv.FormatFloat(days*24, 'f', -1, 64) + "h"
}

// FormatDuration writes d as people do, in a form that [ParseDuration] reads: "15m", "24h", "7d".
func FormatDuration(d time.Duration) string {
	if d == Forever {
		return "forever"
	}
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
