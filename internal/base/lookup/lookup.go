// Package lookup reads a table that maps one attribute to another, such as an API key to its plan.
package lookup

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iplock/iplock/internal/base/filewatch"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/policy"
)

const (
	maxSize = 256 << 20
	maxRows = 2_000_000
	// The header may stand under a title, within this many lines.
	maxTitleLines = 20
	separators    = ",;\t|"
	// hashedSuffix ends the name of a column that has each key's SHA-256.
	hashedSuffix = "_sha256"
)

// Table has the values by their keys' digests, so that it keeps no key.
type Table map[subject.Digest]string

// File is a table that follows its file.
type File = filewatch.Content[Table]

// Columns names the two that are read.
type Columns struct {
	Key, Value string
	// Normalize is the key's.
	Normalize policy.Normalize
}

// Open reads a table. No error quotes the file, since its keys are secrets.
func Open(path string, columns Columns) (*File, error) {
	return filewatch.Open(path, maxSize, columns.parse)
}

// layout is what a header says of its rows.
type layout struct {
	separator  rune
	key, value int
	width      int
	hashed     bool
	// line is the header's number.
	line int
}

var bareReturn = regexp.MustCompile(`\r[^\r\n]`)

func (c Columns) parse(data []byte) (*Table, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	if bareReturn.Match(text) {
		return nil, errors.New("its lines end in CR alone: save it with LF or CRLF line ends")
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		text = text[len(line):]
		if header, found := c.readHeader(line); found {
			header.line = number
			return c.readRows(text, header)
		}
		if number == maxTitleLines {
			break
		}
	}
	return nil, fmt.Errorf("no header names the columns: start the file with the line %[1]s,%[2]s, or for hashed keys %[1]s%[3]s,%[2]s", c.Key, c.Value, hashedSuffix)
}

func newReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = separator
	reader.Comment = '#'
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

var withoutPunctuation = strings.NewReplacer("_", "", "-", "", " ", "")

func (c Columns) readHeader(line []byte) (header layout, found bool) {
	for _, separator := range separators {
		names, _ := newReader(line, separator).Read() // a title need not be CSV
		column := func(wanted string) int {
			return slices.IndexFunc(names, func(name string) bool {
				return strings.EqualFold(withoutPunctuation.Replace(strings.TrimSpace(name)), withoutPunctuation.Replace(wanted))
			})
		}
		header = layout{separator: separator, key: column(c.Key), value: column(c.Value), width: len(names)}
		if header.key < 0 {
			header.key = column(c.Key + hashedSuffix)
			header.hashed = true
		}
		if header.key >= 0 && header.value >= 0 {
			return header, true
		}
	}
	return layout{}, false
}

func (c Columns) readRows(text []byte, header layout) (*Table, error) {
	if err := header.checkComments(text); err != nil {
		return nil, err
	}
	table := Table{}
	reader := newReader(text, header.separator)
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) && len(table) == 0 { // more likely a failed export than a wish
			return nil, fmt.Errorf("it has a header but no row with a %s, which would leave everyone without one", c.Value)
		}
		if errors.Is(err, io.EOF) {
			return &table, nil
		}
		if bad, isBad := errors.AsType[*csv.ParseError](err); isBad {
			return nil, fmt.Errorf("line %d: %w", header.line+bad.StartLine, bad.Err)
		}
		if err := c.addRow(table, row, header); err != nil {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", header.line+line, err)
		}
	}
}

var numberSign = regexp.MustCompile(`^#\d`)

// checkComments finds a line such as "#1042,key,pro", which may as well be a row that starts with a customer's number.
func (l layout) checkComments(text []byte) error {
	number := l.line
	for line := range bytes.Lines(text) {
		number++
		if l.key > 0 && numberSign.Match(line) && bytes.ContainsRune(line, l.separator) {
			return fmt.Errorf("line %d: it may be a row or a comment: put quotes around its first cell, or a space after the #", number)
		}
	}
	return nil
}

func (c Columns) addRow(table Table, row []string, header layout) error {
	if strings.TrimSpace(strings.Join(row, "")) == "" {
		return nil
	}
	if len(row) <= max(header.key, header.value) {
		return errors.New("it has fewer columns than the header")
	}
	if len(row) > header.width && strings.TrimSpace(strings.Join(row[header.width:], "")) != "" {
		return errors.New("it has more columns than the header: put quotes around a cell that holds the separator")
	}
	key, value := strings.TrimSpace(row[header.key]), strings.TrimSpace(row[header.value])
	if strings.Contains(key, " #") || strings.Contains(value, " #") {
		return errors.New("give the comment a line of its own")
	}
	if key == "" || value == "" {
		return nil
	}
	digest := subject.DigestOf(subject.AppendNormalized(nil, key, c.Normalize))
	if header.hashed {
		sum, err := hex.DecodeString(key)
		if err != nil || len(sum) != sha256.Size {
			return errors.New("the key is not a SHA-256 of 64 hex digits")
		}
		digest = subject.Digest(sum)
	}
	if earlier, twice := table[digest]; twice && earlier != value {
		return fmt.Errorf("an earlier line gives this %s another %s", c.Key, c.Value)
	}
	if len(table) == maxRows {
		return fmt.Errorf("the table has over %d rows", maxRows)
	}
	table[digest] = strings.Clone(value) // which lets go of the row, and so of its key
	return nil
}
