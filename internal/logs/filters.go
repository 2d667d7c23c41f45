package logs

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs/envelope"
	"github.com/iplock/iplock/internal/logs/fail2ban"
	"github.com/iplock/iplock/internal/logs/format"
)

func isFilter(f *format.Format) bool { return f.Filter != nil }

// HasFilters reports whether one of the formats is a filter of fail2ban's.
func (p *Parser) HasFilters() bool { return len(p.filters) > 0 }

// filter gives a line to fail2ban's filters, of which the first that finds a failure counts.
func (p *Parser) filter(text string, event *Event) error {
	line := envelope.Line{Message: text}
	switch err := p.filterOpener.Open(&line); {
	case errors.Is(err, envelope.ErrPartial):
		return ErrNoEvent
	case err != nil && !errors.Is(err, envelope.ErrNone):
		return err
	}
	p.Envelopes = line.Envelopes
	for _, reader := range p.filters {
		failure, found, err := readFailure(reader, text, &line)
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		p.Format = reader.Name
		*event = Event{Peer: subject.Addr(failure.Address), Account: failure.User, Outcome: decision.Failure, UsualScene: reader.Name, times: max(line.Repeats, 1)}
		values := format.Values{format.Time: failure.Time}
		if err := p.readTime(&line, new(format.Format), &values, event); err != nil && !p.live {
			return err
		}
		return nil
	}
	return ErrNoEvent
}

// readFailure shows a filter the line as fail2ban would: that of a file whole, and one of the journal as syslog has it.
func readFailure(reader *fail2ban.Reader, text string, line *envelope.Line) (fail2ban.Failure, bool, error) {
	switch {
	case line.Envelopes == "" || line.Envelopes == "syslog" && line.Repeats == 0:
		return reader.Read(text)
	case line.Program == "": // a container's, in which the program has written its own time
		return reader.Read(line.Message)
	}
	return reader.ReadUndated(fmt.Sprintf("localhost %s[%s]: %s", line.Program, cmp.Or(line.PID, "0"), line.Message))
}
