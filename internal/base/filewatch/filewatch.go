// Package filewatch tells when a file has changed and come to rest.
//
// It polls: unlike change notices, that sees renames, swapped symlinks and
// network mounts alike.
package filewatch

import (
	"os"

	"github.com/iplock/iplock/internal/base/pace"
)

// Interval is how often [File.Changed] should be called.
const Interval = pace.Beat

// File is for one goroutine.
type File struct {
	path           string
	reported, last os.FileInfo // nil: missing
}

// New starts from the file as it is now, so call it before reading the file.
func New(path string) *File {
	info, _ := os.Stat(path)
	return &File{path: path, reported: info, last: info}
}

// Changed reports each change once, when two calls in a row have seen the same
// file, so that one still being written is left alone. Vanishing is a change.
func (f *File) Changed() bool {
	info, _ := os.Stat(f.path)
	atRest := same(info, f.last)
	f.last = info
	if !atRest || same(info, f.reported) {
		return false
	}
	f.reported = info
	return true
}

func same(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
