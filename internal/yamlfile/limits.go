package yamlfile

import (
	"fmt"
	"slices"

	"github.com/goccy/go-yaml/token"

	"github.com/iplock/iplock/policy"
)

const (
	maxNesting   = 32
	maxKeyLength = 256
	maxAnchors   = 1000
	maxKeys      = 100_000
	maxSiblings  = 5000 // the parser compares each key of a mapping with the others
)

// tooDeep returns the line on which nesting passes the limit, or 0. The parser's cost grows with the square of the depth.
func tooDeep(tokens token.Tokens) int {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType, token.TagType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > maxNesting {
			return t.Position.Line
		}
	}
	return 0
}

// tooCostly finds what the parser would spend seconds or gigabytes on: it copies a key into the path of all below it.
func (d *decoder) tooCostly(tokens token.Tokens) *policy.Problem {
	anchors, keys := 0, 0
	var open mappings
	for _, t := range tokens {
		switch t.Type {
		case token.AnchorType, token.TagType:
			anchors++
		case token.MappingValueType:
			keys++
		default:
		}
		isKey := t.Next != nil && t.Next.Type == token.MappingValueType || t.Prev != nil && t.Prev.Type == token.MappingKeyType
		siblings := open.note(t, isKey)
		problem := policy.Problem{Line: t.Position.Line}
		switch {
		case isKey && len(t.Value) > maxKeyLength:
			problem.Message = fmt.Sprintf("a key is over %d bytes long", maxKeyLength)
			problem.Fix = "shorten it"
		case anchors > maxAnchors:
			problem.Message = fmt.Sprintf("it has over %d anchors and tags", maxAnchors)
			problem.Fix = "use fewer"
		case siblings > maxSiblings && !d.IsStored:
			problem.Message = fmt.Sprintf("it has over %d keys side by side", maxSiblings)
			problem.Fix = "move long lists to files"
		case keys > maxKeys:
			problem.Message = fmt.Sprintf("it has over %d keys", maxKeys)
			problem.Fix = "use fewer scenes or rules"
		default:
			continue
		}
		return &problem
	}
	return nil
}

// mappings counts the keys of those that are open: in blocks by their column, and in braces by their depth.
type mappings struct{ blocks, braces []mapping }

type mapping struct{ column, keys int }

// note returns, for a key, how many its mapping has so far.
func (m *mappings) note(t *token.Token, isKey bool) int {
	switch {
	case t.Type == token.MappingStartType:
		m.braces = append(m.braces, mapping{})
	case t.Type == token.MappingEndType && len(m.braces) > 0:
		m.braces = m.braces[:len(m.braces)-1]
	case len(m.braces) > 0 && isKey:
		m.braces[len(m.braces)-1].keys++
		return m.braces[len(m.braces)-1].keys
	case len(m.braces) == 0 && (isKey || t.Type == token.SequenceEntryType):
		column := t.Position.Column
		m.blocks = slices.DeleteFunc(m.blocks, func(block mapping) bool { return block.column > column })
		if len(m.blocks) == 0 || m.blocks[len(m.blocks)-1].column < column {
			m.blocks = append(m.blocks, mapping{column: column})
		}
		if isKey {
			m.blocks[len(m.blocks)-1].keys++
		}
		return m.blocks[len(m.blocks)-1].keys
	}
	return 0
}
