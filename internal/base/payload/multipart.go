package payload

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"regexp"
	"slices"
	"strings"
)

func eachInMultipart(body []byte, boundary string, visit func(field)) error {
	count := 0
	return eachPart(bytes.NewReader(body), boundary, func(part *multipart.Part) error {
		count++
		text, err := io.ReadAll(part)
		isFile := strings.Contains(strings.ToLower(part.Header.Get("Content-Disposition")), "filename")
		value := Value{Text: string(text), Place: InForm, Exact: !isFile && count <= maxExactFields, Opaque: isEncoded(part)}
		visit(field{[]key{keyOf(part.FormName())}, value})
		return err
	})
}

// eachPart returns [ErrMalformed] for a body in which another parser could find other parts.
func eachPart(body io.Reader, boundary string, visit func(*multipart.Part) error) error {
	delimiter := "--" + boundary
	delimiters := &textCounter{text: []byte(delimiter)}
	buffered := bufio.NewReader(io.TeeReader(body, delimiters))
	start, _ := buffered.Peek(len("\r\n") + len(delimiter))
	if !bytes.HasPrefix(bytes.TrimSpace(start), []byte(delimiter)) { // a preamble could be read as JSON
		return ErrMalformed
	}
	parts := multipart.NewReader(buffered, boundary)
	count := 0
	for {
		part, err := parts.NextRawPart()
		if err == io.EOF { // a wrapped EOF is a body that was cut off
			break
		}
		if err != nil || !hasOneName(part) {
			return ErrMalformed
		}
		count++
		if err := visit(part); errors.Is(err, ErrTooLarge) {
			return err
		} else if err != nil {
			return ErrMalformed
		}
	}
	// A delimiter that this parser took for content, another may take for the start of a part.
	_, err := io.Copy(io.Discard, buffered)
	if err != nil || delimiters.count != count+1 {
		return ErrMalformed
	}
	return nil
}

// disposition is what browsers and HTTP libraries write. Parsers differ on anything more.
var disposition = regexp.MustCompile(`^(?i)form-data; ?name=("[^"\\]+"|[\w.-]+)(; ?filename\*?=("([^"\\]|\\[^"]|\\"[^;])*"|[^;"]*))*$`)

func hasOneName(part *multipart.Part) bool {
	lines := part.Header.Values("Content-Disposition")
	return len(lines) == 1 && disposition.MatchString(lines[0]) && part.FormName() != ""
}

// isEncoded reports whether some applications would decode the part's bytes, and others not.
func isEncoded(part *multipart.Part) bool {
	kind := strings.Join(part.Header.Values("Content-Type"), ",")
	encoding := strings.Join(part.Header.Values("Content-Transfer-Encoding"), ",")
	_, params, err := mime.ParseMediaType(cmp.Or(kind, "text/plain"))
	return err != nil || !slices.Contains(plainCharsets, strings.ToLower(params["charset"])) || !slices.Contains(plainEncodings, strings.ToLower(encoding))
}
