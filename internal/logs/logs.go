// Package logs turns access logs, sshd logs and login events into one kind of event, in time order.
package logs

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
)

// Event is a request with its response or, with an outcome, a login.
type Event struct {
	Time time.Time
	// Peer is the address that connected, and Forwarded the X-Forwarded-For that it sent.
	Peer      netip.Addr
	Forwarded string

	Method, Host, Path string
	Status             int
	// Prompted means that the request had a Referer, or was made by a user who had logged in.
	Prompted bool
	// SignedIn means the latter.
	SignedIn bool

	Scene, Account string
	Outcome        decision.Outcome
	// Fingerprint is any stable digest of the password.
	Fingerprint string
	// Device is the token that the client sent. No log has it.
	Device string

	ssh sshLine
}

// IsLogin reports whether the event is an attempt.
func (e *Event) IsLogin() bool { return e.Outcome != "" }

// errNoEvent is for a line that is understood and holds no request or login.
var errNoEvent = errors.New("no event")

// format reads the lines of one file.
type format interface {
	parse(line string, event *Event) error
}

// Formats maps each name for --format to the kind of file that it is.
var Formats = map[string]string{
	"nginx": "access", "apache": "access", "common": "access", "combined": "access", "access": "access",
	"caddy": "json", "traefik": "json", "jsonl": "json", "json": "json", "sshd": "sshd", "csv": "csv",
}

// Options are optional.
type Options struct {
	// Format is one of [Formats]. Without it, a file's first line that some format reads decides.
	Format string
	// Year is that of the first time that has none. The default is the latest that is not in the future.
	Year int
}

// Check returns an error for an unknown format.
func (o Options) Check() error {
	if o.Format != "" && Formats[o.Format] == "" {
		return fmt.Errorf("--format %q is not one of %s", o.Format, strings.Join(slices.Sorted(maps.Keys(Formats)), ", "))
	}
	return nil
}

// parser reads one file's lines in whichever format they have.
type parser struct {
	candidates map[string]format
	name       string
	format     format
}

func newParser(options Options, years *calendar) *parser {
	p := &parser{candidates: map[string]format{"access": &access{}, "json": jsonLines{}, "sshd": &sshd{years: years}, "csv": &table{}}}
	p.name = Formats[options.Format]
	p.format = p.candidates[p.name]
	return p
}

var errUnknownFormat = errors.New("not an access log, Caddy or Traefik JSON, an sshd log, or a login event; a CSV needs a header with time, ip and outcome")

// errBareReturn keeps a file with old Mac line ends from passing as its first line alone.
var errBareReturn = errors.New("the line has a bare carriage return: save the file with LF or CRLF line ends")

func (p *parser) parse(line string, event *Event) error {
	*event = Event{}
	if line = strings.TrimSpace(line); line == "" {
		return errNoEvent
	}
	if strings.Contains(line, "\r") {
		return errBareReturn
	}
	if p.format != nil {
		return p.format.parse(line, event)
	}
	if strings.HasPrefix(line, "{") {
		p.name, p.format = "json", p.candidates["json"]
		return p.format.parse(line, event)
	}
	for _, name := range []string{"access", "sshd", "csv"} {
		if err := p.candidates[name].parse(line, event); err == nil || errors.Is(err, errNoEvent) {
			p.name, p.format = name, p.candidates[name]
			return err
		}
		*event = Event{}
	}
	return errUnknownFormat
}

func parsePeer(text string, event *Event) error {
	var ok bool
	if event.Peer, ok = subject.ParseAddr(text); !ok {
		return fmt.Errorf("the address is not an IP address: %.60q", text)
	}
	return nil
}
