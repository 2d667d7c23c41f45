package logs

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/decision"
)

var outcomes = map[string]decision.Outcome{
	"success": decision.Success, "succeeded": decision.Success, "ok": decision.Success,
	"failure": decision.Failure, "failed": decision.Failure, "fail": decision.Failure,
	"cancel": decision.Cancel, "cancelled": decision.Cancel,
}

func parseLogin(event *Event, at, ip, account, outcome, scene string) (err error) {
	event.Account, event.Scene, event.Outcome = account, strings.TrimSpace(scene), outcomes[strings.ToLower(strings.TrimSpace(outcome))]
	if event.Outcome == "" {
		return fmt.Errorf("the outcome is not success, failure or cancel: %.40q", outcome)
	}
	event.Time, err = parseTime(at)
	return cmp.Or(err, parsePeer(ip, event))
}

// A time without a zone is UTC. Day-first and month-first dates cannot be told apart, so neither is read.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05", "2006-01-02T15:04",
	"2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04:05 UTC", "2006/01/02T15:04:05",
}

func parseTime(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 1e8 && n < 1e19 {
		for n >= 1e11 { // milli-, micro- or nanoseconds
			n /= 1000
		}
		return time.UnixMilli(int64(math.Round(n * 1000))).UTC(), nil
	}
	iso := text
	if len(text) > 10 && text[10] == ' ' {
		iso = text[:10] + "T" + text[11:]
	}
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, iso); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("the time is neither such as 2030-01-31T12:00:00Z nor Unix time: %.60q", text)
}

// The columns of a table.
const (
	timeColumn = iota
	ipColumn
	accountColumn
	outcomeColumn
	sceneColumn
	fingerprintColumn
	columnCount
)

var columnNames = map[string]int{
	"time": timeColumn, "timestamp": timeColumn, "ip": ipColumn, "ipaddress": ipColumn, "clientip": ipColumn,
	"account": accountColumn, "user": accountColumn, "username": accountColumn, "email": accountColumn,
	"outcome": outcomeColumn, "result": outcomeColumn, "scene": sceneColumn, "passwordfingerprint": fingerprintColumn,
}

// table reads login events as CSV, one a line, under a header that tells the separator and the order.
type table struct {
	header    string
	separator rune
	columns   [columnCount]int // from 1; 0 if absent
	width     int
}

var errNoHeader = errors.New("before a header with the columns time, ip and outcome")

func (t *table) parse(line string, event *Event) error {
	if t.header == "" {
		return t.readHeader(line)
	}
	if line == t.header || strings.Trim(line, `" `+string(t.separator)) == "" {
		return errNoEvent
	}
	cells, err := split(line, t.separator)
	if err != nil {
		return fmt.Errorf("not a row of CSV: %w", errors.Unwrap(err))
	}
	if len(cells) > t.width && strings.Join(cells[t.width:], "") != "" {
		return errors.New("the row has more cells than the header")
	}
	cell := func(column int) string {
		if at := t.columns[column]; at > 0 && at <= len(cells) {
			return cells[at-1]
		}
		return ""
	}
	event.Fingerprint = strings.TrimSpace(cell(fingerprintColumn))
	return parseLogin(event, cell(timeColumn), cell(ipColumn), cell(accountColumn), cell(outcomeColumn), cell(sceneColumn))
}

var spelledApart = strings.NewReplacer(" ", "", "_", "", "-", "", "\u00a0", "")

func (t *table) readHeader(line string) error {
	for _, separator := range ",;\t|" {
		cells, _ := split(line, separator) // then it is no header
		found := table{header: line, separator: separator, width: len(cells)}
		for i, cell := range cells {
			if column, known := columnNames[spelledApart.Replace(strings.ToLower(cell))]; known && found.columns[column] == 0 {
				found.columns[column] = i + 1
			}
		}
		if found.columns[timeColumn] > 0 && found.columns[ipColumn] > 0 && found.columns[outcomeColumn] > 0 {
			*t = found
			return errNoEvent
		}
	}
	return errNoHeader
}

func split(line string, separator rune) ([]string, error) {
	if !strings.Contains(line, `"`) {
		return strings.Split(line, string(separator)), nil
	}
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma, reader.TrimLeadingSpace = separator, separator != '\t'
	return reader.Read()
}
