// Package audit writes and reads the trail of bans and of operators' actions.
package audit

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const (
	readPage = 1000
	// maxScanned lines are read for one page; a filter that keeps little gets a short page and a cursor.
	maxScanned = 20_000
)

// Record is one line of the trail, as it is stored. The admin package documents the fields.
type Record struct {
	ID        string    `json:"id,omitempty"`
	Time      time.Time `json:"time"`
	Action    string    `json:"action"`
	Subject   string    `json:"subject,omitempty"`
	Scene     string    `json:"scene,omitempty"`
	Rule      string    `json:"rule,omitempty"`
	Count     int       `json:"count,omitempty"`
	Level     int       `json:"level,omitempty"`
	Percent   int       `json:"percent,omitempty"`
	Until     time.Time `json:"until,omitzero"`
	IP        string    `json:"ip,omitempty"`
	UserAgent string    `json:"user_agent,omitempty"`
	Node      string    `json:"node,omitempty"`
	Operator  string    `json:"operator,omitempty"`
	Reason    string    `json:"reason,omitempty"`
	Detail    string    `json:"detail,omitempty"`
}

// OperatorsBan is the detail of an unban that has lifted only an operator's ban.
const OperatorsBan = "only the operator's ban"

// Append adds records to a stream.
func Append(ctx context.Context, journal store.Journal, stream store.Stream, records ...Record) error {
	lines := make([]string, len(records))
	for i, record := range records {
		record.Time = record.Time.UTC().Truncate(time.Millisecond)
		record.Until = record.Until.UTC().Truncate(time.Millisecond)
		text, err := json.Marshal(record)
		if err != nil {
			return err
		}
		lines[i] = string(text)
	}
	return journal.Append(ctx, stream, lines...)
}

var streams = [...]store.Stream{store.BanStream, store.OperatorStream}

// Cursor is a position in both streams.
type Cursor [len(streams)]store.LineID

// ParseCursor reads what String writes.
func ParseCursor(text string) (Cursor, bool) {
	first, second, _ := strings.Cut(text, ".")
	bans, ok := store.ParseLineID(first)
	operators, alsoOK := store.ParseLineID(second)
	return Cursor{bans, operators}, ok && alsoOK
}

func (c Cursor) String() string { return c[0].String() + "." + c[1].String() }

// Query asks for a page of the trail.
type Query struct {
	From     Cursor
	Backward bool
	Limit    int
	Since    time.Time
	// Only leaves out the other stream.
	Only store.Stream
	// Containing spares decoding the lines that lack all of these texts.
	Containing []string
	Keep       func(*Record) bool
}

// Read merges the streams by time, and returns where to go on from. Unless more is set, no further record is there yet.
func Read(ctx context.Context, journal store.Journal, q Query) (records []Record, next Cursor, more bool, err error) {
	m := merger{journal: journal, query: q, cursor: q.From}
	m.since = store.LineID{Millisecond: max(0, q.Since.UnixMilli()-1), Sequence: math.MaxInt32}
	for i, id := range m.cursor {
		if !q.Backward && id.Compare(m.since) < 0 {
			m.cursor[i] = m.since
		}
	}
	for range maxScanned {
		stream, err := m.nextStream(ctx)
		if err != nil || stream < 0 || len(records) == q.Limit {
			return records, m.cursor, stream >= 0, err
		}
		line := m.ahead[stream][0]
		m.ahead[stream] = m.ahead[stream][1:]
		m.cursor[stream] = line.ID
		var record Record
		likely := len(q.Containing) == 0 || slices.ContainsFunc(q.Containing, func(text string) bool { return strings.Contains(line.Text, text) })
		if likely && json.Unmarshal([]byte(line.Text), &record) == nil && (q.Keep == nil || q.Keep(&record)) {
			record.ID = string(streams[stream]) + "/" + line.ID.String()
			records = append(records, record)
		}
	}
	return records, m.cursor, true, nil
}

type merger struct {
	journal store.Journal
	query   Query
	cursor  Cursor
	since   store.LineID
	ahead   [len(streams)][]store.Line
	ended   [len(streams)]bool
}

// nextStream returns the stream whose line comes next, or -1 at the end.
func (m *merger) nextStream(ctx context.Context) (first int, err error) {
	first = -1
	for i, stream := range streams {
		if len(m.ahead[i]) == 0 && !m.ended[i] && (m.query.Only == "" || m.query.Only == stream) {
			if m.ahead[i], err = m.journal.Read(ctx, stream, store.Page{From: m.cursor[i], Backward: m.query.Backward, Limit: readPage}); err != nil {
				return -1, err
			}
			m.ahead[i] = slices.DeleteFunc(m.ahead[i], func(line store.Line) bool { return line.ID.Compare(m.since) <= 0 })
			m.ended[i] = len(m.ahead[i]) < readPage
		}
		if len(m.ahead[i]) > 0 && (first < 0 || m.ahead[i][0].ID.Compare(m.ahead[first][0].ID) < 0 != m.query.Backward) {
			first = i
		}
	}
	return first, nil
}

// Erase removes the records that contain a text and are picked, from every stream, and returns how many.
func Erase(ctx context.Context, journal store.Journal, containing string, pick func(*Record) bool) (erased int, err error) {
	for _, stream := range append(streams[:], store.SuspectStream) {
		for page := (store.Page{Limit: readPage}); ; {
			lines, err := journal.Read(ctx, stream, page)
			if err != nil {
				return erased, err
			}
			if len(lines) == 0 {
				break
			}
			var ids []store.LineID
			for _, line := range lines {
				var record Record
				if strings.Contains(line.Text, containing) && json.Unmarshal([]byte(line.Text), &record) == nil && pick(&record) {
					ids = append(ids, line.ID)
				}
			}
			if len(ids) > 0 {
				if err := journal.Remove(ctx, stream, ids...); err != nil {
					return erased, err
				}
			}
			erased += len(ids)
			page.From = lines[len(lines)-1].ID
		}
	}
	return erased, nil
}
