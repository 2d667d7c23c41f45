package feed

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/follow"
)

const (
	// A log that has never had an event is reported after this many lines, or after fewer that cannot be read.
	quietLines      = 10
	unreadableLines = 3
	// One that has had events is reported after this many lines in a row that cannot be read.
	unreadableLater = 50
	// maxReaders is above the files that one glob may match, since their names change with rotation.
	maxReaders = 5000
	// problemLife is how long a problem is reported after it was last seen.
	problemLife = 10 * time.Minute
)

// reader parses one log, and notices when that yields nothing.
type reader struct {
	parser   *logs.Parser
	hasEvent bool
	// lines and unreadable are counted since the last event.
	lines, unreadable int
	lastError         error
	lastStray         time.Time
}

func (f *Feeder) readerOf(log string) *reader {
	if f.readers[log] == nil {
		if len(f.readers) >= maxReaders {
			clear(f.readers)
		}
		f.readers[log] = &reader{parser: logs.NewLiveParser(f.Formats)}
	}
	return f.readers[log]
}

func (r *reader) parse(line follow.Line, event *logs.Event) error {
	err := r.parser.Parse(line.Text, event)
	switch {
	case err == nil:
		*r = reader{parser: r.parser, hasEvent: true, lastStray: r.lastStray}
		if event.StrayAddress && !line.Preamble {
			r.lastStray = time.Now()
		}
	case line.Preamble:
	case errors.Is(err, logs.ErrNoEvent) && r.parser.HasFilters(): // a filter finds only failures, and a log may have none for weeks
	case errors.Is(err, logs.ErrNoEvent):
		r.lines++
	default:
		r.lines++
		r.unreadable++
		r.lastError = err
	}
	return err
}

// problem has no number in it, so that it is said once and not with each line.
func (r *reader) problem() string {
	const advice = "iplock parse shows how a line is read"
	switch {
	case r.unreadable >= unreadableLater || r.unreadable >= unreadableLines && !r.hasEvent:
		return fmt.Sprintf("yields lines but no events (%s); %s", logs.ReasonOf(r.lastError), advice)
	case r.lines >= quietLines && !r.hasEvent:
		return "yields lines but no events so far; " + advice
	case time.Since(r.lastStray) < problemLife:
		return "has lines in which " + logs.StrayAddressWarning
	}
	return ""
}

// problem returns the first thing that keeps the source's lines from counting.
func (f *Feeder) problem() string {
	if f.sourceProblem != "" && time.Since(f.sourceProblemAt) < problemLife {
		return f.name + ": " + f.sourceProblem
	}
	if missing := f.source.Missing(); missing != "" {
		return f.name + ": " + missing
	}
	for _, log := range slices.Sorted(maps.Keys(f.readers)) {
		if problem := f.readers[log].problem(); problem != "" {
			return log + " " + problem
		}
	}
	return ""
}

func (f *Feeder) noteSourceProblem(err error) {
	if err != nil {
		f.sourceProblem = err.Error()
		f.sourceProblemAt = time.Now()
	}
}
