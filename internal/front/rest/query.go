package rest

import (
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/decision"
)

// queryFields maps the JSON names of a struct's fields to the fields.
func queryFields[T any](in *T) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range reflect.ValueOf(in).Elem().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields[name] = value
	}
	return fields
}

// readQuery fills a struct of strings, numbers, booleans and times. Other parameters, such as cache busters, are ignored.
func readQuery[T any](query url.Values, in *T) error {
	for name, field := range queryFields(in) {
		text := query.Get(name)
		switch {
		case text == "":
		case field.Kind() == reflect.String:
			field.SetString(text)
		case field.Type() == reflect.TypeFor[time.Time]():
			at, err := time.Parse(time.RFC3339, text)
			if err != nil {
				return decision.Invalid(name, "%.40q is not a time such as 2030-01-31T12:00:00Z", text)
			}
			field.Set(reflect.ValueOf(at))
		case field.Kind() == reflect.Bool:
			flag, err := strconv.ParseBool(text)
			if err != nil {
				return decision.Invalid(name, "%.40q is neither true nor false", text)
			}
			field.SetBool(flag)
		default:
			n, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return decision.Invalid(name, "%.40q is not a whole number", text)
			}
			field.SetInt(n)
		}
	}
	return nil
}
