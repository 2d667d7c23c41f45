package logs

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strings"

	"github.com/iplock/iplock/internal/logs/envelope"
	"github.com/iplock/iplock/internal/logs/format"
)

// w3cHeader starts the line that names a W3C log's columns. They may change further down.
const w3cHeader = "#Fields:"

// maxCellLines is how many lines one quoted cell may span.
const maxCellLines = 20

var (
	errHeader    = fmt.Errorf("a header: %w", ErrNoEvent)
	errOpenQuote = errors.New("a quote is never closed, so its row and some lines after it are lost")
)

// missingColumnError is for a header or an object that has all that an event needs but one thing.
type missingColumnError struct{ field format.Field }

func (e missingColumnError) Error() string {
	return fmt.Sprintf("no column is known as the %s: name it with --field %[1]s=COLUMN", e.field)
}

// table splits the rows of a CSV or a W3C log, once a header has told the separator and the columns.
type table struct {
	header    string
	separator rune
	columns   map[string]int
	width     int
	// open is a row whose quoted cell goes on in the next line.
	open string
}

func newTable(header string, separator rune) table {
	cells, _ := split(header, separator) // then it is no header
	t := table{header: header, separator: separator, columns: map[string]int{}, width: len(cells)}
	for i := len(cells) - 1; i >= 0; i-- { // of two alike, the first counts
		t.columns[format.ColumnName(cells[i])] = i
	}
	return t
}

func (t *table) rowOf(cells []string) format.Row {
	return func(name string) (string, bool) {
		i, exists := t.columns[name]
		if !exists || i >= len(cells) {
			return "", exists
		}
		return cells[i], true
	}
}

// readHeader takes the line for the header if some format finds its columns there. Otherwise it says what is lacking.
func (t *table) readHeader(line string, formats format.Set) (lacks []format.Field, resembles bool) {
	for _, separator := range ",;\t|" {
		found := newTable(line, separator)
		lacks, resembles = formats.Lacks(&format.Input{Row: found.rowOf(nil)})
		if resembles && len(lacks) == 0 {
			*t = found
		}
		if resembles {
			break
		}
	}
	return lacks, resembles
}

// row returns nil for a line that is in no table.
func (t *table) row(line string) (format.Row, error) {
	if names, isW3C := strings.CutPrefix(line, w3cHeader); isW3C {
		*t = newTable(strings.Join(strings.Fields(names), " "), ' ')
		return nil, errHeader
	}
	if t.header == "" {
		return nil, nil
	}
	if t.separator == ' ' {
		return t.w3cRow(line)
	}
	if t.open != "" {
		line = t.open + "\n" + line
		t.open = ""
	}
	if line == t.header || strings.Trim(line, `" `+string(t.separator)) == "" {
		return nil, ErrNoEvent
	}
	cells, err := split(line, t.separator)
	switch {
	case errors.Is(err, csv.ErrQuote) && strings.Count(line, `"`)%2 == 1:
		return nil, t.holdOpen(line)
	case err != nil:
		return nil, fmt.Errorf("not a row of CSV: %w", errors.Unwrap(err))
	case len(cells) > t.width && strings.Join(cells[t.width:], "") != "":
		return nil, errors.New("the row has more cells than the header")
	}
	return t.rowOf(cells), nil
}

// holdOpen keeps a client's line break within a cell from starting a row of its own.
func (t *table) holdOpen(row string) error {
	if strings.Count(row, "\n") >= maxCellLines || len(row) > envelope.MaxLine {
		return errOpenQuote
	}
	t.open = row
	return ErrNoEvent
}

func (t *table) w3cRow(line string) (format.Row, error) {
	if strings.HasPrefix(line, "#") {
		return nil, ErrNoEvent
	}
	separator := "\t" // as CloudFront has it
	if strings.Count(line, separator) != t.width-1 {
		separator = " "
	}
	cells := strings.Split(line, separator)
	if len(cells) != t.width {
		cells, _ = split(line, ' ') // some servers quote what has spaces
	}
	if len(cells) != t.width {
		return nil, errors.New("the row has other cells than #Fields names")
	}
	return t.rowOf(cells), nil
}

func split(line string, separator rune) ([]string, error) {
	isPlain := !strings.Contains(line, `"`) && !strings.Contains(line, string(separator)+" ")
	if isPlain {
		return strings.Split(line, string(separator)), nil
	}
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma = separator
	reader.TrimLeadingSpace = separator != '\t'
	return reader.Read()
}
