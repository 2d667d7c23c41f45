package payload

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

const variablesKey = "variables"

// IsGraphQL reports whether a name is that of a GraphQL variable, such as variables.email.
func IsGraphQL(name string) bool { return strings.HasPrefix(name, variablesKey+".") }

// graphQLCall is the queries and variables of a request, wherever it has them.
type graphQLCall struct {
	queries   []string
	variables []variable
}

// variable is a value at any depth under variables.
type variable struct {
	name     key // the last step of its path
	isWanted bool
	Value
}

// graphQLValues finds a variable's value however the client wrote its query. The
// last step of the name is taken for the argument's name too, since the client
// chooses what variables are called, but the schema fixes the arguments.
func (p *Payload) graphQLValues(name string) (values []Value, err error) {
	wanted := newWanted(name)
	argument := Loose(wanted.steps[len(wanted.steps)-1])
	call, err := p.graphQLCall(wanted)
	if err != nil {
		return nil, err
	}
	hasAlias := false
	uses := 0
	for _, query := range call.queries {
		scanned := scanQuery(query, argument)
		hasAlias = hasAlias || scanned.hasAlias
		uses += len(scanned.arguments)
		for _, token := range scanned.arguments {
			values = append(values, valueOfArgument(token, argument, slices.Contains(scanned.withDefaults, argument))...)
		}
	}
	for _, v := range call.variables {
		if v.name.loose == argument {
			// Under an alias, any field can answer in the login's name.
			v.Exact = v.Exact && v.isWanted && !hasAlias
			values = append(values, v.Value)
		}
	}
	for len(values) > 0 && len(values) < uses { // one variable that is used twice is two values
		values = append(values, Value{Text: values[0].Text, Place: InJSON})
	}
	return values, nil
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
			call.variables = append(call.variables, variable{f.path[len(f.path)-1], exactly, f.Value})
		case first == variablesKey && f.Text != "": // JSON inside a text
			embedded(`{"variables":` + f.Text + "}")
		case first == "operations" && f.Place != InJSON: // an upload
			embedded(f.Text)
		case first == "query":
			call.queries = append(call.queries, f.Text)
		}
	}
	eachInForm(p.query, InQuery, visit)
	bodyErr := p.eachInBody(visit)
	return call, cmp.Or(bodyErr, err)
}

// valueOfArgument returns nothing for a variable of the argument's own name, which is found anyway. One of
// another name is opaque: the client could have the server store the query, and then send only that variable.
func valueOfArgument(token, argument string, hasDefaults bool) []Value {
	name, isVariable := strings.CutPrefix(token, "$")
	if isVariable && Loose(name) == argument && !hasDefaults {
		return nil
	}
	literal := Value{Place: InJSON}
	literal.Opaque = json.Unmarshal([]byte(token), &literal.Text) != nil
	return []Value{literal}
}

// graphQLToken is a comment, a string, a name or a mark. What lies between them means nothing.
var graphQLToken = regexp.MustCompile(`#[^\r\n]*|(?s:"""(?:\\"""|.)*?""")|"(?:[^"\\]|\\.)*"|\w+|[$:()={}\[\]]`)

type scannedQuery struct {
	// arguments are what is given for each argument of the wanted name: a literal, or $ and a variable's name.
	arguments []string
	hasAlias  bool
	// withDefaults are the variables that have a default value.
	withDefaults []string
}

func scanQuery(query, argument string) (s scannedQuery) {
	tokens := graphQLToken.FindAllString(query, -1)
	tokens = slices.DeleteFunc(tokens, func(token string) bool { return token[0] == '#' })
	at := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return tokens[i]
	}
	parentheses := 0
	declared := "" // the variable that was declared last
	for i, token := range tokens {
		switch {
		case token == "(":
			parentheses++
		case token == ")":
			parentheses--
		case token == "=":
			s.withDefaults = append(s.withDefaults, declared)
		case token == ":" && at(i-2) == "$":
			declared = Loose(at(i - 1))
		case token == ":" && parentheses == 0:
			s.hasAlias = true
		case token == ":" && Loose(at(i-1)) == argument:
			given := at(i + 1)
			if given == "$" {
				given += at(i + 2)
			}
			s.arguments = append(s.arguments, given)
		}
	}
	return s
}
