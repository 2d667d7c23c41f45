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

// readFiltered gives a line to fail2ban's filters, of which the first that finds a failure counts.
func (p *Parser) readFiltered(text string, event *Event) error {
	line := envelope.Line{Message: text}
	switch err := p.filterOpener.Open(&line); {
	case errors.Is(err, envelope.ErrPartial):
		return ErrNoEvent
	case err != nil && !errors.Is(err, envelope.ErrNone):
		return err
	}
	p.Envelopes = line.Envelopes
	for _, f := range p.filters {
		failure, found, err := f.read(text, &line)
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		p.Format = f.whole.Name
		*event = Event{Peer: subject.Addr(failure.Address), Account: failure.User, Outcome: decision.Failure, UsualScene: f.whole.Name, times: max(line.Repeats, 1)}
		values := format.Values{format.Time: failure.Time}
		if err := p.readTime(&line, new(format.Format), &values, event); err != nil && !p.live {
			return err
		}
		return nil
	}
	return ErrNoEvent
}

// filter is one of fail2ban's on one log. A container's line is read twice, since a filter may be written for it with or without its envelope.
type filter struct{ whole, unwrapped *fail2ban.Reader }

// read shows the filter a line as fail2ban would: that of a file whole, and one of the journal as syslog has it.
func (f filter) read(text string, line *envelope.Line) (fail2ban.Failure, bool, error) {
	isFolded := line.Repeats > 0
	if line.Program != "" && (line.Envelopes == "journal" || isFolded) {
		return f.whole.ReadUndated(fmt.Sprintf("localhost %s[%s]: %s", line.Program, cmp.Or(line.PID, "0"), line.Message))
	}
	if line.Envelopes != "journal" {
		failure, found, err := f.whole.Read(text)
		if found || err != nil || line.Envelopes == "" || line.Program != "" {
			return failure, found, err
		}
	}
	return f.unwrapped.Read(line.Message)
}
