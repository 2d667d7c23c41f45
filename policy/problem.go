package policy

import (
	"fmt"
	"strings"
)

// Problem is one reason why a policy cannot take effect.
type Problem struct {
	File    string // set when the policy came from a file
	Line    int    // set when the policy came from text
	Key     string // such as scenes.login.rules[0].limit
	Message string // what is wrong
	Fix     string // what to write instead
}

// String formats the problem as "file:line: key: message; fix".
func (p Problem) String() string {
	var b strings.Builder
	switch {
	case p.File != "" && p.Line > 0:
		fmt.Fprintf(&b, "%s:%d: ", p.File, p.Line)
	case p.File != "":
		b.WriteString(p.File + ": ")
	case p.Line > 0:
		fmt.Fprintf(&b, "line %d: ", p.Line)
	}
	if p.Key != "" {
		b.WriteString(p.Key + ": ")
	}
	b.WriteString(p.Message)
	if p.Fix != "" {
		b.WriteString("; " + p.Fix)
	}
	return b.String()
}

// Problems is the error for a bad policy. It lists everything found, not just the first.
type Problems []Problem

// Error formats one problem a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}
