package envelope

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

func (o *Opener) openJSON(line *Line) (name string, err error) {
	if line.Envelopes != "" {
		return "", ErrNone
	}
	record := gjson.Parse(line.Message)
	if text := record.Get("log"); text.Type == gjson.String {
		line.Message = text.Str
		line.Stamp = record.Get("time").Str
		stream := record.Get("stream").Str
		return "docker", o.join(line, stream, stream != "" && !strings.HasSuffix(text.Str, "\n"))
	}
	if message := record.Get("MESSAGE"); message.Exists() {
		return "journal", o.openJournal(line, record, message)
	}
	return "", ErrNone
}

// openJournal reads a line of journalctl -o json.
func (o *Opener) openJournal(line *Line, record, message gjson.Result) error {
	line.Message = message.Str
	if message.IsArray() { // of bytes, for text that is not UTF-8
		var raw []byte
		for _, b := range message.Array() {
			raw = append(raw, byte(b.Int()))
		}
		line.Message = string(raw)
	}
	line.Stamp = record.Get("__REALTIME_TIMESTAMP").String()
	line.Container = record.Get("CONTAINER_NAME").Str
	if line.Container == "" {
		line.Program = cmp.Or(record.Get("SYSLOG_IDENTIFIER").Str, record.Get("_COMM").Str)
		line.PID = cmp.Or(record.Get("SYSLOG_PID").Str, record.Get("_PID").Str)
		line.innermost = true
	}
	partial := record.Get("CONTAINER_PARTIAL_MESSAGE").Bool() || record.Get("_LINE_BREAK").Str == "line-max"
	return o.join(line, line.Container+line.PID, partial)
}
