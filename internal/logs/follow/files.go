package follow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	scanInterval = 250 * time.Millisecond
	// A server writes to its rotated file until it is told to reopen, so that is read on until it has been quiet this long.
	rotatedQuiet = time.Minute
	// maxFiles may match one pattern.
	maxFiles = 1000
)

// rotatedName ends in a number or a date, as another site's log beside it does not.
var rotatedName = regexp.MustCompile(`(?:\.log[.-]\d[\d-]*|-\d{4}-\d\d-\d\dT[^/]*\.log|log\.\d+)$`)

// Files follows a path, or whatever a glob matches now and later. It returns each line once, however the files are rotated.
type Files struct {
	// Except are the patterns of other sources. A file that comes to match one of them too is left to that source.
	Except []string

	pattern string
	tails   []*tail
	// former are the marks of content that was read and may turn up again: renamed, or copied.
	former   []Mark
	preamble []Line
	buffer   []byte

	scanned  time.Time
	lastRead time.Time
	// caughtUp is when there was last nothing more to read.
	caughtUp time.Time
	idler    idler
}

// OpenFiles goes on from a position. Without one it starts at the end of the files, or at their start.
func OpenFiles(pattern string, saved *Position, fromStart bool) (*Files, error) {
	now := time.Now()
	f := &Files{pattern: pattern, buffer: make([]byte, batchBytes), lastRead: now, caughtUp: now}
	if err := f.scan(); err != nil {
		f.Close()
		return nil, err
	}
	if _, err := os.Stat(filepath.Dir(pattern)); err != nil && !isGlob(pattern) {
		return nil, err
	}
	if saved != nil {
		f.resume(saved)
		return f, nil
	}
	for _, t := range f.tails {
		t.noteBacklog(now)
		t.backlogAsNew = fromStart
		if size := t.size(); size > 0 && !fromStart {
			f.preamble = append(f.preamble, t.placeAt(size)...)
		}
	}
	return f, nil
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

// Missing implements [Source]. It is no error: Caddy makes its log at the first request.
func (f *Files) Missing() string {
	if len(f.tails) > 0 {
		return ""
	}
	return "the file does not exist; waiting for it"
}

// resume also looks for the files that were rotated meanwhile, whose last lines are still to be read.
func (f *Files) resume(saved *Position) {
	f.former = slices.Clone(saved.Files)
	f.caughtUp = saved.Time
	for _, mark := range saved.Files {
		isOpen := func(t *tail) bool { return t.startsAs(mark) }
		switch {
		case mark.HeadSize == 0:
			f.findRotated(mark.Path, func(t *tail) bool { return f.beganAfter(saved, t) })
		case !slices.ContainsFunc(f.tails, isOpen):
			f.findRotated(mark.Path, isOpen)
		}
	}
	for _, t := range f.tails {
		t.noteBacklog(saved.Time)
	}
	wasRead := func(t *tail) bool { return t.startsAsAny(saved.Files) }
	older := slices.DeleteFunc(slices.Clone(f.tails), func(t *tail) bool { return !wasRead(t) })
	f.tails = slices.Concat(older, slices.DeleteFunc(f.tails, wasRead))
}

// beganAfter tells the rotated file of a log that was empty at a position, and so left no first bytes to be known by.
func (f *Files) beganAfter(saved *Position, t *tail) bool {
	isOpen := func(other *tail) bool { return os.SameFile(other.info, t.info) }
	return rotatedName.MatchString(t.Path) && t.info.ModTime().After(saved.Time) && !slices.ContainsFunc(f.tails, isOpen) && !t.startsAsAny(saved.Files)
}

func (f *Files) findRotated(path string, isIt func(*tail) bool) {
	folder := filepath.Dir(path)
	siblings, _ := os.ReadDir(folder) // without the folder there is nothing to find
	for _, sibling := range siblings {
		if !sibling.Type().IsRegular() || !isNamedAfter(sibling.Name(), path) {
			continue
		}
		t, err := openTail(filepath.Join(folder, sibling.Name()))
		if err != nil {
			continue
		}
		if isIt(t) {
			t.Path = path
			f.tails = append(f.tails, t)
			return
		}
		_ = t.file.Close() // it was only read
	}
}

func (f *Files) matches() ([]string, error) {
	if _, err := os.Stat(f.pattern); err == nil || !isGlob(f.pattern) {
		return []string{f.pattern}, nil
	}
	paths, err := doublestar.FilepathGlob(f.pattern, doublestar.WithFilesOnly())
	if err == nil && len(paths) > maxFiles {
		err = fmt.Errorf("it matches over %d files", maxFiles)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.pattern, err)
	}
	return paths, nil
}

// scan opens the files that are new, and closes those that have been rotated away.
func (f *Files) scan() (problem error) {
	f.scanned = time.Now()
	paths, err := f.matches()
	for _, path := range slices.DeleteFunc(paths, f.isExcepted) {
		if err := f.open(path); !errors.Is(err, fs.ErrNotExist) {
			problem = errors.Join(problem, err)
		}
	}
	f.tails = slices.DeleteFunc(f.tails, func(t *tail) bool {
		done := err == nil && time.Since(t.wanted) > rotatedQuiet && time.Since(f.caughtUp) < scanInterval+idlePoll
		if done {
			f.keepMark(t.Mark)
			_ = t.file.Close() // it was only read
		}
		return done
	})
	return errors.Join(err, problem)
}

