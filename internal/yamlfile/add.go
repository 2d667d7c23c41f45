package yamlfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Add puts a block of YAML first under a top-level key, and leaves the rest of the text as it was written.
// The caller should read the result again, since a key whose value is on its own line cannot take a block.
func Add(text, key, block string) string {
	lineEnd := "\n"
	if strings.Contains(text, "\r\n") {
		lineEnd = "\r\n"
	}
	lines := strings.Split(strings.TrimRight(text, "\r\n"), lineEnd)
	at := slices.IndexFunc(lines, regexp.MustCompile(fmt.Sprintf(`^\x{FEFF}?%s\s*:`, key)).MatchString)
	if at < 0 {
		at = len(lines)
		lines = append(lines, key+":")
	}
	indent := "  "
	for _, line := range lines[at+1:] {
		if content := strings.TrimLeft(line, " "); content != "" && !strings.HasPrefix(content, "#") {
			indent = line[:len(line)-len(content)]
			break
		}
	}
	var added []string
	for line := range strings.Lines(block) {
		added = append(added, indent+strings.TrimRight(line, "\n"))
	}
	return strings.Join(slices.Insert(lines, at+1, added...), lineEnd) + lineEnd
}
