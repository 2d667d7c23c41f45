package main

import (
	"encoding/json"
	"flag"
	"net/http"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/iplock/iplock/internal/expect"
)

var update = flag.Bool("update", false, "add new routes and fields to testdata/routes.txt")

// openAPI is the part of a description that clients depend on.
type openAPI struct {
	Paths map[string]map[string]struct {
		Parameters  []struct{ Name string }
		RequestBody openAPIBody
		Responses   map[string]openAPIBody
	}
}

type openAPIBody struct {
	Content map[string]struct{ Schema *jsonschema.Schema }
}

// TestPublicRoutes holds the promise that clients of both listeners keep working.
func TestPublicRoutes(t *testing.T) {
	t.Parallel()
	d := serve(t)
	lines := routeLines(t, "listen", d.address)
	lines = append(lines, routeLines(t, "admin", d.admin)...)
	undescribed := map[string]string{
		"listen GET /v1/auth/nginx": d.address, "listen GET /v1/auth/caddy": d.address, "listen GET /v1/auth/traefik": d.address,
		"listen GET /v1/auth/envoy": d.address, "admin GET /metrics": d.admin,
	}
	for line, address := range undescribed {
		path := strings.Fields(line)[2]
		if call(t, http.MethodGet, "http://"+address+path, "").code != http.StatusNotFound {
			lines = append(lines, line)
		}
	}
	expect.Snapshot(t, "../../testdata/routes.txt", lines, *update)
}

func routeLines(t *testing.T, listener, address string) (lines []string) {
	var doc openAPI
	text := call(t, http.MethodGet, "http://"+address+"/openapi.json", "").body
	expect.NoError(t, json.Unmarshal([]byte(text), &doc))
	for path, methods := range doc.Paths {
		for method, operation := range methods {
			route := listener + " " + strings.ToUpper(method) + " " + path
			lines = append(lines, route)
			for _, parameter := range operation.Parameters {
				lines = append(lines, route+" takes "+parameter.Name)
			}
			lines = append(lines, fieldLines(route+" takes ", operation.RequestBody.Content["application/json"].Schema)...)
			lines = append(lines, fieldLines(route+" answers ", operation.Responses["200"].Content["application/json"].Schema)...)
		}
	}
	return lines
}

// fieldLines names every field of a body, nested ones too.
func fieldLines(prefix string, schema *jsonschema.Schema) (lines []string) {
	if schema == nil {
		return nil
	}
	for name, field := range schema.Properties {
		lines = append(lines, prefix+name)
		lines = append(lines, fieldLines(prefix+name+".", field)...)
	}
	return append(lines, fieldLines(prefix, schema.Items)...)
}
