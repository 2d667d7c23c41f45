package policyfile

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/iplock/iplock/policy"
)

const (
	maxValues    = 200_000 // aliases can make a small file stand for an endless one
	maxNesting   = 32
	maxProblems  = 50
	maxKeyLength = 256
	maxAnchors   = 1000
	maxKeys      = 100_000
	maxSiblings  = 5000 // the parser compares each key of a mapping with the others
)

// decoder fills a policy from a YAML tree. It stands in for yaml.Unmarshal
// because it must note each key's line for later problems, report every
// mistake at once, and tell a written zero from an omitted key.
type decoder struct {
	lines    map[string]int
	anchors  map[string]ast.Node
	values   int
	problems policy.Problems
	// isStored means that the policy is in force already, and must open however long that takes.
	isStored bool
}

func newDecoder() *decoder {
	return &decoder{lines: map[string]int{}, anchors: map[string]ast.Node{}}
}

func (d *decoder) document(text string) (p policy.Policy) {
	tokens := lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n"))
	if line := tooDeep(tokens); line > 0 {
		d.problems = policy.Problems{{Line: line, Message: "it is nested too deeply", Fix: fmt.Sprintf("use at most %d levels", maxNesting)}}
		return p
	}
	if problem := d.tooCostly(tokens); problem != nil {
		d.problems = policy.Problems{*problem}
		return p
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		problem := policy.Problem{Message: err.Error(), Fix: "check the YAML: indentation, brackets, quotes and repeated keys"}
		if syntax, ok := errors.AsType[yaml.Error](err); ok {
			problem.Line, problem.Message = syntax.GetToken().Position.Line, syntax.GetMessage()
		}
		d.problems = policy.Problems{problem}
		return p
	}
	documents := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool {
		return doc.Body == nil || doc.Body.Type() == ast.DirectiveType
	})
	switch len(documents) {
	case 0:
		d.problems = policy.Problems{{Line: 1, Message: "the policy is empty", Fix: "`iplock policy default` prints one to start from"}}
	case 1:
		d.value("", documents[0].Body, reflect.ValueOf(&p).Elem())
	default:
		d.add("", documents[1].Body, "a second YAML document starts here", "remove the --- line")
	}
	return p
}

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
			problem.Message, problem.Fix = fmt.Sprintf("a key is over %d bytes long", maxKeyLength), "shorten it"
		case anchors > maxAnchors:
			problem.Message, problem.Fix = fmt.Sprintf("it has over %d anchors and tags", maxAnchors), "use fewer"
		case siblings > maxSiblings && !d.isStored:
			problem.Message, problem.Fix = fmt.Sprintf("it has over %d keys side by side", maxSiblings), "move long lists to files"
		case keys > maxKeys:
			problem.Message, problem.Fix = fmt.Sprintf("it has over %d keys", maxKeys), "use fewer scenes or rules"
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

func (d *decoder) add(key string, node ast.Node, message, fix string) {
	if len(d.problems) < maxProblems {
		d.problems = append(d.problems, policy.Problem{Line: line(node), Key: key, Message: message, Fix: fix})
	}
}

// lineOf falls back on the nearest parent for a key that is missing.
func (d *decoder) lineOf(key string) int {
	for key != "" {
		if line, ok := d.lines[key]; ok {
			return line
		}
		key = key[:max(0, strings.LastIndexAny(key, ".["))]
	}
	return 1
}

func line(node ast.Node) int { return node.GetToken().Position.Line }

func (d *decoder) value(key string, node ast.Node, into reflect.Value) {
	if d.values++; d.values > maxValues {
		if d.values == maxValues+1 {
			d.add(key, node, "the policy has too many values", "move long address lists to list files")
		}
		return
	}
	switch n := node.(type) {
	case *ast.AnchorNode:
		d.value(key, n.Value, into)
		d.anchors[n.Name.GetToken().Value] = n.Value
		return
	case *ast.AliasNode:
		if target, ok := d.anchors[n.Value.GetToken().Value]; ok {
			d.value(key, target, into)
		} else {
			d.add(key, node, "the alias has no anchor before it", "quote text that starts with *")
		}
		return
	case *ast.NullNode:
		d.add(key, node, "it has no value", "give it one, or remove the key")
		return
	case *ast.SequenceNode:
		if into.Type() == reflect.TypeFor[policy.Response]() {
			d.list(key, node, into.FieldByName("Any"))
			return
		}
	case *ast.MappingNode:
		if into.Type() == reflect.TypeFor[policy.JSONMembers]() {
			members := policy.JSONMembers{}
			d.jsonMembers(key, "", n, members)
			into.Set(reflect.ValueOf(members))
			return
		}
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(key, node, into.Elem())
	case reflect.Struct, reflect.Map:
		d.mapping(key, node, into)
	case reflect.Slice:
		d.list(key, node, into)
	default:
		d.scalar(key, node, into)
	}
}

