package fail2ban

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"strings"

	"github.com/dlclark/regexp2"

	"github.com/iplock/iplock/internal/base/recent"
)

// maxConnections are remembered, for filters that read several lines about one.
const maxConnections = 10_000

var errSlow = errors.New("the filter took over 100 ms for the line")

// Failure is one that a line tells of.
type Failure struct {
	Address netip.Addr
	User    string
	// Time is as package stamp reads it, or empty.
	Time string
}

// Reader reads one log's lines, in their order.
type Reader struct {
	*Filter
	connections *recent.Map[string, fields]
	// recent are the last lines, for a filter that sees several at once, and lastTime is the last that one had.
	recent   []string
	lastTime string
	lastDate date
}

// fields are the groups that have matched, by name.
type fields map[string]string

func (f fields) has(name string) bool {
	_, found := f[name]
	return found
}

// NewReader returns a reader for one log.
func (f *Filter) NewReader() *Reader {
	return &Reader{Filter: f, connections: recent.New[string, fields](maxConnections)}
}

// Read reports whether a whole line, with its time, tells of a failure from an address.
func (r *Reader) Read(line string) (failure Failure, found bool, err error) {
	line, at := r.cutDate(line)
	r.lastTime = cmp.Or(at, r.lastTime)
	failure, found, err = r.ReadUndated(line)
	failure.Time = r.lastTime
	return failure, found, err
}

// ReadUndated is Read for a line whose time stands apart, as in the journal.
func (r *Reader) ReadUndated(line string) (failure Failure, found bool, err error) {
	r.recent = append(r.recent[max(0, len(r.recent)+1-r.lines):], line)
	read, err := r.match(strings.Join(r.recent, "\n"))
	if read == nil {
		return failure, false, err
	}
	r.recent = nil // or the same lines would count again
	isFailure := !read.has("nofail") && !read.has("mlfgained")
	if id := read["mlfid"]; id != "" {
		read, isFailure = r.joinConnection(id, read, isFailure)
	}
	failure.User = read["user"]
	failure.Address, _ = netip.ParseAddr(cmp.Or(read[addressGroup], read["host"])) // a host name is no address
	return failure, isFailure && failure.Address.IsValid(), nil
}

// joinConnection adds the address and the user that earlier lines about the same connection had.
// A failure without an address waits for the line that has it.
func (r *Reader) joinConnection(id string, read fields, isFailure bool) (joined fields, counts bool) {
	const waiting = "iplock_waiting"
	joined, _ = r.connections.Take(id)
	if joined == nil {
		joined = fields{}
	}
	for _, name := range []string{addressGroup, "user"} {
		if read[name] != "" {
			joined[name] = read[name]
		}
	}
	counts = (isFailure || joined.has(waiting)) && !read.has("mlfgained")
	delete(joined, waiting)
	if counts && !joined.has(addressGroup) {
		joined[waiting] = ""
	}
	if !read.has("mlfforget") {
		r.connections.Put(id, joined)
	}
	return joined, counts
}

// match returns nil if no failregex fits the line, or an ignoreregex does.
func (r *Reader) match(line string) (fields, error) {
	all := fields{}
	content := line
	if r.prefix != nil {
		var err error
		if all, err = fieldsOf(r.prefix, line); all == nil {
			return nil, err
		}
		content = cmp.Or(all["content"], line)
	}
	own, err := firstMatch(r.failures, content)
	if own == nil {
		return nil, err
	}
	for _, text := range []string{content, line} {
		if ignored, err := firstMatch(r.ignore, text); ignored != nil || err != nil {
			return nil, err
		}
	}
	maps.Copy(all, own)
	return all, nil
}

func firstMatch(expressions []*regexp2.Regexp, text string) (fields, error) {
	for _, expression := range expressions {
		if found, err := fieldsOf(expression, text); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

func fieldsOf(expression *regexp2.Regexp, text string) (fields, error) {
	match, err := expression.FindStringMatch(text)
	if err != nil { // it would quote the line
		return nil, errSlow
	}
	if match == nil {
		return nil, nil
	}
	found := fields{}
	for _, group := range match.Groups() {
		if len(group.Captures) > 0 {
			found[group.Name] = group.String()
		}
	}
	return found, nil
}
