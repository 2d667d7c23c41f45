package iplock_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

const noticesFile = "THIRD_PARTY_NOTICES"

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// linkedModules returns the folder of each dependency that is in the binary for any system.
func linkedModules(t *testing.T) map[string]string {
	folders := map[string]string{}
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", "./cmd/iplock")
		list.Env = append(os.Environ(), "GOOS="+system)
		out, err := list.Output()
		expect.NoError(t, err)
		for line := range strings.Lines(string(out)) {
			if module, folder, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
				folders[module] = folder
			}
		}
	}
	return folders
}

func noticesIn(t *testing.T, folder string) (texts []string) {
	files, err := os.ReadDir(folder)
	expect.NoError(t, err)
	for _, file := range files {
		if noticeName.MatchString(file.Name()) && !file.IsDir() {
			text, err := os.ReadFile(filepath.Join(folder, file.Name()))
			expect.NoError(t, err)
			texts = append(texts, strings.Trim(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"))
		}
	}
	return texts
}

func TestTheNoticesAreThoseOfTheDependencies(t *testing.T) {
	folders := linkedModules(t)
	folders["Go and its standard library"] = folders["golang.org/x/sys"] // the same texts, which not every installation of Go has
	folders["github.com/altcha-org/altcha-lib-go/v2"] = "testdata/altcha"
	folders["Preact, in the console"] = "testdata/preact"

	var texts []string
	modulesOf := map[string][]string{}
	for _, module := range slices.Sorted(maps.Keys(folders)) {
		notices := noticesIn(t, folders[module])
		expect.Equal(t, module+" has a licence", len(notices) > 0, true)
		for _, text := range notices {
			if modulesOf[text] == nil {
				texts = append(texts, text)
			}
			modulesOf[text] = append(modulesOf[text], module)
		}
	}
	var want strings.Builder
	want.WriteString("The iplock binary contains the software below. Each text applies to the modules named above it.\n")
	rule := strings.Repeat("=", 80) + "\n"
	for _, text := range texts {
		want.WriteString("\n" + rule + strings.Join(modulesOf[text], "\n") + "\n" + rule + "\n" + text + "\n")
	}

	if *update {
		expect.NoError(t, os.WriteFile(noticesFile, []byte(want.String()), 0o600))
	}
	if got, _ := os.ReadFile(noticesFile); string(got) != want.String() {
		t.Errorf("%s is out of date: run go test . -run Notices -update", noticesFile)
	}
}
