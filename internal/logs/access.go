package logs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const accessTime = "02/Jan/2006:15:04:05 -0700"

// access reads the common and combined formats, perhaps with a virtual host before and X-Forwarded-For after.
type access struct {
	stamp string
	time  time.Time
}

var errNotAccess = errors.New(`not a line of an access log, which has: address - user [time] "request" status`)

func (a *access) parse(line string, event *Event) error {
	// The user name is the client's own text, but a quote in it is escaped, so this is the time's end.
	head, tail, ok := strings.Cut(line, `] "`)
	open := strings.LastIndexByte(head, '[')
	if !ok || open < 0 {
		return errNotAccess
	}
	first, rest, _ := strings.Cut(head[:open], " ")
	err := parsePeer(first, event)
	if second, _, _ := strings.Cut(rest, " "); (err != nil || strings.Count(first, ":") == 1) && !strings.HasSuffix(first, ",") && second != "-" {
		event.Host, err = first, parsePeer(second, event)
	}
	if err != nil {
		return err
	}
	if stamp := head[open+1:]; stamp != a.stamp || stamp == "" {
		at, err := time.Parse(accessTime, stamp)
		if err != nil {
			return fmt.Errorf("the time is not such as [31/Jan/2030:12:00:00 +0000]: %.60q", stamp)
		}
		a.stamp, a.time = stamp, at
	}
	event.Time = a.time

	request, tail := quoted(tail)
	if method, target, _ := strings.Cut(request, " "); strings.Contains(target, " HTTP/") || strings.HasPrefix(target, "/") {
		event.Method, event.Path = method, target
		if version := strings.LastIndex(target, " HTTP/"); version >= 0 {
			event.Path = target[:version]
		}
	}
	status, tail, _ := strings.Cut(tail, " ")
	if event.Status, err = strconv.Atoi(status); err != nil {
		return fmt.Errorf("the status is not a number: %.20q", status)
	}
	event.Forwarded = forwardedIn(tail)
	event.SignedIn = !strings.HasSuffix(head[:open], " - ") && !strings.HasSuffix(head[:open], ` "" `)
	event.Prompted = event.SignedIn || hasReferer(tail)
	return nil
}

// hasReferer takes the tail from the size on. A common line may have X-Forwarded-For in the referrer's place.
func hasReferer(tail string) bool {
	_, tail, _ = strings.Cut(tail, ` "`)
	referer, _ := quoted(tail)
	return strings.Contains(referer, "://")
}

// quoted splits at the first quote that is not escaped.
func quoted(text string) (inside, after string) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return text[:i], strings.TrimLeft(text[i+1:], " ")
		}
	}
	return text, ""
}

// forwardedIn takes the field after the referrer and the user agent, or the only one after a common line, if it ends in an address.
func forwardedIn(tail string) string {
	_, tail, _ = strings.Cut(tail, " ") // the size
	field, fields := "", 0
	for ; fields < 3 && strings.HasPrefix(tail, `"`); fields++ {
		field, tail = quoted(tail[1:])
	}
	if fields%2 == 0 {
		field = tail
	}
	if len(field) < 2 || parsePeer(field[strings.LastIndexByte(field, ',')+1:], new(Event)) != nil {
		return ""
	}
	return field
}
