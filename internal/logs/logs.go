// Package logs turns access logs, servers' logs of logins, and exports into one kind of event, in time order.
//
// A line is an envelope, such as syslog's, around a message in some format. The packages
// envelope and format read those two; parser.go finds out which a source has.
package logs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/logs/format"
)

// Options are optional. Without any, the format is told from the content.
type Options struct {
	// Format names a built-in format, and LogFormat is a server's own format string.
	Format, LogFormat string
	// FormatFiles are the operator's own formats, which are tried before the built-in ones.
	FormatFiles []string
	// Fields map fields to an export's columns, as "ip=client.address".
	Fields []string
	// Year is that of the first time that has none. The default is the latest that is not in the future.
	Year int
}

// Formats returns those that a log may be in.
func (o Options) Formats() (formats format.Set, err error) {
	formats, err = o.namedFormats()
	if err != nil || len(o.Fields) == 0 {
		return formats, err
	}
	formats, err = formats.WithColumns(o.Fields)
	if err == nil && len(formats) == 0 {
		err = errors.New("it is for tables and JSON, and this format has no columns")
	}
	if err != nil {
		return nil, fmt.Errorf("--field: %w", err)
	}
	return formats, nil
}

func (o Options) namedFormats() (format.Set, error) {
	switch {
	case len(o.FormatFiles) > 0:
		own, err := loadOwn(o.FormatFiles)
		if err != nil {
			return nil, fmt.Errorf("--format-file: %w", err)
		}
		if slices.ContainsFunc(own, isFilter) { // a built-in format would count the lines that the filter has chosen to leave
			return own, nil
		}
		return slices.Concat(own, format.BuiltIn()), nil
	case o.LogFormat != "":
		f, err := format.FromServer(o.LogFormat)
		if err != nil {
			return nil, fmt.Errorf("--log-format: %w", err)
		}
		return format.Set{f}, nil
	case o.Format != "":
		formats, err := format.BuiltIn().Named(o.Format)
		if err != nil {
			return nil, fmt.Errorf("--format %w", err)
		}
		return formats, nil
	}
	return format.BuiltIn(), nil
}

func loadOwn(paths []string) (own format.Set, err error) {
	for _, path := range paths {
		f, err := format.Load(path)
		if err != nil {
			return nil, err
		}
		if err := CheckSamples(f); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		f.Own = true
		own = append(own, f)
	}
	return own, nil
}

// CheckSamples returns an error for a sample that is not read as it says. One that names no time may have any.
func CheckSamples(f *format.Format) error {
	for i, sample := range f.Samples {
		parser := NewLiveParser(format.Set{f})
		var got string
		for line := range strings.Lines(sample.Line) {
			var event Event
			err := parser.Parse(line, &event)
			got = Describe(&event, err)
		}
		if _, withoutTime, _ := strings.Cut(got, "Z "); got != sample.Reads && withoutTime != sample.Reads {
			return fmt.Errorf("sample %d reads as: %s", i+1, got)
		}
	}
	return nil
}

// Describe puts what [Parser.Parse] made of a line into words.
func Describe(event *Event, err error) string {
	switch {
	case errors.Is(err, ErrNoEvent):
		return "nothing"
	case err != nil:
		return "skipped: " + err.Error()
	}
	return event.String()
}
