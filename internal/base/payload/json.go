package payload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

const maxJSONDepth = 100

func trimJSON(body []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))) }

func looksLikeJSON(body []byte) bool { return bytes.HasPrefix(trimJSON(body), []byte("{")) }

// eachInJSON visits every member, objects and lists too. It walks the
// tokens, since decoding into a map would hide a member that is repeated.
func eachInJSON(body []byte, exact bool, visit func(field)) error {
	body = trimJSON(body)
	if !json.Valid(body) {
		return ErrMalformed
	}
	w := jsonWalk{tokens: json.NewDecoder(bytes.NewReader(body)), exact: exact, visit: visit}
	w.tokens.UseNumber()
	return w.value(nil)
}

type jsonWalk struct {
	tokens *json.Decoder
	exact  bool
	visit  func(field)
}

func (w jsonWalk) value(path []key) error {
	if len(path) > maxJSONDepth {
		return ErrMalformed
	}
	token, _ := w.tokens.Token() // the text is valid
	opening, isContainer := token.(json.Delim)
	value := Value{Place: InJSON, Exact: w.exact, Opaque: isContainer}
	if token != nil && !isContainer {
		value.Text = fmt.Sprint(token)
	}
	if number, ok := token.(json.Number); ok { // 7.0 and 0.7e1 are 7 to some applications
		value.Opaque = strings.ContainsAny(number.String(), ".eE")
	}
	if len(path) > 0 {
		w.visit(field{path, value})
	}
	if !isContainer {
		return nil
	}
	for w.tokens.More() {
		var member key
		if opening == '{' {
			name, _ := w.tokens.Token()
			member = keyOf(fmt.Sprint(name))
		}
		if err := w.value(append(path, member)); err != nil {
			return err
		}
	}
	_, err := w.tokens.Token()
	return err
}

// IsJSONList reports whether the body is a JSON array, as a batch of calls is.
func (p *Payload) IsJSONList() bool {
	body, _ := p.Bytes()
	return bytes.HasPrefix(trimJSON(body), []byte("["))
}
