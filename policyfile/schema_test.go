package policyfile_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

const schemaFile = "../deploy/policy.schema.json"

var update = flag.Bool("update", false, "rewrite "+schemaFile)

// fieldComments maps "Type.Field" to its comment in the policy package.
func fieldComments(t *testing.T) map[string]string {
	comments := map[string]string{}
	files, _ := filepath.Glob("../policy/*.go")
	for _, path := range files {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		expect.NoError(t, err)
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				for inner := range ast.Preorder(spec) {
					if field, ok := inner.(*ast.Field); ok && len(field.Names) > 0 {
						comments[spec.Name.Name+"."+field.Names[0].Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
					}
				}
			}
		}
	}
	return comments
}

func describe(schema *jsonschema.Schema, t reflect.Type, comments map[string]string) {
	if schema.Ref != "" || schema.AnyOf != nil {
		schema.Types = nil // a pointer has added null
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		describe(schema, t.Elem(), comments)
	case reflect.Slice:
		describe(schema.Items, t.Elem(), comments)
	case reflect.Map:
		describe(schema.AdditionalProperties, t.Elem(), comments)
	case reflect.Int:
		schema.Minimum = new(1.0)
	case reflect.Struct:
		for field := range t.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			schema.Properties[key].Description = strings.Replace(comments[t.Name()+"."+field.Name], field.Name, key, 1)
			describe(schema.Properties[key], field.Type, comments)
		}
	}
	if len(schema.Types) == 2 { // the other is null
		schema.Type, schema.Types = schema.Types[1], nil
	}
}

func TestTheSchemaIsCurrent(t *testing.T) {
	words := func(words ...any) *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Enum: words} }
	oneResponse := &jsonschema.Schema{Ref: "#/$defs/response"}
	status := &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "integer", Minimum: new(100.0)}, {Type: "string", Pattern: "^[1-5]xx$"}}}
	known := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[[]int]():              {Type: "array", Items: status},
		reflect.TypeFor[[]policy.Response]():  {Type: "array", Items: oneResponse},
		reflect.TypeFor[policy.JSONMembers](): {AnyOf: []*jsonschema.Schema{{Type: "object"}}},
		reflect.TypeFor[policy.Format]():      words(policy.FormatForm, policy.FormatJSON, policy.FormatXMLRPC),
		reflect.TypeFor[time.Duration]():      {Type: "string", Pattern: `^(([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|forever)$`},
		reflect.TypeFor[policy.Port]():        {AnyOf: []*jsonschema.Schema{{Type: "integer", Minimum: new(1.0)}, {Type: "string", Pattern: "^[0-9]+[-:][0-9]+$"}}},
		reflect.TypeFor[policy.Count]():       words(policy.Failures, policy.Requests, policy.Responses, policy.Concurrent, policy.Bans),
		reflect.TypeFor[policy.Charge]():      words(policy.ChargeAll, policy.ChargeAllowed),
		reflect.TypeFor[policy.Calendar]():    words(policy.Day, policy.Month),
		reflect.TypeFor[policy.Algorithm]():   words(policy.Fixed, policy.Sliding, policy.Bucket),
		reflect.TypeFor[policy.Action]():      words(policy.ActionDeny, policy.ActionChallenge, policy.ActionFlag),
		reflect.TypeFor[policy.Outage]():      words(policy.OutageLocal, policy.OutageOpen, policy.OutageClosed),
		reflect.TypeFor[policy.BanScope]():    words(policy.BanScene, policy.BanWeb, policy.BanAll),
		reflect.TypeFor[policy.Normalize]():   words(policy.Exact, policy.Fold, policy.FoldAccents, policy.ASCII, policy.Digits),
	}
	response, err := jsonschema.For[policy.Response](&jsonschema.ForOptions{TypeSchemas: known})
	expect.NoError(t, err)
	describe(response, reflect.TypeFor[policy.Response](), fieldComments(t))
	known[reflect.TypeFor[policy.Response]()] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{oneResponse, {Type: "array", Items: oneResponse.CloneSchemas()}}}
	schema, err := jsonschema.For[policy.Policy](&jsonschema.ForOptions{TypeSchemas: known})
	expect.NoError(t, err)
	describe(schema, reflect.TypeFor[policy.Policy](), fieldComments(t))
	schema.Defs = map[string]*jsonschema.Schema{"response": response}
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "iplock policy"
	want, err := json.MarshalIndent(schema, "", "  ")
	if expect.NoError(t, err); *update {
		expect.NoError(t, os.WriteFile(schemaFile, append(want, '\n'), 0o644))
	}
	got, _ := os.ReadFile(schemaFile)
	expect.Equal(t, "the schema is current; if not, run go test ./policyfile -update", string(got) == string(want)+"\n", true)
}

func TestTheSchemaJudgesPolicies(t *testing.T) {
	var schema jsonschema.Schema
	text, _ := os.ReadFile(schemaFile)
	expect.NoError(t, json.Unmarshal(text, &schema))
	resolved, err := schema.Resolve(nil)
	expect.NoError(t, err)
	builtIn, _ := policyfile.Marshal(policy.Default())
	wordPress, _ := os.ReadFile("../deploy/wordpress.yaml")
	for text, valid := range map[string]bool{
		string(builtIn): true, string(wordPress): true,
		strings.Replace(string(builtIn), "limit:", "limt:", 1): false, strings.Replace(string(builtIn), "15m", "soon", 1): false,
	} {
		var document any
		expect.NoError(t, yaml.Unmarshal([]byte(text), &document))
		err := resolved.Validate(document)
		expect.Equal(t, fmt.Sprint("valid: ", err), err == nil, valid)
	}
}
