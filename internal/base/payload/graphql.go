package payload

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

const variablesKey = "variables"

// IsGraphQL reports whether a name is that of a GraphQL variable, such as variables.email.
func IsGraphQL(name string) bool { return strings.HasPrefix(name, variablesKey+".") }

// graphQLCall is the queries and variables of a request, wherever it has them.
type graphQLCall struct {
	queries   []string
	variables []variable
	// mayStore means that the request has a further member, by which it may have the server keep its query.
	mayStore bool
}

// variable is a value at any depth under variables.
type variable struct {
	path     []key
	isWanted bool
	Value
}

func (v variable) name() string { return v.path[len(v.path)-1].loose }

// GraphQLValues finds what a request gives for an argument, however its query is written: the client
// chooses what variables are called, but the schema fixes the arguments. The name is that of the application's
// own variable, which is all that a stored query shows. Without an argument, its last step is taken for one.
func (p *Payload) GraphQLValues(name, argument string) (values []Value, err error) {
	wanted := newWanted(name)
	usual := Loose(wanted.steps[len(wanted.steps)-1])
	argument = cmp.Or(Loose(argument), usual)
	call, err := p.graphQLCall(wanted)
	if err != nil {
		return nil, err
	}
	var found uses
	for _, query := range call.queries {
		found.add(query, argument)
	}
	isListed := func(name string) bool { return name == usual || name == argument }
	for _, v := range call.variables {
		if isListed(v.name()) {
			v.Exact = v.Exact && v.isWanted && !found.hasAlias // under an alias, any field can answer in the login's name
			values = append(values, v.Value)
		}
	}
	for _, given := range found.given {
		values = append(values, call.resolve(given, found.defaults, isListed)...)
	}
	for len(values) > 0 && len(values) < len(found.given) { // one variable that is used twice is two values
		values = append(values, Value{Text: values[0].Text, Place: InJSON})
	}
	if found.isUnreadable {
		values = append(values, opaque)
	}
	return values, nil
}

var opaque = Value{Place: InJSON, Opaque: true}

// resolve returns what an argument is given, but for the variables that are listed already by their names.
func (c graphQLCall) resolve(given *ast.Value, defaults map[string]*ast.Value, isListed func(string) bool) (values []Value) {
	switch given.Kind {
	case ast.StringValue, ast.BlockValue:
		return []Value{{Text: given.Raw, Place: InJSON}}
	case ast.Variable:
	default:
		return []Value{opaque}
	}
	name := Loose(given.Raw)
	if c.mayStore && (!isListed(name) || defaults[name] != nil) { // later requests could send only what nobody would look at
		return []Value{opaque}
	}
	isSent := false
	for _, v := range c.variables {
		if v.path[0].loose != name {
			continue
		}
		isSent = true
		if !isListed(v.name()) {
			values = append(values, Value{Text: v.Text, Place: InJSON, Opaque: v.Opaque || len(v.path) > 1})
		}
	}
	if fallback := defaults[name]; fallback != nil && !isSent {
		return c.resolve(fallback, nil, isListed)
	}
	return values
}

func (p *Payload) graphQLCall(wanted wanted) (call graphQLCall, err error) {
	var visit func(field)
	embedded := func(text string) {
		if text != "" {
			err = cmp.Or(err, eachInJSON([]byte(text), false, visit))
		}
	}
	visit = func(f field) {
		exactly := f.Place == InJSON && wanted.isExactly(f)
		for len(f.path) > 1 && f.path[0].written == "" { // a batch
			f.path = f.path[1:]
		}
		switch first := f.path[0].loose; {
		case first == variablesKey && len(f.path) > 1:
			call.variables = append(call.variables, variable{slices.Clone(f.path[1:]), exactly, f.Value})
		case first == variablesKey && f.Text != "": // JSON inside a text
			embedded(`{"variables":` + f.Text + "}")
		case first == "operations" && f.Place != InJSON: // an upload
			embedded(f.Text)
		case first == "query":
			call.queries = append(call.queries, f.Text)
		case first != "" && first != variablesKey && first != "operationname":
			call.mayStore = true
		}
	}
	eachInForm(p.query, InQuery, visit)
	bodyErr := p.eachInBody(visit)
	return call, cmp.Or(bodyErr, err)
}
