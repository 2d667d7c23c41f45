package iplock_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store/redis"
	"github.com/iplock/iplock/policyfile"
)

func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "README.md", "CONTRIBUTING.md", "CHANGELOG.md", "bench/README.md", "bench/simulate/README.md") {
		text, err := os.ReadFile(path)
		expect.NoError(t, err)
		texts[path] = string(text)
	}
	return texts
}

// found returns the pattern's group at each match in the docs, under the page's name and a number.
func found(t *testing.T, pattern string) map[string]string {
	all := map[string]string{}
	for path, text := range pages(t) {
		for i, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			all[fmt.Sprint(path, "#", i+1)] = match[1]
		}
	}
	expect.Equal(t, "anything fits "+pattern, len(all) > 0, true)
	return all
}

func TestPoliciesInTheDocsAreValid(t *testing.T) {
	for where, text := range found(t, "(?s)```yaml\n(.*?)```") {
		if !strings.Contains(text, "scenes:") {
			text += api("{name: r, by: [ip], limit: 1, window: 1s}")
		}
		if _, err := policyfile.Parse([]byte(text)); err != nil {
			t.Errorf("%s: %v", where, err)
		}
	}
}

func TestGoInTheDocsCompiles(t *testing.T) {
	const module = "github.com/iplock/iplock"
	header := `package docs; import ("context"; "log"; "net/http"; "net/netip"; "os"; "time"; "` + module + `"`
	for _, name := range publicPackages[1:] {
		header += fmt.Sprintf("; %q", module+"/"+name)
	}
	files := token.NewFileSet()
	imports := importer.ForCompiler(files, "gc", exportData(t))
	for where, text := range found(t, "(?s)```go\n(.*?)```") {
		if !strings.HasPrefix(text, "package ") {
			text = header + ")\n" + text
		}
		file, err := parser.ParseFile(files, where, text, 0)
		expect.NoError(t, err)
		config := types.Config{Importer: imports, Error: func(err error) {
			if !strings.Contains(err.Error(), "and not used") {
				t.Error(err)
			}
		}}
		_, _ = config.Check("docs", files, []*ast.File{file}, nil)
	}
}

func TestWhatTheDocsNameExists(t *testing.T) {
	for where, link := range found(t, `\]\(([^)#:]+)[)#]`) {
		if _, err := os.Stat(filepath.Join(filepath.Dir(where), link)); err != nil {
			t.Errorf("%s: %v", where, err)
		}
	}
	var tests strings.Builder
	expect.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			text, _ := os.ReadFile(path)
			tests.Write(text)
		}
		return err
	}))
	for where, name := range found(t, "`((?:Test|Benchmark)\\w+)`") {
		expect.Equal(t, where+" names "+name, strings.Contains(tests.String(), "func "+name+"("), true)
	}
}

func TestLinksLeadToTheirHeadings(t *testing.T) {
	heading := regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation := regexp.MustCompile(`[^\w -]`)
	for where, link := range found(t, `\]\(([^)#:]*#[^)]+)\)`) {
		page, _, _ := strings.Cut(where, "#")
		file, anchor, _ := strings.Cut(link, "#")
		if file != "" {
			page = filepath.Join(filepath.Dir(page), file)
		}
		text, err := os.ReadFile(page)
		expect.NoError(t, err)
		leadsThere := slices.ContainsFunc(heading.FindAllStringSubmatch(string(text), -1), func(match []string) bool {
			words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
			return strings.ReplaceAll(words, " ", "-") == anchor
		})
		expect.Equal(t, where+" leads to "+link, leadsThere, true)
	}
}

func TestTheDocsAreComplete(t *testing.T) {
	texts := pages(t)
	expect.Contains(t, texts["docs/operations.md"], redis.LeastACL("iplock"))
	snapshot, _ := os.ReadFile("testdata/api.txt")
	for _, key := range regexp.MustCompile(`(?m)^field policy\.\S+ \S+ (\w+)$`).FindAllStringSubmatch(string(snapshot), -1) {
		expect.Equal(t, "docs/policy.md has "+key[1], strings.Contains(texts["docs/policy.md"], key[1]+"`"), true)
	}
}
