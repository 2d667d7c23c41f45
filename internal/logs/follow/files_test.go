package follow

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/iplock/iplock/internal/expect"
)

type folder struct {
	t    *testing.T
	path string
}

func (f folder) at(name string) string { return filepath.Join(f.path, name) }

func (f folder) add(name, text string) {
	file, err := os.OpenFile(f.at(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	expect.NoError(f.t, err)
	defer file.Close()
	_, _ = file.WriteString(text)
}

func (f folder) move(from, to string) { expect.NoError(f.t, os.Rename(f.at(from), f.at(to))) }

func (f folder) copyAndTruncate(from, to string) {
	text, err := os.ReadFile(f.at(from))
	expect.NoError(f.t, err)
	f.add(to, string(text))
	expect.NoError(f.t, os.Truncate(f.at(from), 0))
}

func (f folder) open(pattern string, saved *Position) *Files {
	files, err := OpenFiles(f.at(pattern), saved, false)
	expect.NoError(f.t, err)
	f.t.Cleanup(files.Close)
	return files
}

// drain reads for a second. A line that was not seen being written is marked with a star.
func (f folder) drain(files *Files) string {
	var got []string
	for start := time.Now(); time.Since(start) < time.Second; {
		lines, err := files.Read(f.t.Context())
		expect.NoError(f.t, err)
		for _, line := range lines {
			if text := strings.TrimSpace(line.Text); !line.Preamble && line.Since.IsZero() {
				got = append(got, text)
			} else if !line.Preamble {
				got = append(got, text+"*")
			}
		}
	}
	return strings.Join(got, " ")
}

func inFolder(t *testing.T, test func(folder)) {
	path := t.TempDir()
	newWatcher = func() (*fsnotify.Watcher, error) { return nil, errors.ErrUnsupported }
	defer func() { newWatcher = fsnotify.NewWatcher }()
	synctest.Test(t, func(t *testing.T) { test(folder{t, path}) })
}

func TestFollowingThroughRotation(t *testing.T) {
	for _, pattern := range []string{"a.log", "a.log*"} {
		inFolder(t, func(f folder) {
			f.add("a.log", "old\nha")
			files := f.open(pattern, nil)
			for _, step := range []struct {
				change func()
				want   string
			}{
				{func() { f.add("a.log", "lf\na\nb") }, "a"},
				{func() { f.add("a.log", "b\n"); f.move("a.log", "a.log.1") }, "bb"},
				{func() { f.add("a.log", "c\n") }, "c*"},
				{func() { f.add("a.log.1", "d\n") }, "d"},
				{func() { f.copyAndTruncate("a.log", "a.log.2"); f.add("a.log", "e\nf\n") }, "e f"},
				{func() { f.add("new", "e\nf\ng\n"); f.move("new", "a.log") }, "g*"},
				{func() { f.add("a.log.3.gz", "\x1f\x8bxx\n") }, ""},
				{func() { f.add("a.log", strings.Repeat("x", 600_000)+"\nh\n") }, "h"},
			} {
				step.change()
				expect.Equal(t, pattern, strings.TrimLeft(f.drain(files), "x "), step.want)
			}
		})
	}
}

func TestARestartGoesOnWhereItStopped(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(folder)
		want      string
	}{
		"it grew":         {func(f folder) { f.add("a.log", "c\n") }, "bc*"},
		"nothing changed": {func(folder) {}, ""},
		"it was renamed":  {func(f folder) { f.add("a.log", "c\n"); f.move("a.log", "a.log.1"); f.add("a.log", "d\n") }, "bc* d*"},
		"it was copied":   {func(f folder) { f.add("a.log", "c\n"); f.copyAndTruncate("a.log", "a.log-1"); f.add("a.log", "d\n") }, "bc* d*"},
	} {
		for _, pattern := range []string{"a.log", "a.log*"} {
			inFolder(t, func(f folder) {
				f.add("a.log", "old\n")
				first := f.open(pattern, nil)
				f.add("a.log", "a\nb")
				expect.Equal(t, "before", f.drain(first), "a")
				bookmark := BookmarkFor(f.at("data"), "key")
				expect.NoError(t, bookmark.Save(first.Position()))
				c.meanwhile(f)
				saved, err := bookmark.Load()
				expect.NoError(t, err)
				idle := f.open(pattern, saved).Position() // of a run that ends before it has read
				second := f.open(pattern, &idle)
				expect.Equal(t, name+", "+pattern, f.drain(second), c.want)
				expect.Equal(t, name+", "+pattern+", once more", f.drain(f.open(pattern, new(second.Position()))), "")
			})
		}
	}
}

func TestAGlobFindsNewFilesThatStartAlike(t *testing.T) {
	inFolder(t, func(f folder) {
		files := f.open("*.log", nil)
		f.add("one.log", "header\n")
		expect.Equal(t, "the first", f.drain(files), "header*")
		f.add("two.log", "header\na\n")
		expect.Equal(t, "the second", f.drain(files), "header* a*")
		time.Sleep(time.Hour)
		f.add("one.log", "b\n")
		expect.Equal(t, "after a stall", f.drain(files), "b*")
	})
}

func TestALogThatWasEmptyAtTheStopIsFoundAfterRotation(t *testing.T) {
	for _, rotated := range []string{"a.log.1", "a.log-20300131", "a-2030-01-31T12-00-00.000.log"} {
		inFolder(t, func(f folder) {
			f.add("a.log.0", "old\n")
			expect.NoError(t, os.Chtimes(f.at("a.log.0"), time.Time{}, time.Now().Add(-time.Hour)))
			f.add("a.log", "")
			saved := f.open("a.log", nil).Position()
			f.add("a-other.log", "another site's\n")
			f.add("a.log", "a\n")
			f.move("a.log", rotated)
			f.add("a.log", "")
			expect.Equal(t, rotated, f.drain(f.open("a.log", &saved)), "a*")
		})
	}
}

func TestATrimmedLogYieldsNoLineTwice(t *testing.T) {
	replace := func(f folder, text string) { f.add("new", text); f.move("new", "a.log") }
	overwrite := func(f folder, text string) { expect.NoError(t, os.WriteFile(f.at("a.log"), []byte(text), 0o600)) }
	for _, rewrite := range []func(folder, string){replace, overwrite} {
		for _, kept := range []string{"b\nc\nd\n", "a\nb\nd\n", "a\nb\nc\n", "d\n", ""} {
			for _, restarts := range []bool{false, true} {
				inFolder(t, func(f folder) {
					f.add("a.log", "a\nb\n")
					files := f.open("a.log", nil)
					f.add("a.log", "c\nd\n")
					expect.Equal(t, "before", f.drain(files), "c d")
					saved := files.Position()
					rewrite(f, kept)
					if restarts {
						files = f.open("a.log", &saved)
					}
					expect.Equal(t, fmt.Sprintf("keeping %q", kept), f.drain(files), "")
					f.add("a.log", "e\n")
					expect.Equal(t, "afterwards", f.drain(files), "e")
				})
			}
		}
	}
}

func TestALogThatIsTrimmedTwiceBelowItsHeadYieldsNoLineTwice(t *testing.T) {
	inFolder(t, func(f folder) {
		head := strings.Repeat("head\n", headSize)
		f.add("a.log", head+"a\nb\n")
		files := f.open("a.log", nil)
		for _, step := range []struct{ kept, added string }{{"b\n", "c\nd\ne\n"}, {"c\nd\ne\n", "f\n"}} {
			f.add("new", head+step.kept)
			f.move("new", "a.log")
			expect.Equal(t, "after a trim", f.drain(files), "")
			f.add("a.log", step.added)
			expect.Equal(t, "what is added", f.drain(files), strings.Join(strings.Fields(step.added), " "))
		}
	})
}

func TestAWriteWakesAnIdleFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "auth.log")
	expect.NoError(t, os.WriteFile(path, nil, 0o600))
	files, err := OpenFiles(path, nil, false)
	expect.NoError(t, err)
	defer files.Close()
	files.idler.lastActive = time.Time{}
	_, _ = files.Read(t.Context())
	expect.Equal(t, "it is idle", files.idler.notices != nil, true)

	expect.NoError(t, os.WriteFile(path, []byte("one\n"), 0o600))
	expect.Eventually(t, "the system tells of the write", func() bool {
		files.idler.wait(t.Context(), files.tails)
		return files.idler.notices == nil
	})
	lines, err := files.Read(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "lines", len(lines), 1)
}
