package follow

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/pace"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/envelope"
)

const (
	// maxStreamLine leaves room for the journal's fields beside the message, and for its escapes.
	maxStreamLine = 4 * envelope.MaxLine
)

// Stream follows a pipe, which has no position to go back to.
type Stream struct {
	name  string
	asNew bool
	lines chan string
	// err is set before lines is closed.
	err  error
	stop context.CancelFunc
}

// OpenStream starts to read. With asNew, its lines count however old they are.
func OpenStream(name string, reader io.Reader, asNew bool) *Stream {
	ctx, stop := context.WithCancel(context.Background())
	s := &Stream{name: name, asNew: asNew, lines: make(chan string, batchLines), stop: stop}
	go s.pump(ctx, bufio.NewReaderSize(reader, maxStreamLine))
	return s
}

// OpenPipe is OpenStream for a pipe that is closed with the stream.
func OpenPipe(name string, pipe io.ReadCloser, asNew bool) *Stream {
	s := OpenStream(name, pipe, asNew)
	stop := s.stop
	s.stop = func() {
		stop()
		_ = pipe.Close() // it was only read
	}
	return s
}

func (s *Stream) pump(ctx context.Context, reader *bufio.Reader) {
	defer close(s.lines)
	for {
		text, err := logs.ReadLine(reader)
		if errors.Is(err, envelope.ErrTooLong) {
			continue
		}
		if err != nil {
			s.err = err
			return
		}
		select {
		case s.lines <- strings.TrimPrefix(text, "\ufeff"):
		case <-ctx.Done():
			return
		}
	}
}

// Read implements [Source].
func (s *Stream) Read(ctx context.Context) (lines []Line, err error) {
	idle := pace.Next(idlePoll)
	for size := 0; len(lines) == 0 || len(s.lines) > 0 && len(lines) < batchLines && size < batchBytes; {
		select {
		case <-ctx.Done():
			return lines, nil
		case <-idle:
			return lines, nil
		case text, open := <-s.lines:
			if !open {
				return nil, s.err
			}
			size += len(text)
			lines = append(lines, Line{Log: s.name, Text: text, Since: time.Now(), AsNew: s.asNew})
		}
	}
	return lines, nil
}

// Position implements [Source].
func (*Stream) Position() Position { return Position{} }

// Close implements [Source].
func (s *Stream) Close() { s.stop() }

// Missing implements [Source].
func (*Stream) Missing() string { return "" }
