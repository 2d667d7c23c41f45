package expect

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// Snapshot compares lines with a file that may only grow, such as the list of
// public names. With update, new lines are added to the file. A lost line always fails.
func Snapshot(t testing.TB, path string, lines []string, update bool) {
	t.Helper()
	text, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		NoError(t, err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, line := range recorded {
		if !slices.Contains(lines, line) {
			t.Errorf("%s has %q, which is gone: if no user doc shows it, or CHANGELOG.md has the upgrade step, delete its line", path, line)
		}
	}
	all := slices.Concat(recorded, lines)
	slices.Sort(all)
	all = slices.Compact(all)
	if update {
		NoError(t, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o600))
		return
	}
	for _, line := range all {
		if !slices.Contains(recorded, line) {
			t.Errorf("%s lacks %q: run this test with -update", path, line)
		}
	}
}
