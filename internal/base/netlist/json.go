package netlist

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

const maxJSONDepth = 16

var lengthKey = regexp.MustCompile(`(?i)mask|bits|len|^prefix$|^cidr$`)

// jsonReader takes the addresses out of any JSON, under whatever keys. An object is read as a row of a table is.
type jsonReader struct {
	*parser
	decoder *json.Decoder
	items   int
}

// row is the values of one object that belong to an address.
type row struct {
	words    []string
	hasFirst bool
	hasLast  bool
	length   string
	note     string
}

func (p *parser) readJSON(text io.Reader) error {
	p.hasText = true
	r := &jsonReader{parser: p, decoder: json.NewDecoder(text)}
	r.decoder.UseNumber()
	for r.decoder.More() {
		if err := r.readValue(nil, "", 0); err != nil {
			return fmt.Errorf("the JSON cannot be read after byte %d: %w", r.decoder.InputOffset(), err)
		}
	}
	if _, err := r.decoder.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("the JSON cannot be read after byte %d: %w", r.decoder.InputOffset(), err)
	}
	return nil
}

// readValue adds a plain value to its object's row. Outside an object it is an item by itself.
func (r *jsonReader) readValue(object *row, key string, depth int) error {
	token, err := r.decoder.Token()
	if err != nil {
		return err
	}
	if depth > maxJSONDepth {
		return fmt.Errorf("it is nested over %d deep", maxJSONDepth)
	}
	switch value := token.(type) {
	case json.Delim:
		before := r.items
		err := r.readNested(value == '{', depth+1)
		if r.items > before {
			r.noteWord(key)
		}
		return err
	case json.Number:
		object.add(key, value.String())
	case string:
		if depth == 1 && key == "error" && value != "" { // an error page may name the caller's address
			return fmt.Errorf("it is the error %.60q", value)
		}
		if object != nil {
			r.noteWord(value)
			object.add(key, value)
		} else if looksLikeAddress(value) {
			return r.takeRow(&row{words: []string{value}})
		}
	}
	return nil
}

func (r *jsonReader) readNested(isObject bool, depth int) error {
	var object *row
	if isObject {
		object = new(row)
	}
	for r.decoder.More() {
		key := ""
		if isObject {
			token, err := r.decoder.Token()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		if err := r.readValue(object, key, depth); err != nil {
			return err
		}
	}
	if _, err := r.decoder.Token(); err != nil {
		return io.ErrUnexpectedEOF
	}
	if object == nil || len(object.words) == 0 {
		return nil
	}
	return r.takeRow(object)
}

func (o *row) add(key, value string) {
	switch {
	case o == nil:
	case key == "service":
		o.note = serviceNote + value
	case looksLikeAddress(value):
		o.words = append(o.words, value)
		o.hasFirst = o.hasFirst || firstColumn.MatchString(key)
		o.hasLast = o.hasLast || lastColumn.MatchString(key)
	case lengthKey.MatchString(key) && len(value) <= len("128"):
		o.length = value
	}
}

func (r *jsonReader) takeRow(o *row) error {
	r.items++
	if len(o.words) == 1 && o.length != "" {
		if _, err := parseSpan(o.words[0] + "/" + o.length); err == nil {
			o.words[0] += "/" + o.length
		}
	}
	prefixes, err := readWords(o.words, shape{ranged: o.hasFirst && o.hasLast})
	if o.hasFirst && len(o.words) == 1 && len(prefixes) == 1 && prefixes[0].IsSingleIP() {
		prefixes = nil
		err = fmt.Errorf("%s starts a range whose end is not an address", o.words[0])
	}
	return r.take("item", r.items, prefixes, o.note, err)
}
