package payload

import (
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// maxTokens also bounds how deeply a GraphQL query is nested.
const maxTokens = 20_000

func parseQuery(query string) (*ast.QueryDocument, error) {
	return parser.ParseQueryWithTokenLimit(&ast.Source{Input: query}, maxTokens)
}

// eachField visits the fields of every operation and fragment, outer ones first.
func eachField(document *ast.QueryDocument, visit func(*ast.Field)) {
	var walk func(ast.SelectionSet)
	walk = func(selections ast.SelectionSet) {
		for _, selection := range selections {
			switch s := selection.(type) {
			case *ast.Field:
				visit(s)
				walk(s.SelectionSet)
			case *ast.InlineFragment:
				walk(s.SelectionSet)
			}
		}
	}
	for _, operation := range document.Operations {
		walk(operation.SelectionSet)
	}
	for _, fragment := range document.Fragments {
		walk(fragment.SelectionSet)
	}
}

// eachNamed visits a value under its name, and then the members of its input objects.
func eachNamed(name string, value *ast.Value, visit func(name string, value *ast.Value)) {
	visit(name, value)
	for _, child := range value.Children {
		eachNamed(child.Name, child.Value, visit)
	}
}

// uses are the places where some queries give an argument, or a member of an input object, of one name.
type uses struct {
	given []*ast.Value
	// defaults are the variables', by loose name.
	defaults map[string]*ast.Value
	hasAlias bool
	// isUnreadable means that a query has the name, and that only a more lenient server might parse it.
	isUnreadable bool
}

func (u *uses) add(query, argument string) {
	document, err := parseQuery(query)
	if err != nil {
		u.isUnreadable = u.isUnreadable || strings.Contains(Loose(query), argument)
		return
	}
	note := func(name string, value *ast.Value) {
		if Loose(name) == argument {
			u.given = append(u.given, value)
		}
	}
	for _, operation := range document.Operations {
		for _, declared := range operation.VariableDefinitions {
			u.addDefault(declared, note)
		}
	}
	eachField(document, func(field *ast.Field) {
		u.hasAlias = u.hasAlias || field.Alias != field.Name
		for _, given := range field.Arguments {
			eachNamed(given.Name, given.Value, note)
		}
	})
}

func (u *uses) addDefault(declared *ast.VariableDefinition, note func(string, *ast.Value)) {
	if declared.DefaultValue == nil {
		return
	}
	if u.defaults == nil {
		u.defaults = map[string]*ast.Value{}
	}
	name := Loose(declared.Variable)
	if u.defaults[name] == nil {
		u.defaults[name] = declared.DefaultValue
	} else { // each operation has its own, so this one is no plain text
		u.defaults[name] = &ast.Value{Kind: ast.ListValue}
	}
	eachNamed("", declared.DefaultValue, note)
}

// ArgumentOf returns the field that a GraphQL query gives a variable to, and under which name. Both are empty if it gives it to none.
// For a member of a variable, as in variables.input.password, the name is that member's.
func ArgumentOf(query, name string) (fieldName, argument string) {
	document, err := parseQuery(query)
	steps := strings.Split(name, ".")
	if err != nil || !IsGraphQL(name) {
		return "", ""
	}
	eachField(document, func(field *ast.Field) {
		for _, given := range field.Arguments {
			eachNamed(given.Name, given.Value, func(under string, value *ast.Value) {
				if fieldName == "" && value.Kind == ast.Variable && value.Raw == steps[1] {
					fieldName = field.Name
					argument = under
				}
			})
		}
	})
	if fieldName != "" && len(steps) > 2 {
		argument = steps[len(steps)-1]
	}
	return fieldName, argument
}
