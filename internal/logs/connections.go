package logs

import (
	"cmp"
	"net/netip"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/logs/format"
)

const (
	maxConnections = 20_000
	// After connectionLife, the same process id is another connection.
	connectionLife = 10 * time.Minute
)

// connectionLine is what a line says of its connection.
type connectionLine struct {
	stage     format.Stage
	pid, port string
}

// Connections makes one failure of the several lines that a server writes about it.
type Connections struct {
	seen *recent.Map[connectionID, connection]
}

type connectionID struct {
	peer netip.Addr
	// process is its id or, in a log without those, the client's port.
	process string
}

type connection struct {
	port  string
	last  time.Time
	stage format.Stage // the last that was counted
	// unplaced failures were logged with a host name, and wait for a line that has the address.
	unplaced int
}

// NewConnections returns one that knows of none.
func NewConnections() Connections {
	return Connections{recent.New[connectionID, connection](maxConnections)}
}

// Times returns how often the event happened: not at all, if an earlier line has told of it.
func (c Connections) Times(event *Event) int {
	line, times := event.connection, max(event.times, 1)
	if line.stage == "" {
		return times
	}
	id := connectionID{event.Peer, strings.Clone(cmp.Or(line.pid, line.port))} // or the whole line would be kept
	before := c.known(id, event)
	if !event.Peer.IsValid() {
		c.seen.Put(id, connection{last: event.Time, unplaced: before.unplaced + times})
		return 0
	}
	stage := line.stage
	switch unplaced := c.takeUnplaced(id.process, event); {
	case unplaced > 0 && (stage == format.GaveUp || stage == format.Prompt): // which tell of the same failures again
		times = unplaced
		stage = format.Prompt
	case unplaced > 0 && stage == format.Password:
		times += unplaced
	case stage == format.GaveUp && before.stage != "":
		return 0
	}
	if repeats(stage, before.stage) {
		times--
	}
	c.seen.Put(id, connection{port: strings.Clone(cmp.Or(line.port, before.port)), last: event.Time, stage: stage})
	return times
}

// known returns the zero connection if the event starts another under the same id.
func (c Connections) known(id connectionID, event *Event) connection {
	before, known := c.seen.Get(id)
	port := event.connection.port
	otherPort := before.port != port && before.port != "" && port != ""
	if !known || event.Time.Sub(before.last) > connectionLife || otherPort {
		return connection{}
	}
	return before
}

func (c Connections) takeUnplaced(process string, event *Event) int {
	id := connectionID{process: process}
	unplaced := c.known(id, event).unplaced
	if unplaced > 0 {
		c.seen.Take(id)
	}
	return unplaced
}

// repeats reports whether a line tells of the same failure as the one before it.
func repeats(now, before format.Stage) bool {
	isGuess := now == format.PAM || now == format.Prompt || now == format.Password
	if before == format.UnknownUser {
		return isGuess
	}
	return before == format.PAM && now == format.Prompt
}
