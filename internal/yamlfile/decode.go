package yamlfile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"

	"github.com/iplock/iplock/policy"
)

const (
	maxValues   = 200_000 // aliases can make a small file stand for an endless one
	maxProblems = 50
	// otherKeys is the json tag of a map that takes the keys which its struct has no field for.
	otherKeys = "*"
)

// decoder fills a struct from a YAML tree. It stands in for yaml.Unmarshal
// because it must note each key's line for later problems, report every
// mistake at once, and tell a written zero from an omitted key.
type decoder struct {
	Kind
	lines    Lines
	anchors  map[string]ast.Node
	values   int
	problems policy.Problems
}

func (d *decoder) document(text string, into reflect.Value) {
	tokens := lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n"))
	if line := tooDeep(tokens); line > 0 {
		d.problems = policy.Problems{{Line: line, Message: "it is nested too deeply", Fix: fmt.Sprintf("use at most %d levels", maxNesting)}}
		return
	}
	if problem := d.tooCostly(tokens); problem != nil {
		d.problems = policy.Problems{*problem}
		return
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		problem := policy.Problem{Message: err.Error(), Fix: "check the YAML: indentation, brackets, quotes and repeated keys"}
		if syntax, ok := errors.AsType[yaml.Error](err); ok {
			problem.Line = syntax.GetToken().Position.Line
			problem.Message = syntax.GetMessage()
		}
		d.problems = policy.Problems{problem}
		return
	}
	documents := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool {
		return doc.Body == nil || doc.Body.Type() == ast.DirectiveType
	})
	switch len(documents) {
	case 0:
		// There is nothing to read, which the caller sees from the lines.
	case 1:
		d.value("", documents[0].Body, into)
	default:
		d.add("", documents[1].Body, "a second YAML document starts here", "remove the --- line")
	}
}

func (d *decoder) add(key string, node ast.Node, message, fix string) {
	if len(d.problems) < maxProblems {
		d.problems = append(d.problems, policy.Problem{Line: line(node), Key: key, Message: message, Fix: fix})
	}
}

func line(node ast.Node) int { return node.GetToken().Position.Line }

func (d *decoder) value(key string, node ast.Node, into reflect.Value) {
	d.values++
	if d.values > maxValues {
		if d.values == maxValues+1 {
			d.add(key, node, "the "+d.Name+" has too many values", "move long address lists to list files")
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
	}
	if d.shorthand(key, node, into) {
		return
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
			d.entry(child, name, pair.Value, into)
			continue
		}
		known := keysOf(into.Type())
		field := slices.Index(known, name)
		others := slices.Index(known, otherKeys)
		switch {
		case field >= 0 && field != others:
			d.value(child, pair.Value, into.Field(field))
		case others >= 0 && pair.Value.Type() != ast.SequenceType && pair.Value.Type() != ast.MappingType:
			d.entry(child, name, pair.Value, into.Field(others))
		default:
			d.add(child, pair.Key, "the key is unknown", "use one of "+strings.Replace(strings.Join(known, ", "), otherKeys, "serve's flags", 1))
		}
	}
}

// entry adds one value to a map.
func (d *decoder) entry(key, name string, node ast.Node, into reflect.Value) {
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	element := reflect.New(into.Type().Elem()).Elem()
	d.value(key, node, element)
	into.SetMapIndex(reflect.ValueOf(name), element)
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
