package format

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// noField is for a group without a name.
const noField Field = -1

// pattern is a regular expression whose named groups are fields.
type pattern struct {
	*regexp.Regexp
	fields []Field // by group
	// needs is a text that every line which fits has. Looking for it is far quicker than the expression.
	needs string
}

func compilePattern(text string) (*pattern, error) {
	compiled, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("pattern: %w", err)
	}
	p := &pattern{Regexp: compiled, needs: longestLiteral(text)}
	for _, name := range compiled.SubexpNames() {
		field := noField
		if name != "" {
			if field, err = fieldNamed(name); err != nil {
				return nil, fmt.Errorf("pattern: the group %w", err)
			}
		}
		p.fields = append(p.fields, field)
	}
	return p, nil
}

func longestLiteral(text string) (found string) {
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil || tree.Op != syntax.OpConcat {
		return ""
	}
	for _, part := range tree.Sub {
		isLiteral := part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0
		if literal := string(part.Rune); isLiteral && len(literal) > len(found) {
			found = literal
		}
	}
	return found
}

// match takes, of several groups with one name, the first that has any text.
func (p *pattern) match(text string, values *Values) bool {
	if !strings.Contains(text, p.needs) {
		return false
	}
	spans := p.FindStringSubmatchIndex(text)
	if spans == nil {
		return false
	}
	*values = Values{}
	for group, field := range p.fields {
		start, end := spans[2*group], spans[2*group+1]
		if field != noField && start >= 0 && values[field] == "" {
			values[field] = text[start:end]
		}
	}
	return true
}
