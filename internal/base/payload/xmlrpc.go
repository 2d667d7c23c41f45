package payload

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
)

// Multicall is the XML-RPC method whose parameter is a list of further calls.
const Multicall = "system.multicall"

// leadingParams are read of each call. Credentials come before the data.
const leadingParams = 4

// Call is the start of an XML-RPC call.
type Call struct {
	Method string
	// Params has the first four at most.
	Params []Value
}

// element is any XML element.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// XMLRPCCalls returns the body's call, or the calls of a multicall. Servers read XML-RPC
// leniently and each in its own way, so anything that is not as specified is an error.
// Only a single call may be larger than [MaxBody], as an upload is.
func (p *Payload) XMLRPCCalls(ctx context.Context) ([]Call, error) {
	body, err := p.Bytes()
	large := errors.Is(err, ErrTooLarge)
	switch {
	case isCompressed(p.header):
		return nil, ErrUnsupported
	case err != nil && !large:
		return nil, err
	case len(body) == 0:
		return nil, nil
	case !large && checkOneMethod(bytes.NewReader(body)) != nil:
		return nil, ErrMalformed
	}
	method, params, whole := readCall(body)
	switch {
	case method == "" || !whole && !large:
		return nil, ErrMalformed
	case !whole && (method == Multicall || len(params) < leadingParams-1):
		return nil, ErrTooLarge
	case large:
		p.watch(ctx, checkOneMethod)
	}
	if method == Multicall {
		return callsOfMulticall(params)
	}
	call, err := callOf(method, params)
	return []Call{call}, err
}

// checkOneMethod keeps a second method, further on, from changing what the parameters mean.
func checkOneMethod(body io.Reader) error {
	methods := &textCounter{text: []byte("</methodName")}
	if _, err := io.Copy(methods, body); err != nil || methods.count != 1 {
		return ErrMalformed
	}
	return nil
}

// readCall returns the method and each parameter's value, as far as the body is well formed.
func readCall(body []byte) (method string, params []element, whole bool) {
	decoder := xml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	var open []string
	for {
		token, err := decoder.Token()
		if err != nil {
			return method, params, errors.Is(err, io.EOF)
		}
		switch token := token.(type) {
		case xml.Directive: // a DOCTYPE can define entities that expand to anything
			return "", nil, false
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.StartElement:
			path := strings.Join(open, "/") + "/" + token.Name.Local
			if path == "/methodCall" || path == "methodCall/params" {
				open = append(open, token.Name.Local)
				continue
			}
			var e element
			if decoder.DecodeElement(&e, &token) != nil {
				return method, params, false
			}
			switch {
			case path == "methodCall/methodName" && len(e.Children) == 0:
				method = strings.TrimSpace(e.Text)
			case path == "methodCall/params/param" && e.hasOnly("value"):
				params = append(params, e.Children[0])
			default:
				return "", nil, false
			}
		}
	}
}

// hasOnly reports whether the element has children of just these names, in this order, and no text beside them.
func (e element) hasOnly(names ...string) bool {
	sameName := func(child element, name string) bool { return child.XMLName == xml.Name{Local: name} }
	return strings.TrimSpace(e.Text) == "" && slices.EqualFunc(e.Children, names, sameName)
}

// items returns the values of a value that is an array.
func (e element) items() ([]element, bool) {
	if !e.hasOnly("array") || !e.Children[0].hasOnly("data") {
		return nil, false
	}
	items := e.Children[0].Children[0].Children
	return items, !slices.ContainsFunc(items, func(item element) bool { return item.XMLName.Local != "value" })
}

var scalarTypes = []string{"string", "int", "i4", "boolean", "double"}

// scalar is Opaque for any other value, and for one that some servers skip, so that the later ones move up.
func (e element) scalar() Value {
	if text := strings.TrimSpace(e.Text); len(e.Children) == 0 && text != "" {
		return Value{Text: text, Exact: true}
	}
	if slices.ContainsFunc(scalarTypes, func(name string) bool { return e.hasOnly(name) }) && len(e.Children[0].Children) == 0 {
		return Value{Text: strings.TrimSpace(e.Children[0].Text), Exact: true}
	}
	return Value{Opaque: true}
}

func callOf(method string, params []element) (Call, error) {
	if len(params) == 1 { // WordPress takes a lone array for the parameters themselves
		if items, isArray := params[0].items(); isArray {
			params = items
		}
	}
	call := Call{Method: method}
	for _, param := range params[:min(len(params), leadingParams)] {
		call.Params = append(call.Params, param.scalar())
	}
	if method == Multicall {
		return call, ErrMalformed
	}
	return call, nil
}

func callsOfMulticall(params []element) (calls []Call, err error) {
	if len(params) != 1 {
		return nil, ErrMalformed
	}
	items, isArray := params[0].items()
	if !isArray {
		return nil, ErrMalformed
	}
	for _, item := range items {
		members, ok := item.members()
		method := members["methodName"].scalar()
		params, hasParams := members["params"].items()
		if !ok || method.Opaque || !hasParams {
			return nil, ErrMalformed
		}
		call, err := callOf(method.Text, params)
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

// members returns the two members of a value that is one call in a multicall.
func (e element) members() (map[string]element, bool) {
	if !e.hasOnly("struct") || !e.Children[0].hasOnly("member", "member") {
		return nil, false
	}
	members := map[string]element{}
	for _, member := range e.Children[0].Children {
		if !member.hasOnly("name", "value") || len(member.Children[0].Children) > 0 {
			return nil, false
		}
		members[strings.TrimSpace(member.Children[0].Text)] = member.Children[1]
	}
	return members, true
}
