package logs

import (
	"cmp"
	"net/netip"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/recent"
)

const (
	maxConnections = 20_000
	// After connectionLife, the same process id is another connection.
	connectionLife = 10 * time.Minute
)

// connections makes one failure of the several lines that sshd writes about it.
type connections struct {
	seen *recent.Map[connectionID, connection]
}

type connectionID struct {
	peer netip.Addr
	pid  string
}

type connection struct {
	port string
	last time.Time
	step step // the last that was counted
}

func newConnections() connections {
	return connections{recent.New[connectionID, connection](maxConnections)}
}

// times returns how often the event happened: not at all, if an earlier line has told of it.
func (c connections) times(event *Event) int {
	line := event.ssh
	if line.step == noStep {
		return 1
	}
	id := connectionID{event.Peer, line.pid}
	before, known := c.seen.Get(id)
	if !known || event.Time.Sub(before.last) > connectionLife || before.port != line.port && before.port != "" && line.port != "" {
		before = connection{}
	}
	times := line.repeats
	switch {
	case line.step == gaveUp && before.step != noStep:
		return 0
	case before.step == unknownUser && line.step >= pamFailure && line.step <= failedPassword, before.step == pamFailure && line.step == failedPrompt:
		times--
	}
	id.pid = strings.Clone(id.pid) // or the whole line would be kept
	c.seen.Put(id, connection{port: strings.Clone(cmp.Or(line.port, before.port)), last: event.Time, step: line.step})
	return times
}
