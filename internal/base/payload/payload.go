// Package payload reads named values from a request's query and body, in every
// way that the application behind might read them.
//
// Parsers disagree on odd input, and an attacker picks the input. So this package
// finds a value wherever some application would, calls it exact only where all
// would, and returns an error for a body that two could read differently.
package payload

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// MaxBody is the most that is held in memory. [Payload.Forbid] can watch the rest.
const MaxBody = 128 << 10

// Why a body cannot be read.
var (
	ErrTooLarge    = errors.New("the body is over 128 KiB")
	ErrUnsupported = errors.New("the body is compressed, or neither a form nor JSON in UTF-8")
	ErrStalled     = errors.New("the body stopped coming")
	ErrMalformed   = errors.New("the body is malformed")
)

// Place is where a value was found.
type Place uint8

// The places.
const (
	InQuery Place = iota
	InForm        // URL-encoded or multipart
	InJSON
)

// Value is one value that an application might read under a name.
type Value struct {
	Text  string
	Place Place
	// Exact means that any application which reads that place finds just this value under the name.
	Exact bool
	// Opaque marks a list, an object or another value that is no plain text.
	Opaque bool
}

// Payload is a request's query and body. It reads the body only when asked to,
// and stands in for it, so that the application still gets every byte.
type Payload struct {
	// Turn, if set, is called before the body is read into memory, and may wait.
	Turn func() (release func())

	query  string
	header http.Header
	length int64

	body    io.ReadCloser
	rest    io.Reader // what the application has yet to read
	loading sync.Once
	head    []byte
	err     error // of reading the head

	forbidden atomic.Pointer[error] // set once Forbid has cut the body off
}

// Of returns the payload of a request, and makes it the request's body.
func Of(r *http.Request) *Payload {
	if p, ok := r.Body.(*Payload); ok {
		return p
	}
	p := &Payload{query: r.URL.RawQuery, header: r.Header, length: r.ContentLength}
	if r.Body != nil && r.Body != http.NoBody {
		p.body = r.Body
		p.rest = r.Body
		r.Body = p
	}
	return p
}

// Read implements [io.Reader], for the application.
func (p *Payload) Read(into []byte) (int, error) {
	p.loading.Do(func() { p.err = errConsumed })
	return p.rest.Read(into)
}

var errConsumed = errors.New("the application has read the body already")

// Close implements [io.Closer].
func (p *Payload) Close() error { return p.body.Close() }

// Bytes returns the body. With [ErrTooLarge] it returns the start of it.
func (p *Payload) Bytes() ([]byte, error) {
	p.loading.Do(p.load)
	return p.head, p.err
}

func (p *Payload) load() {
	if p.body == nil {
		return
	}
	if p.Turn != nil {
		release := p.Turn()
		defer release()
	}
	head, err := io.ReadAll(io.LimitReader(p.body, MaxBody+1))
	p.head = head
	p.rest = io.MultiReader(bytes.NewReader(head), p.body)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		p.err = ErrStalled
	case err != nil:
		p.err = ErrMalformed
	case len(head) > MaxBody:
		p.err = ErrTooLarge
	}
}

// Values returns what the query and the body hold under a name. Dots in it reach into JSON objects.
// After an error it returns the query's values alone.
func (p *Payload) Values(name string) ([]Value, error) {
	if IsGraphQL(name) {
		return p.GraphQLValues(name, "")
	}
	return p.plainValues(name)
}

func (p *Payload) plainValues(name string) ([]Value, error) {
	inQuery := QueryValues(p.query, name)
	wanted := newWanted(name)
	var inBody []Value
	err := p.eachInBody(func(f field) {
		if value, ok := wanted.valueOf(f); ok {
			inBody = append(inBody, value)
		}
	})
	if err != nil {
		return inQuery, err
	}
	return append(inQuery, inBody...), nil
}

// QueryValues returns what a query holds under a name.
func QueryValues(query, name string) (values []Value) {
	wanted := newWanted(name)
	eachInForm(query, InQuery, func(f field) {
		if value, ok := wanted.valueOf(f); ok {
			values = append(values, value)
		}
	})
	return values
}

// Named is a plain value of the body, with its name as a policy writes it.
type Named struct {
	Name string
	Value
}

// All returns the body's plain values, in order. It is for showing a request to a person.
func (p *Payload) All() (all []Named, err error) {
	err = p.eachInBody(collect(&all))
	return all, err
}

// JSONMembers is All for a JSON text. It returns nothing for any other.
func JSONMembers(text []byte) (all []Named) {
	_ = eachInJSON(text, true, collect(&all))
	return all
}

// collect leaves out what is in lists, and stops at a number of values far above a login's.
func collect(into *[]Named) func(field) {
	return func(f field) {
		inList := slices.ContainsFunc(f.path, func(k key) bool { return k.written == "" })
		if f.Exact && !f.Opaque && !inList && len(*into) < maxExactFields {
			*into = append(*into, Named{Name: f.name(), Value: f.Value})
		}
	}
}

func (p *Payload) eachInBody(visit func(field)) error {
	if p.body == nil {
		return nil
	}
	kind, err := typeOf(p.header)
	if err != nil && p.length > 0 { // without reading, since a stream may never end
		return err
	}
	body, readErr := p.Bytes()
	if len(body) == 0 {
		return readErr
	}
	if err = cmp.Or(err, readErr); err != nil {
		return err
	}
	switch {
	case kind.boundary != "":
		return eachInMultipart(body, kind.boundary, visit)
	case kind.json:
		return eachInJSON(body, true, visit)
	case looksLikeJSON(body): // many applications read JSON whatever the type says, and many a form
		eachInForm(string(body), InForm, inexact(visit))
		return eachInJSON(body, !kind.form, visit)
	case bytes.IndexByte(body, 0) >= 0: // JSON in UTF-16
		return ErrUnsupported
	case kind.form:
		eachInForm(string(body), InForm, visit)
	default:
		eachInForm(string(body), InForm, inexact(visit))
	}
	return nil
}

func inexact(visit func(field)) func(field) {
	return func(f field) {
		f.Exact = false
		visit(f)
	}
}
