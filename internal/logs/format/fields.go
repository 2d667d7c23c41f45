package format

import (
	"fmt"
	"slices"
	"strings"
)

// Field is something that a line can tell. docs/server.md describes each.
type Field int

// The fields.
const (
	Time Field = iota
	Date
	IP
	Forwarded
	Appended
	Rest
	Request
	Method
	Host
	Path
	Query
	Status
	Referer
	User
	Account
	Outcome
	Success
	Scene
	Fingerprint
	Call
	Attrs
	Device
	Solved
	Port
	Times
	Kind
	JSON
	fieldCount
)

var fieldNames = [fieldCount]string{
	Time: "time", Date: "date", IP: "ip", Forwarded: "forwarded", Appended: "appended", Rest: "rest",
	Request: "request", Method: "method", Host: "host", Path: "path", Query: "query", Status: "status", Referer: "referer", User: "user",
	Account: "account", Outcome: "outcome", Success: "success", Scene: "scene", Fingerprint: "password_fingerprint",
	Call: "call", Attrs: "attrs", Device: "device_id", Solved: "challenge_passed",
	Port: "port", Times: "times", Kind: "kind", JSON: "json",
}

func (f Field) String() string { return fieldNames[f] }

// Values are a line's fields, as they were written.
type Values [fieldCount]string

func fieldNamed(name string) (Field, error) {
	i := slices.Index(fieldNames[:], name)
	if i < 0 {
		return 0, fmt.Errorf("%.40q is no field: use %s", name, strings.Join(fieldNames[:], ", "))
	}
	return Field(i), nil
}
