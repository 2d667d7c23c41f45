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
	events, err := mergeAhead(files, visit)
	if err == nil && events == 0 {
		err = errors.New("no line of the logs tells of a request or a login")
	}
	var reports []FileReport
	for _, f := range files {
		reports = append(reports, f.FileReport)
	}
	return reports, err
}

// mergeAhead parses on one core while visit runs on another.
func mergeAhead(files []*file, visit func(*Event)) (events int, err error) {
	const batchSize = 256
	batches := make(chan []Event, 1)
	go func() {
		defer close(batches)
		batch := make([]Event, 0, batchSize)
		events, err = merge(files, func(event *Event) {
			batch = append(batch, *event)
			if len(batch) == batchSize {
				batches <- batch
				batch = make([]Event, 0, batchSize)
			}
		})
		batches <- batch
	}()
	for batch := range batches {
		for i := range batch {
			visit(&batch[i])
		}
	}
	return events, err
}

// merge opens a file's window only when its first event is due, so that many rotated logs need little memory.
func merge(files []*file, visit func(*Event)) (events int, err error) {
	waiting := slices.SortedStableFunc(slices.Values(files), func(a, b *file) int { return a.start.Compare(b.start) })
	var active []*file
	connections := NewConnections()
	for len(active)+len(waiting) > 0 {
		var f *file
		if len(active) > 0 {
			f = slices.MinFunc(active, func(a, b *file) int { return a.peek().Time.Compare(b.peek().Time) })
		}
		if len(waiting) > 0 && (f == nil || waiting[0].start.Before(f.peek().Time)) {
			f = waiting[0]
			waiting = waiting[1:]
			active = append(active, f)
		} else {
			event := f.pop()
			for range connections.Times(event) {
				visit(event)
			}
			events++
		}
		if err := f.fill(reorderWindow); err != nil {
			return events, err
		}
		if f.head == len(f.window) {
			f.window = nil
			active = slices.DeleteFunc(active, func(other *file) bool { return other == f })
		}
	}
	return events, nil
}
