package rest

import (
	"encoding"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/iplock/iplock/internal/version"
)

// document is the part of OpenAPI 3.1 that these APIs need.
type document struct {
	OpenAPI    string                          `json:"openapi"`
	Info       map[string]string               `json:"info"`
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
	} `json:"components"`
}

type operation struct {
	OperationID string                `json:"operationId"`
	Summary     string                `json:"summary"`
	Parameters  []parameter           `json:"parameters,omitempty"`
	RequestBody *body                 `json:"requestBody,omitempty"`
	Responses   map[string]*body      `json:"responses"`
	Security    []map[string][]string `json:"security,omitempty"`
}

type parameter struct {
	Name     string             `json:"name"`
	In       string             `json:"in"`
	Required bool               `json:"required,omitempty"`
	Schema   *jsonschema.Schema `json:"schema"`
}

type body struct {
	Description string                                   `json:"description"`
	Required    bool                                     `json:"required,omitempty"`
	Content     map[string]map[string]*jsonschema.Schema `json:"content"`
}

func newDocument(title string) document {
	doc := document{OpenAPI: "3.1.0", Info: map[string]string{"title": title, "version": version.String()}, Paths: map[string]map[string]operation{}}
	doc.Components.SecuritySchemes = map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}
	return doc
}

func describe[In, Out any](doc *document, route Route) {
	method := strings.ToLower(route.Method)
	out := schemaOf[Out]()
	out.AdditionalProperties = nil // answers may grow
	op := operation{
		OperationID: method + strings.ReplaceAll(route.Path, "/", "_"),
		Summary:     route.Summary,
		Responses: map[string]*body{
			"200":     bodyOf("The answer.", "application/json", out),
			"default": bodyOf("What went wrong.", "application/problem+json", schemaOf[Problem]()),
		},
	}
	if in := schemaOf[In](); route.Method == http.MethodGet {
		for _, name := range in.PropertyOrder {
			op.Parameters = append(op.Parameters, parameter{Name: name, In: "query", Required: slices.Contains(in.Required, name), Schema: in.Properties[name]})
		}
	} else {
		op.RequestBody = bodyOf("The request.", "application/json", in)
		op.RequestBody.Required = true
	}
	if route.Authorize != nil {
		op.Security = []map[string][]string{{"token": {}}}
	}
	if doc.Paths[route.Path] == nil {
		doc.Paths[route.Path] = map[string]operation{}
	}
	doc.Paths[route.Path][method] = op
}

func bodyOf(description, contentType string, schema *jsonschema.Schema) *body {
	return &body{Description: description, Content: map[string]map[string]*jsonschema.Schema{contentType: {"schema": schema}}}
}

func schemaOf[T any]() *jsonschema.Schema {
	options := jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{}}
	findTextTypes(reflect.TypeFor[T](), options.TypeSchemas)
	schema, err := jsonschema.For[T](&options)
	if err != nil {
		panic(err) // a route with such a type fails every test
	}
	addEnums(schema, reflect.TypeFor[T]())
	return schema
}

// addEnums lists the words that a field's tag allows, as in enum:"allow,deny".
func addEnums(schema *jsonschema.Schema, t reflect.Type) {
	switch {
	case schema == nil:
	case t.Kind() == reflect.Pointer:
		addEnums(schema, t.Elem())
	case t.Kind() == reflect.Slice:
		addEnums(schema.Items, t.Elem())
	case t.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := schema.Properties[name]
			addEnums(property, field.Type)
			if words, listed := field.Tag.Lookup("enum"); listed && property != nil {
				property.Enum = nil
				for word := range strings.SplitSeq(words, ",") {
					property.Enum = append(property.Enum, word)
				}
			}
		}
	}
}

// findTextTypes finds the types that JSON has as strings, whatever they are in Go.
func findTextTypes(t reflect.Type, found map[reflect.Type]*jsonschema.Schema) {
	switch {
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		found[t] = &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Slice:
		findTextTypes(t.Elem(), found)
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			findTextTypes(field.Type, found)
		}
	}
}
