package yamlfile

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/iplock/iplock/internal/base/portrange"
	"github.com/iplock/iplock/policy"
)

// shorthand reads the policy's types that are written otherwise than their Go shape, and reports whether this is one.
func (d *decoder) shorthand(key string, node ast.Node, into reflect.Value) bool {
	object, isMapping := node.(*ast.MappingNode)
	_, isList := node.(*ast.SequenceNode)
	switch {
	case isList && into.Type() == reflect.TypeFor[policy.Response]():
		d.list(key, node, into.FieldByName("Any"))
	case isMapping && into.Type() == reflect.TypeFor[policy.JSONMembers]():
		members := policy.JSONMembers{}
		d.jsonMembers(key, "", object, members)
		into.Set(reflect.ValueOf(members))
	case into.Type() == reflect.TypeFor[[]policy.Port]():
		into.Set(reflect.ValueOf(d.ports(key, node)))
	default:
		return false
	}
	return true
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

// ports reads numbers, and ranges of them.
func (d *decoder) ports(key string, node ast.Node) (ports []policy.Port) {
	var texts []string
	d.list(key, node, reflect.ValueOf(&texts).Elem())
	for _, text := range texts {
		ranged, err := portrange.Parse(text)
		if err != nil {
			d.add(key, node, err.Error(), "write one such as 22 or 40000-40100")
			continue
		}
		d.values += ranged.Last - ranged.First
		if d.values >= maxValues {
			d.add(key, node, "the ranges hold too many ports", "use ban_scope: all to close every port")
			return nil
		}
		for port := ranged.First; port <= ranged.Last; port++ {
			ports = append(ports, policy.Port(port))
		}
	}
	return ports
}

var statusShape = regexp.MustCompile(`^(?i)(\d{3,9}|[1-5]xx)$`)

func (d *decoder) status(key string, node ast.Node, text string) int {
	status, _ := strconv.Atoi(strings.TrimRight(text, "xX")) // a class is its first digit
	if !statusShape.MatchString(text) || strings.HasPrefix(text, "0") {
		d.add(key, node, fmt.Sprintf("%q is not a status", text), "write one such as 404, or a class such as 4xx")
	}
	return status
}
