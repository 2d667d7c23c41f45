package logs

import (
	"errors"
	"io"
	"slices"

	"github.com/iplock/iplock/internal/logs/stamp"
)

// Source is a log to read.
type Source struct {
	Name string
	io.Reader
}

// Read calls visit with the events of all the logs, in time order. The event is good only during the call.
func Read(sources []Source, options Options, visit func(*Event)) ([]FileReport, error) {
	formats, err := options.Formats()
	if err != nil {
		return nil, err
	}
	years := &stamp.Calendar{Year: options.Year}
	var files []*file
	for _, source := range sources {
		f, err := openFile(source, newParser(formats, years))
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	events, err := merge(files, visit)
	if err == nil && events == 0 {
		err = errors.New("no line of the logs tells of a request or a login")
	}
	var reports []FileReport
	for _, f := range files {
		reports = append(reports, f.FileReport)
	}
	return reports, err
}

func merge(files []*file, visit func(*Event)) (events int, err error) {
	waiting := slices.SortedStableFunc(slices.Values(files), func(a, b *file) int { return a.start.Compare(b.start) })
	var active []*file
	connections := NewConnections()
	for len(active)+len(waiting) > 0 {
		next := 0
		for i, f := range active {
			if f.window[f.head].Time.Before(active[next].window[active[next].head].Time) {
				next = i
			}
		}
		if len(waiting) > 0 && (len(active) == 0 || waiting[0].start.Before(active[next].window[active[next].head].Time)) {
			next, active, waiting = len(active), append(active, waiting[0]), waiting[1:]
		} else {
			f := active[next]
			event := &f.window[f.head]
			for range connections.Times(event) {
				visit(event)
			}
			f.head, f.emitted, events = f.head+1, event.Time, events+1
		}
		f := active[next]
		if err := f.fill(reorderWindow); err != nil {
			return events, err
		}
		if f.head == len(f.window) {
			f.window, active = nil, slices.Delete(active, next, next+1)
		}
	}
	return events, nil
}
