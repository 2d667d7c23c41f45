package logs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"
)

const (
	pollInterval = 200 * time.Millisecond
	// A server writes to its rotated file until it is told to reopen, so that is read on until it has been quiet this long.
	rotatedQuiet = time.Minute
	headSize     = 1024
)

// tail is an open log and how far it has been read.
type tail struct {
	*os.File
	offset int64
	// head tells a file that was truncated and has grown again, or replaced by a longer copy of itself.
	head    []byte
	partial []byte
	// dropping is set within a line that is too long, or whose start was before the first look.
	dropping bool
	grew     time.Time
}

func (t *tail) startsAs(head []byte) bool {
	now := make([]byte, len(head))
	n, _ := t.ReadAt(now, 0) // a shorter file differs
	return bytes.Equal(now[:n], head)
}

func (t *tail) size() int64 {
	info, err := t.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

func (t *tail) noteHead() {
	if size := min(t.offset, headSize); int64(len(t.head)) < size {
		t.head = make([]byte, size)
		_, _ = t.ReadAt(t.head, 0) // if it has just been truncated, the next read finds that
	}
}

func (t *tail) read(line func(string) error) error {
	if t.size() < t.offset || !t.startsAs(t.head) {
		*t = tail{File: t.File, grew: t.grew}
	}
	for buffer := make([]byte, maxLine); ; {
		n, err := t.ReadAt(buffer, t.offset)
		if n == 0 {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		t.offset, t.grew = t.offset+int64(n), time.Now()
		t.noteHead()
		for piece := range bytes.Lines(buffer[:n]) {
			whole := bytes.HasSuffix(piece, []byte("\n"))
			if t.partial = append(t.partial, piece...); t.dropping || len(t.partial) > maxLine {
				t.partial, t.dropping = nil, !whole
			} else if whole {
				text := string(bytes.TrimLeft(t.partial, "\x00\ufeff")) // truncating under a writer leaves a hole
				if t.partial = nil; line(text) != nil {
					return errStopped
				}
			}
		}
	}
}

var errStopped = errors.New("stopped")

// Follower reads a live log through rotation, each line once.
type Follower struct {
	path  string
	tails []*tail // the last is the file now under the path
	ssh   connections
	*parser
}

// Follow opens a log at its end, or at its start.
func Follow(path string, options Options, fromStart bool) (*Follower, error) {
	file, err := os.Open(path)
	if err = cmp.Or(options.Check(), err); err != nil {
		return nil, err
	}
	f := &Follower{path: path, tails: []*tail{{File: file}}, ssh: newConnections(), parser: newParser(options, &calendar{})}
	if t := f.tails[0]; !fromStart && t.size() > 0 {
		t.offset = t.size()
		t.noteHead()
		last := []byte{0}
		_, _ = t.ReadAt(last, t.offset-1)
		t.dropping = last[0] != '\n'
		header, _, _ := bytes.Cut(t.head, []byte("\n"))
		_ = f.parse(string(header), new(Event)) // a table's is needed; any other first line is let go
	}
	return f, nil
}

// Run calls visit for each event and skip for each line that cannot be read, until ctx ends or visit fails.
func (f *Follower) Run(ctx context.Context, visit func(*Event) error, skip func(error)) (err error) {
	defer func() {
		for _, t := range f.tails {
			_ = t.Close() // it was only read
		}
	}()
	line := func(text string) error {
		var event Event
		if bad := f.parse(text, &event); bad == nil {
			for n := f.ssh.times(&event); n > 0 && err == nil; n-- {
				err = visit(&event)
			}
		} else if !errors.Is(bad, errNoEvent) {
			skip(bad)
		}
		return cmp.Or(err, ctx.Err())
	}
	for tick := time.Tick(pollInterval); ; {
		for _, t := range f.tails {
			if failed := t.read(line); errors.Is(failed, errStopped) {
				return err
			} else if failed != nil {
				return failed
			}
		}
		f.followRotation()
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

func (f *Follower) followRotation() {
	current := f.tails[len(f.tails)-1]
	f.tails = slices.DeleteFunc(f.tails, func(t *tail) bool {
		done := t != current && time.Since(t.grew) > rotatedQuiet
		if done {
			_ = t.Close() // it was only read
		}
		return done
	})
	file, err := os.Open(f.path)
	if err != nil {
		return // in the middle of a rotation
	}
	info, _ := file.Stat()
	if known := slices.IndexFunc(f.tails, func(t *tail) bool { own, _ := t.Stat(); return os.SameFile(own, info) }); known >= 0 {
		_ = file.Close()
		return
	}
	next := &tail{File: file}
	if len(current.head) > 0 && next.startsAs(current.head) && next.size() >= current.offset {
		_ = current.Close() // a copy has taken its place
		current.File = file
		return
	}
	current.grew = time.Now()
	f.tails = append(f.tails, next)
}
