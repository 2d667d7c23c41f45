// Package yamlfile reads the policy and the config. Each mistake gets its line, its key and a fix.
package yamlfile

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iplock/iplock/policy"
)

const maxSize = 1 << 20

// Kind says what is being read.
type Kind struct {
	// Name is for messages.
	Name string
	// IsStored means that the text is in force already, and must open however long that takes.
	IsStored bool
}

// Lines has the line of each key, such as scenes.login.rules[0].
type Lines map[string]int

// Read returns a file's bytes, or enough of them for [Kind.Decode] to see that they are too many.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSize+1))
}

// Decode fills the struct that into points at. Its json tags are the keys.
func (k Kind) Decode(data []byte, into any) (Lines, policy.Problems) {
	if len(data) > maxSize {
		return nil, policy.Problems{{Message: "the " + k.Name + " is over 1 MiB", Fix: "move long address lists to list files"}}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, policy.Problems{{Message: fmt.Sprintf("the %s is not text: %v", k.Name, err), Fix: "save it as UTF-8"}}
	}
	d := &decoder{Kind: k, lines: Lines{}, anchors: map[string]ast.Node{}}
	d.document(string(text), reflect.ValueOf(into).Elem())
	return d.lines, d.problems
}

// Locate gives each problem the file's path and its key's line, and puts them in the file's order.
func (l Lines) Locate(path string, problems policy.Problems) {
	for i := range problems {
		problems[i].File = path
		if problems[i].Line == 0 && l != nil {
			problems[i].Line = l.of(problems[i].Key)
		}
	}
	slices.SortStableFunc(problems, func(a, b policy.Problem) int { return a.Line - b.Line })
}

// of falls back on the nearest parent for a key that is missing.
func (l Lines) of(key string) int {
	for key != "" {
		if line, ok := l[key]; ok {
			return line
		}
		key = key[:max(0, strings.LastIndexAny(key, ".["))]
	}
	return 1
}
