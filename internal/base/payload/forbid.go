package payload

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"mime/multipart"
	"slices"
	"strconv"
	"unicode/utf8"
)

// maxName is the longest field name in a body that is too large to hold.
const maxName = 1024

// Forbid lets a body that is too large to hold go on to the application, as long as
// it has no field of the name. If one turns up, or the body is malformed, the
// application's read fails before it has the last bytes, and [Payload.Forbidden] says why.
func (p *Payload) Forbid(ctx context.Context, name string) error {
	kind, err := typeOf(p.header)
	if err != nil {
		return err
	}
	wanted := newWanted(name)
	head, _ := p.Bytes()
	switch {
	case kind.boundary != "":
		p.watch(ctx, func(body io.Reader) error { return scanMultipart(body, kind.boundary, wanted) })
	case kind.json:
		p.watch(ctx, func(body io.Reader) error { return scanJSON(body, wanted) })
	case kind.form && !IsGraphQL(name) && !looksLikeJSON(head) && len(trimJSON(head)) > 0:
		p.watch(ctx, func(body io.Reader) error { return scanForm(body, wanted) })
	default:
		return ErrTooLarge
	}
	return nil
}

// Forbidden returns why the body was cut off, or nil.
func (p *Payload) Forbidden() error {
	if err := p.forbidden.Load(); err != nil {
		return *err
	}
	return nil
}

// watch passes the body through a scan, and holds the latest bytes back until the scan has passed them.
func (p *Payload) watch(ctx context.Context, scan func(io.Reader) error) {
	source := p.rest
	reader, writer := io.Pipe()
	p.rest = reader
	stop := context.AfterFunc(ctx, func() { _ = reader.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		lagging := &laggingWriter{to: writer}
		err := scan(io.TeeReader(source, lagging))
		if err == nil {
			err = lagging.flush()
		} else if ctx.Err() == nil {
			p.forbidden.Store(&err)
		}
		_ = writer.CloseWithError(err)
	}()
}

// laggingWriter passes each write on when the next one comes.
type laggingWriter struct {
	to   io.Writer
	held []byte
}

func (w *laggingWriter) Write(chunk []byte) (int, error) {
	err := w.flush()
	w.held = append(w.held[:0], chunk...)
	return len(chunk), err
}

func (w *laggingWriter) flush() error {
	if len(w.held) == 0 {
		return nil
	}
	_, err := w.to.Write(w.held)
	return err
}

func (w wanted) isNamedBy(name string) bool {
	_, named := w.valueOf(field{path: []key{keyOf(name)}, Value: Value{Place: InForm}})
	return named
}

func scanForm(body io.Reader, w wanted) error {
	reader := bufio.NewReader(body)
	var name []byte
	inValue := false
	for {
		c, err := reader.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return ErrMalformed
		case c == '&' || c == ';':
			name = name[:0]
			inValue = false
		case inValue:
		case c != '=':
			name = append(name, c)
			if len(name) > maxName {
				return ErrMalformed
			}
		case w.isNamedBy(unescapeForm(string(name))):
			return ErrTooLarge
		default:
			inValue = true
		}
	}
}

var graphQLParts = []string{"operations", "query", variablesKey}

func scanMultipart(body io.Reader, boundary string, w wanted) error {
	return eachPart(body, boundary, func(part *multipart.Part) error {
		if w.isNamedBy(part.FormName()) {
			return ErrTooLarge
		}
		if IsGraphQL(w.written) && slices.Contains(graphQLParts, Loose(part.FormName())) {
			return scanJSON(part, w)
		}
		return nil
	})
}

// scanJSON looks for the name's last step anywhere in the text, since one JSON string may be larger than memory allows.
func scanJSON(body io.Reader, w wanted) error {
	found := &textCounter{text: []byte(Loose(w.steps[len(w.steps)-1]))}
	reader := bufio.NewReader(body)
	var letter []byte
	for found.count == 0 {
		r, _, err := reader.ReadRune()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return ErrMalformed
		}
		if r == '\\' {
			r = readEscape(reader)
		}
		if r = looseRune(r); r >= 0 {
			letter = utf8.AppendRune(letter[:0], r)
			_, _ = found.Write(letter) // counting cannot fail
		}
	}
	return ErrTooLarge
}

// readEscape reads what follows a backslash in JSON. Only \u0000 can stand for a letter.
func readEscape(reader *bufio.Reader) rune {
	var digits [4]byte
	if kind, _ := reader.ReadByte(); kind != 'u' {
		return ' '
	}
	_, _ = io.ReadFull(reader, digits[:]) // the next read reports an error
	code, _ := strconv.ParseUint(string(digits[:]), 16, 16)
	return rune(code)
}

// textCounter counts how often a text occurs in all that is written to it.
type textCounter struct {
	text  []byte
	count int
	tail  []byte // too short to hold the text, but perhaps its start
}

func (c *textCounter) Write(chunk []byte) (int, error) {
	c.tail = append(c.tail, chunk...)
	c.count += bytes.Count(c.tail, c.text)
	keep := min(len(c.tail), max(0, len(c.text)-1))
	c.tail = append(c.tail[:0], c.tail[len(c.tail)-keep:]...)
	return len(chunk), nil
}
