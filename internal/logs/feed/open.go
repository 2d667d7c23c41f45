package feed

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/iplock/iplock/internal/logs/follow"
)

// Log names one source. It has a path, a unit or a stream.
type Log struct {
	// Path may be a glob, or a named pipe.
	Path string
	// Except are the paths of the other sources that would count its files' lines too.
	Except []string
	// Unit is systemd's, and JournalDir is empty for this machine's journal.
	Unit, JournalDir string
	Stream           io.Reader
	// FromStart counts the old lines too, if the log is new.
	FromStart bool
	// DataDir is where the position is kept, if anywhere. Reader tells apart those who read one log.
	DataDir, Reader string
}

// Open returns a feeder that goes on where the log was last left. The name is for people.
func Open(config Config, name string, log Log) (*Feeder, error) {
	if log.Stream != nil {
		return New(config, name, follow.OpenStream(name, log.Stream, log.FromStart), ""), nil
	}
	if log.Unit != "" {
		bookmark, saved := log.position(config, "journal "+log.JournalDir+" "+log.Unit)
		journal, err := follow.OpenJournal(log.Unit, log.JournalDir, saved, log.FromStart)
		if err != nil {
			return nil, err
		}
		return New(config, name, journal, bookmark), nil
	}
	if info, err := os.Stat(log.Path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		pipe, err := os.OpenFile(log.Path, os.O_RDWR, 0) // also for writing, so that it does not end when its writer restarts
		if err != nil {
			return nil, err
		}
		return New(config, name, follow.OpenPipe(name, pipe, log.FromStart), ""), nil
	}
	path, err := filepath.Abs(log.Path)
	if err != nil {
		return nil, err
	}
	bookmark, saved := log.position(config, path)
	files, err := follow.OpenFiles(path, saved, log.FromStart)
	if err != nil {
		return nil, err
	}
	files.Except = log.Except
	return New(config, name, files, bookmark), nil
}

// position is nil for a log that this reader has not read before.
func (l Log) position(config Config, source string) (follow.Bookmark, *follow.Position) {
	if l.DataDir == "" {
		return "", nil
	}
	bookmark := follow.BookmarkFor(l.DataDir, l.Reader+" "+source)
	saved, err := bookmark.Load()
	if err != nil {
		config.Log.Warn("the saved position cannot be read, so the source is taken for a new one", "error", err)
	}
	return bookmark, saved
}
