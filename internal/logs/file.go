package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/logs/envelope"
	"github.com/iplock/iplock/internal/logs/stamp"
)

const (
	// A line may be this many events out of order and still be put right.
	reorderWindow = 8192
	// Until its turn comes, a file is read only far enough to know when it starts.
	firstLook     = 64
	maxLate       = 1000
	maxTitleLines = 10
	// maxBackwards events of a file that has the newest first are held in memory, to be turned round.
	maxBackwards = 1_000_000
	// maxUndated lines wait for a date that tells whether the day comes first.
	maxUndated = 200_000
)

// file yields one log's events in time order.
type file struct {
	FileReport
	next   Lines
	parser *Parser
	ended  bool

	window  []Event // sorted from head on
	head    int
	start   time.Time
	emitted time.Time

	undated []numberedLine
	// steps is how often the time went back from one event to the next, less how often it went forward.
	steps    int
	previous time.Time
	// backwards means that the window is not sorted until the file has ended.
	backwards bool
}

type numberedLine struct {
	number int
	text   string
}

func openFile(source Source, parser *Parser) (*file, error) {
	lines, err := OpenLines(source.Reader)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.Name, err)
	}
	f := &file{FileReport: FileReport{Name: source.Name, Reasons: []Skip{}}, next: lines, parser: parser}
	err = f.fill(firstLook)
	// Many events may have the same second, so look on until the times show a direction.
	for look := 2 * firstLook; err == nil && !f.ended && f.steps > -firstLook/8 && look <= reorderWindow; look *= 2 {
		err = f.fill(look)
	}
	if len(f.window) > 0 {
		f.start = f.window[0].Time
	}
	return f, err
}

// peek returns the earliest event of the window, which must not be empty.
func (f *file) peek() *Event { return &f.window[f.head] }

// pop takes that event out. It is good until the next fill.
func (f *file) pop() *Event {
	event := f.peek()
	f.head++
	f.emitted = event.Time
	return event
}

// fill reads until the window holds that many events.
func (f *file) fill(events int) error {
	for !f.ended && (len(f.window)-f.head < events || f.backwards) {
		text, err := f.next()
		if errors.Is(err, io.EOF) {
			return f.end()
		}
		if err != nil && !errors.Is(err, envelope.ErrTooLong) {
			return fmt.Errorf("%s: after line %d: %w", f.Name, f.Lines, err)
		}
		f.Lines++
		if err != nil {
			f.skip(f.Lines, err)
			continue
		}
		f.take(numberedLine{f.Lines, text})
		if len(f.undated) > 0 && f.parser.stamps.KnowsDateOrder() {
			f.takeUndated()
		}
		if f.Late > maxLate && f.Late > f.Used/5 {
			return fmt.Errorf("%s: line %d: the lines are not in time order: sort them oldest first, or name rotated files one by one", f.Name, f.Lines)
		}
		if f.backwards && f.Used > maxBackwards {
			return fmt.Errorf("%s: it has over a million events, the newest first: sort them oldest first", f.Name)
		}
	}
	return nil
}

func (f *file) take(line numberedLine) {
	var event Event
	switch err := f.parser.Parse(line.text, &event); {
	case err == nil:
		f.insert(&event)
	case errors.Is(err, errHeader) && f.Used == 0 && f.Lines <= maxTitleLines: // what stood above it was titles
		f.Ignored = f.Lines
		f.Skipped = 0
		f.Reasons = []Skip{}
	case errors.Is(err, ErrNoEvent):
		f.Ignored++
	case errors.Is(err, stamp.ErrAmbiguous) && len(f.undated) < maxUndated && !f.ended:
		f.undated = append(f.undated, line)
	default:
		f.skip(line.number, err)
	}
}

func (f *file) takeUndated() {
	lines := f.undated
	f.undated = nil
	for _, line := range lines {
		f.take(line)
	}
}

func (f *file) end() error {
	f.ended = true
	f.takeUndated()
	if f.parser.table.open != "" {
		f.Ignored--
		f.skip(f.Lines, errOpenQuote)
	}
	if f.backwards {
		slices.Reverse(f.window)
		slices.SortStableFunc(f.window, func(a, b Event) int { return a.Time.Compare(b.Time) })
	}
	f.Format = f.parser.Format
	if f.Used > 0 || f.Skipped == 0 {
		return nil
	}
	cause := f.likeliestCause()
	return fmt.Errorf("%s: no line can be read; line %d: %s", f.Name, cause.Lines[0], cause)
}

func (f *file) insert(event *Event) {
	f.Used++
	if event.Time.Before(f.emitted) {
		f.Late++
	}
	if event.StrayAddress {
		f.StrayAddresses++
	}
	f.noteDirection(event.Time)
	if f.head >= reorderWindow {
		f.window = f.window[:copy(f.window, f.window[f.head:])]
		f.head = 0
	}
	at := len(f.window)
	if !f.backwards && at > f.head && event.Time.Before(f.window[at-1].Time) {
		at, _ = slices.BinarySearchFunc(f.window[f.head:], event.Time, func(e Event, t time.Time) int { return cmp.Or(e.Time.Compare(t), -1) })
		at += f.head
	}
	f.window = slices.Insert(f.window, at, *event)
}

// noteDirection finds an export that has the newest event first, before any of it has been handed out.
func (f *file) noteDirection(at time.Time) {
	if !f.previous.IsZero() {
		f.steps += f.previous.Compare(at)
	}
	f.previous = at
	mostlyBack := f.steps >= firstLook/8 && f.window[len(f.window)-1].Time.Sub(at) > time.Minute || f.steps > firstLook
	if mostlyBack && f.emitted.IsZero() && f.head == 0 && !f.backwards {
		f.backwards = true
		slices.Reverse(f.window)
	}
}