func (d *decoder) mapping(key string, node ast.Node, into reflect.Value) {
	pairs, ok := node.(*ast.MappingNode)
	if !ok {
		d.add(key, node, "keys with values are expected here", "write key: value pairs")
		return
	}
	if into.Kind() == reflect.Map {
		into.Set(reflect.MakeMap(into.Type()))
	}
	for _, pair := range pairs.Values {
		name := pair.Key.GetToken().Value
		child := strings.TrimPrefix(key+"."+strings.Trim(strconv.Quote(name), `"`), ".")
		d.lines[child] = line(pair.Key)
		if into.Kind() == reflect.Map {
			element := reflect.New(into.Type().Elem()).Elem()
			d.value(child, pair.Value, element)
			into.SetMapIndex(reflect.ValueOf(name), element)
			continue
		}
		known := keysOf(into.Type())
		if i := slices.Index(known, name); i >= 0 {
			d.value(child, pair.Value, into.Field(i))
		} else {
			d.add(child, pair.Key, "the key is unknown", "use one of "+strings.Join(known, ", "))
		}
	}
}

// jsonMembers reads nested objects as dotted paths, and takes null for a value.
func (d *decoder) jsonMembers(key, prefix string, object *ast.MappingNode, into policy.JSONMembers) {
	for _, pair := range object.Values {
		path := prefix + pair.Key.GetToken().Value
		switch value := pair.Value.(type) {
		case *ast.MappingNode:
			d.jsonMembers(key, path+".", value, into)
		case *ast.NullNode:
			into[path] = policy.NullValue
		default:
			var text string
			d.value(key+"."+strings.Trim(strconv.Quote(path), `"`), value, reflect.ValueOf(&text).Elem())
			into[path] = text
		}
	}
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, name)
	}
	return keys
}

func (d *decoder) list(key string, node ast.Node, into reflect.Value) {
	items, ok := node.(*ast.SequenceNode)
	if !ok {
		d.add(key, node, "a list is expected here", "put it in brackets, such as [a, b]")
		return
	}
	for i, item := range items.Values {
		child := fmt.Sprintf("%s[%d]", key, i)
		d.lines[child] = line(item)
		into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
		d.value(child, item, into.Index(i))
	}
}

// textOf returns the text of a single value.
func textOf(node ast.Node) (text string, ok bool) {
	// Between braces the parser splits plain text at its first colon, as in {deny: [2001:db8::1]}.
	if split, isMapping := node.(*ast.MappingNode); isMapping && !split.IsFlowStyle && len(split.Values) == 1 {
		before, after := split.Values[0].Key.GetToken(), split.Values[0].Value.GetToken()
		return before.Value + ":" + after.Value, after.Value != "" && strings.HasPrefix(after.Origin, after.Value)
	}
	_, isScalar := node.(ast.ScalarNode)
	return node.GetToken().Value, isScalar && node.Type() != ast.LiteralType
}

func (d *decoder) scalar(key string, node ast.Node, into reflect.Value) {
	text, ok := textOf(node)
	if !ok {
		d.add(key, node, "a single value is expected here", "write it on the key's line, without brackets or tags")
		return
	}
	switch {
	case into.Type() == reflect.TypeFor[time.Duration]():
		length, err := policy.ParseDuration(text)
		if err != nil || length <= 0 {
			d.add(key, node, fmt.Sprintf("%q is not a duration above zero", text), "write one such as 30s, 15m, 2h or 7d")
		}
		into.SetInt(int64(length))
	case into.Type() == reflect.TypeFor[int]() && strings.HasSuffix(key, "]"): // statuses are the only lists of plain numbers
		into.SetInt(int64(d.status(key, node, text)))
	case into.Kind() == reflect.Int:
		n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
		if err != nil || n <= 0 {
			d.add(key, node, fmt.Sprintf("%q is not a whole number above zero", text), "write one such as 10")
		}
		into.SetInt(int64(n))
	case into.Kind() == reflect.Float64:
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || n == 0 {
			d.add(key, node, fmt.Sprintf("%q is not a number above zero", text), "write one such as 0.5")
		}
		into.SetFloat(n)
	case into.Kind() == reflect.Bool:
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			d.add(key, node, fmt.Sprintf("%q is neither true nor false", text), "write true or false")
		}
		into.SetBool(strings.EqualFold(text, "true"))
	default:
		into.SetString(text)
	}
}

var statusShape = regexp.MustCompile(`^(?i)(\d{3,9}|[1-5]xx)$`)

func (d *decoder) status(key string, node ast.Node, text string) int {
	status, _ := strconv.Atoi(strings.TrimRight(text, "xX")) // a class is its first digit
	if !statusShape.MatchString(text) || strings.HasPrefix(text, "0") {
		d.add(key, node, fmt.Sprintf("%q is not a status", text), "write one such as 404, or a class such as 4xx")
	}
	return status
}
