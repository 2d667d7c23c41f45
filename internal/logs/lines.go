package logs

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iplock/iplock/internal/base/fetch"
	"github.com/iplock/iplock/internal/logs/envelope"
)

// Lines returns a file's next line, or [io.EOF]. After [envelope.ErrTooLong] it can go on.
type Lines func() (string, error)

// packings are the kinds of file that another program must open, by their first bytes.
var packings = []struct{ magic, kind, command string }{
	{"BZh", "compressed with bzip2", "bzcat"},
	{"\xfd7zXZ", "compressed with xz", "xzcat"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "zstdcat"},
	{"PK\x03\x04", "a zip archive or a spreadsheet (save that as CSV)", "unzip -p"},
	{"LPKSHHRH", "a binary journal", "journalctl -o json --all --file"},
}

// IsPacked reports whether a file that starts so is no plain text.
func IsPacked(start []byte) bool {
	return bytes.HasPrefix(start, []byte(fetch.GzipMagic)) || checkPacking(start) != nil
}

func checkPacking(start []byte) error {
	for _, packing := range packings {
		if bytes.HasPrefix(start, []byte(packing.magic)) {
			return fmt.Errorf("it is %s: pipe it in, as in %s FILE | iplock replay -", packing.kind, packing.command)
		}
	}
	return nil
}

// jsonDocument fits the start of a JSON array of objects, and of objects that are spread over lines.
var jsonDocument = regexp.MustCompile(`^\s*(?:(\[)\s*\{|\{[ \t]*\r?\n)`)

// OpenLines reads a whole file, which may be gzipped. The objects of a JSON document are a line each.
func OpenLines(source io.Reader) (Lines, error) {
	const sniffed = 64
	raw := bufio.NewReader(source)
	start, _ := raw.Peek(sniffed) // a shorter file has less
	if err := checkPacking(start); err != nil {
		return nil, err
	}
	source, err := fetch.Unpack(raw)
	if err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), envelope.MaxLine)
	start, err = text.Peek(sniffed)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if found := jsonDocument.FindSubmatch(start); found != nil {
		return objectsOf(text, found[1] != nil), nil
	}
	return func() (string, error) { return ReadLine(text) }, nil
}

// ReadLine drops the rest of a line that is too long for the reader's buffer.
func ReadLine(r *bufio.Reader) (string, error) {
	line, err := r.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		if errors.Is(err, io.EOF) && len(line) > 0 {
			err = nil
		}
		return string(line), err
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = r.ReadSlice('\n')
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	return "", envelope.ErrTooLong
}

// maxObject bytes are read for one object of a JSON document.
const maxObject = 1 << 20

func objectsOf(text io.Reader, inArray bool) Lines {
	limited := &io.LimitedReader{R: text, N: maxObject}
	decoder := json.NewDecoder(limited)
	if inArray {
		_, _ = decoder.Token() // the bracket, which has been seen
	}
	return func() (string, error) {
		limited.N = maxObject
		if inArray && !decoder.More() {
			return "", endOfArray(decoder)
		}
		var object json.RawMessage
		if err := decoder.Decode(&object); limited.N == 0 {
			return "", errors.New("a JSON object is over 1 MiB; if it holds the list of events, pipe in what jq -c '.NAME[]' makes of it")
		} else if err != nil {
			return "", err
		}
		var line bytes.Buffer
		err := json.Compact(&line, object)
		return line.String(), err
	}
}

func endOfArray(decoder *json.Decoder) error {
	if _, err := decoder.Token(); err != nil {
		return errors.New("the JSON array is cut off")
	}
	if decoder.More() {
		return errors.New("there is more after the JSON array: name each export by itself")
	}
	return io.EOF
}
