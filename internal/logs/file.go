package logs

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLine = 64 << 10
	// A line may be this many events out of order and still be put right.
	reorderWindow = 8192
	// Until its turn comes, a file is read only far enough to know when it starts.
	firstLook     = 64
	maxLate       = 1000
	maxTitleLines = 10
	maxReasons    = 20
	maxExamples   = 10
)

// FileReport accounts for every line of a file: each is used, ignored or skipped.
type FileReport struct {
	Name   string `json:"name"`
	Format string `json:"format"`
	Lines  int    `json:"lines"`
	Used   int    `json:"used"`
	// Ignored lines are blank, headers, or messages that tell of no request or login.
	Ignored int `json:"ignored"`
	Skipped int `json:"skipped"`
	// Late events were too far out of order, and were replayed where they stood.
	Late    int    `json:"late"`
	Reasons []Skip `json:"skipped_lines"`
}

// Skip is the lines that could not be read for one reason.
type Skip struct {
	Reason  string `json:"reason"`
	Example string `json:"example,omitempty"`
	Count   int    `json:"count"`
	Lines   []int  `json:"lines"` // the first few
}

func (r *FileReport) skip(err error) {
	r.Skipped++
	reason, example, _ := strings.Cut(err.Error(), `: "`)
	i := slices.IndexFunc(r.Reasons, func(s Skip) bool { return s.Reason == reason })
	if i < 0 && len(r.Reasons) >= maxReasons {
		reason, example = "other reasons", ""
		i = slices.IndexFunc(r.Reasons, func(s Skip) bool { return s.Reason == reason })
	}
	if i < 0 {
		i, r.Reasons = len(r.Reasons), append(r.Reasons, Skip{Reason: reason, Example: strings.TrimSuffix(example, `"`)})
	}
	if r.Reasons[i].Count++; len(r.Reasons[i].Lines) < maxExamples {
		r.Reasons[i].Lines = append(r.Reasons[i].Lines, r.Lines)
	}
}

// file yields one log's events in time order.
type file struct {
	FileReport
	lines  *bufio.Reader
	parser *parser
	ended  bool

	window  []Event // sorted from head on
	head    int
	start   time.Time
	emitted time.Time
}

func openFile(name string, source io.Reader, p *parser) (*file, error) {
	raw := bufio.NewReader(source)
	source = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		source = unzipped
	}
	text := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	f := &file{FileReport: FileReport{Name: name, Reasons: []Skip{}}, lines: bufio.NewReaderSize(text, maxLine), parser: p}
	err := f.fill(firstLook)
	if len(f.window) > 0 {
		f.start = f.window[0].Time
	}
	return f, err
}

var errLongLine = errors.New("the line is over 64 KiB")

// readLine drops the rest of a line that is too long.
func readLine(r *bufio.Reader) (string, error) {
	line, err := r.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		if errors.Is(err, io.EOF) && len(line) > 0 {
			err = nil
		}
		return string(line), err
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = r.ReadSlice('\n')
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	return "", errLongLine
}

func (f *file) fill(events int) error {
	var event Event
	for !f.ended && len(f.window)-f.head < events {
		line, err := readLine(f.lines)
		if errors.Is(err, io.EOF) {
			return f.end()
		} else if err != nil && !errors.Is(err, errLongLine) {
			return fmt.Errorf("%s: after line %d: %w", f.Name, f.Lines, err)
		}
		if f.Lines++; err == nil {
			err = f.parser.parse(line, &event)
		}
		switch {
		case err == nil:
			f.insert(&event)
		case errors.Is(err, errNoEvent):
			if f.Ignored++; f.parser.name == "csv" && f.Used == 0 && f.Lines <= maxTitleLines && f.onlyTitles() {
				f.Ignored, f.Skipped, f.Reasons = f.Lines, 0, []Skip{}
			}
		default:
			f.skip(err)
		}
		if f.Late > maxLate && f.Late > f.Used/5 {
			return fmt.Errorf("%s: line %d: the lines are not in time order: sort them oldest first, or name rotated files one by one", f.Name, f.Lines)
		}
	}
	return nil
}

// onlyTitles reports whether all that was skipped stood above a table's header.
func (f *file) onlyTitles() bool {
	return !slices.ContainsFunc(f.Reasons, func(s Skip) bool { return s.Reason != errUnknownFormat.Error() && s.Reason != errNoHeader.Error() })
}

func (f *file) end() error {
	if f.ended, f.Format = true, f.parser.name; f.Used > 0 || f.Skipped == 0 {
		return nil
	}
	first := f.Reasons[0]
	return fmt.Errorf("%s: no line can be read; line %d: %s", f.Name, first.Lines[0], first)
}

func (s Skip) String() string {
	if s.Example == "" {
		return s.Reason
	}
	return s.Reason + `: "` + s.Example + `"`
}

func (f *file) insert(event *Event) {
	if f.Used++; event.Time.Before(f.emitted) {
		f.Late++
	}
	if f.head >= reorderWindow {
		f.window, f.head = f.window[:copy(f.window, f.window[f.head:])], 0
	}
	at := len(f.window)
	if at > f.head && event.Time.Before(f.window[at-1].Time) {
		at, _ = slices.BinarySearchFunc(f.window[f.head:], event.Time, func(e Event, t time.Time) int { return cmp.Or(e.Time.Compare(t), -1) })
		at += f.head
	}
	f.window = slices.Insert(f.window, at, *event)
}