func (f *Files) isExcepted(path string) bool {
	return slices.ContainsFunc(f.Except, func(pattern string) bool { return doublestar.PathMatchUnvalidated(pattern, path) })
}

func (f *Files) open(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file", path)
	}
	if i := slices.IndexFunc(f.tails, func(t *tail) bool { return os.SameFile(t.info, info) }); i >= 0 {
		f.tails[i].wanted = time.Now()
		return nil
	}
	t, err := openTail(path)
	if err != nil {
		return err
	}
	t.noteBacklog(info.ModTime()) // it may be an old file that was moved or copied here
	f.tails = append(f.tails, t)
	f.idler.noteActivity()
	return nil
}

func (f *Files) keepMark(mark Mark) {
	f.former = append(f.former[max(0, len(f.former)-maxFiles):], mark)
}

// place starts a file after what has been read of the same content, under whatever name.
func (f *Files) place(t *tail, size int64) {
	marks := slices.Clone(f.former)
	for _, other := range f.tails {
		marks = append(marks, other.Mark)
	}
	offset := t.findPlace(marks, size)
	for _, mark := range marks {
		switch {
		case mark.HeadSize == 0 || !t.startsAs(mark):
		case mark.Path == t.Path && mark.Offset <= size:
			f.preamble = append(f.preamble, t.placeAt(max(offset, f.furthest(t, marks, size)))...)
			return
		case mark.Path == t.Path || !isNamedAfter(t.Path, mark.Path):
		case mark.Offset <= size:
			offset = max(offset, mark.Offset)
		case mark.HeadSize == headSize:
			return // a copy that is still being made
		}
	}
	f.preamble = append(f.preamble, t.placeAt(offset)...)
}

// furthest is the most that has been read of the file's content under its own name.
func (f *Files) furthest(t *tail, marks []Mark, size int64) (offset int64) {
	for _, mark := range marks {
		if mark.Path == t.Path && mark.Offset <= size && t.startsAs(mark) {
			offset = max(offset, mark.Offset)
		}
	}
	return offset
}

// isNamedAfter reports whether a file could be a rotated one of the other: access.log.1 or access-2030.log of access.log.
func isNamedAfter(path, original string) bool {
	stem, _, _ := strings.Cut(filepath.Base(original), ".")
	rest, named := strings.CutPrefix(filepath.Base(path), stem)
	return named && strings.IndexAny(rest, ".-_") == 0
}

// Read implements [Source]. An error in looking for files is returned beside the lines of the others.
func (f *Files) Read(ctx context.Context) (lines []Line, err error) {
	if time.Since(f.lastRead) > stalledAfter {
		for _, t := range f.tails {
			t.noteBacklog(f.caughtUp)
		}
	}
	if time.Since(f.scanned) >= scanInterval {
		err = f.scan()
	}
	progressed := false
	for _, t := range f.tails {
		before := t.Offset
		var readErr error
		lines, readErr = f.readTail(t, lines)
		err = errors.Join(err, readErr)
		progressed = progressed || t.Offset != before
		if len(lines) >= batchLines || t.Offset-before > batchBytes/2 {
			break
		}
	}
	if progressed || len(f.preamble) > 0 {
		f.idler.noteActivity()
	} else {
		f.caughtUp = time.Now()
		f.idler.wait(ctx, f.tails)
	}
	f.lastRead = time.Now()
	lines = append(f.preamble, lines...)
	f.preamble = nil
	return lines, err
}

func (f *Files) readTail(t *tail, lines []Line) ([]Line, error) {
	size := t.size()
	mayHaveChanged := size != t.Offset || time.Since(f.scanned) <= pollInterval
	if t.placed && !t.packed && mayHaveChanged && t.wasTruncated(size) {
		f.keepMark(t.Mark)
		t.rewind()
	}
	if !t.placed && size > 0 {
		f.place(t, size)
	}
	if !t.placed || t.packed || size == t.Offset {
		return lines, nil
	}
	return t.read(lines, f.buffer)
}

// Position implements [Source].
func (f *Files) Position() Position {
	position := Position{Time: f.caughtUp}
	for _, t := range f.tails {
		if !t.placed { // its saved mark still holds
			i := slices.IndexFunc(f.former, func(mark Mark) bool { return mark.HeadSize > 0 && t.startsAs(mark) })
			mark := t.Mark
			if i >= 0 {
				mark = f.former[i]
			}
			position.Files = append(position.Files, mark)
		} else if !t.packed {
			position.Files = append(position.Files, t.Mark)
		}
	}
	return position
}

// Close implements [Source].
func (f *Files) Close() {
	f.idler.noteActivity()
	for _, t := range f.tails {
		_ = t.file.Close() // it was only read
	}
}
