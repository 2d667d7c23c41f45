// Package envelope takes off what syslog, the journal, svlogd and container runtimes put around a program's own line.
package envelope

import (
	"errors"
	"strings"
)

// MaxLine is the longest line that is read, also after its pieces are joined.
const MaxLine = 64 << 10

var (
	// ErrNone means that the message is in no envelope.
	ErrNone = errors.New("no envelope")
	// ErrPartial means that the message goes on in a later line.
	ErrPartial = errors.New("a piece of a line")
	// ErrTooLong is for a line over [MaxLine].
	ErrTooLong = errors.New("the line is over 64 KiB")
)

// Line is a message, and what its envelopes have said of it.
type Line struct {
	Message string
	// Envelopes names those that were taken off, outermost first.
	Envelopes string
	// Stamp is the time, as text.
	Stamp     string
	Container string
	Program   string
	PID       string
	// Repeats is how often syslog says that the message came. Zero is once.
	Repeats int
	// innermost means that whatever looks like another envelope is the program's own text.
	innermost bool
}

// Opener takes the envelopes off one source's lines, in their order.
type Opener struct {
	// pieces are the starts of lines that were cut, by stream.
	pieces map[string]*pieces
	// previous is the last line of syslog, which a later one may say was repeated.
	previous Line
}

// Open takes off the outermost envelope that is left.
func (o *Opener) Open(line *Line) (err error) {
	if line.innermost {
		return ErrNone
	}
	name := ""
	if strings.HasPrefix(line.Message, "{") {
		name, err = o.openJSON(line)
	} else {
		name, err = o.openText(line)
	}
	if err != nil {
		return err
	}
	if line.Envelopes != "" {
		name = line.Envelopes + ", " + name
	}
	line.Envelopes = name
	line.Message = strings.TrimSpace(line.Message)
	return nil
}

func (o *Opener) openText(line *Line) (name string, err error) {
	if name, err := o.openContainer(line); !errors.Is(err, ErrNone) {
		return name, err
	}
	if openSvlogd(line) {
		return "svlogd", nil
	}
	if !openSyslog(line) {
		return "", ErrNone
	}
	line.innermost = true
	return "syslog", o.unfold(line)
}

// maxStreams may each have a line that is not yet whole.
const maxStreams = 64

type pieces struct {
	text    strings.Builder
	tooLong bool
}

// join holds back a piece until the last one comes. Read by itself, a later piece would start with a client's text.
func (o *Opener) join(line *Line, stream string, partial bool) error {
	held := o.pieces[stream]
	if held == nil && !partial {
		return nil
	}
	if held == nil {
		if o.pieces == nil || len(o.pieces) >= maxStreams {
			o.pieces = map[string]*pieces{}
		}
		held = new(pieces)
		o.pieces[stream] = held
	}
	held.tooLong = held.tooLong || held.text.Len()+len(line.Message) > MaxLine
	if !held.tooLong {
		held.text.WriteString(line.Message)
	}
	if partial {
		return ErrPartial
	}
	delete(o.pieces, stream)
	if held.tooLong {
		return ErrTooLong
	}
	line.Message = held.text.String()
	return nil
}
