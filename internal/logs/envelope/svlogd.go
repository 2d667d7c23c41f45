package envelope

import (
	"regexp"
	"strconv"
	"time"
)

var (
	// svlogd -t writes TAI64N: a marker, then the seconds and the nanoseconds in hex.
	taiPrefix = regexp.MustCompile(`^@4000000([\da-f]{9})([\da-f]{8})(?: |$)`)
	// svlogd -tt and -ttt write UTC with five decimals and no zone, which no syslog does.
	utcPrefix = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[_T](\d\d:\d\d:\d\d\.\d{5})(?: |$)`)
)

// taiAhead is what svlogd adds to Unix time. It knows of no leap second since 1972.
const taiAhead = 10

// openSvlogd takes off the time that runit's logger puts before a line, and rewrites it with its zone.
func openSvlogd(line *Line) bool {
	if line.Stamp != "" {
		return false
	}
	if found := utcPrefix.FindStringSubmatch(line.Message); found != nil {
		line.Stamp = found[1] + "T" + found[2] + "Z"
		line.Message = line.Message[len(found[0]):]
		return true
	}
	found := taiPrefix.FindStringSubmatch(line.Message)
	if found == nil {
		return false
	}
	seconds, _ := strconv.ParseInt(found[1], 16, 64) // the pattern has checked the digits
	nanoseconds, _ := strconv.ParseInt(found[2], 16, 64)
	at := time.Unix(seconds-taiAhead, nanoseconds)
	line.Stamp = at.UTC().Format(time.RFC3339Nano)
	line.Message = line.Message[len(found[0]):]
	return true
}
