package storetest

import (
	"bytes"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store"
)

const logKey = "scene:by:subject"

func applyLog(s Subject, op store.LogOp) store.LogResult {
	op.Key = logKey
	ops := []store.LogOp{op}
	s.ApplyLogs(ops)
	return ops[0].LogResult
}

func appendRow(s Subject, row string) store.LogResult {
	return applyLog(s, store.LogOp{Verb: store.Append, New: store.Log{Rows: []byte(row)}, Life: 1000})
}

func stamped(at int64, row string) string { return string(store.AppendStamp(nil, at)) + row }

func testAppend(t *testing.T, s Subject) {
	first := appendRow(s, "a")
	s.Advance(600 * time.Millisecond)
	late := applyLog(s, store.LogOp{Verb: store.Append, New: store.Log{Rows: []byte("b")}, Life: 1, Delay: 500})
	expect.Equal(t, "the time that has passed", late.Now-first.Now, 600)
	expect.Equal(t, "rows", string(late.Rows), stamped(first.Now, "a")+stamped(first.Now+100, "b"))

	full := applyLog(s, store.LogOp{Verb: store.Append, New: store.Log{Rows: []byte("c")}, Life: 1000, MaxRows: len(late.Rows)})
	expect.Equal(t, "a full log is written to", full.Written, false)
	expect.Equal(t, "its rows", string(full.Rows), string(late.Rows))

	s.Advance(399 * time.Millisecond)
	expect.Equal(t, "rows within the longer life", len(applyLog(s, store.LogOp{}).Rows), len(late.Rows))
}

func testRewrite(t *testing.T, s Subject) {
	rewrite := func(old store.Log, past, rows string) bool {
		return applyLog(s, store.LogOp{Verb: store.Rewrite, Old: old, New: store.Log{Past: []byte(past), Rows: []byte(rows)}, Life: 1000}).Written
	}
	read := appendRow(s, "a")
	appendRow(s, "b")
	expect.Equal(t, "a rewrite of nothing, after rows have come", rewrite(store.Log{}, "", "x"), false)
	expect.Equal(t, "the first rewrite", rewrite(read.Log, "past", "sum"), true)
	expect.Equal(t, "the second from the same reading", rewrite(read.Log, "", "other"), false)

	whole := applyLog(s, store.LogOp{})
	expect.Equal(t, "the log", string(whole.Past)+" "+string(whole.Rows), "past sum"+stamped(read.Now, "b"))
	short := applyLog(s, store.LogOp{SkipPast: true})
	expect.Equal(t, "without its past", string(short.Past)+" "+string(short.Rows), " "+string(whole.Rows))
	expect.Equal(t, "a rewrite that has not seen the past", rewrite(short.Log, "", "x"), false)

	expect.Equal(t, "a rewrite to nothing", rewrite(whole.Log, "", ""), true)
	expect.NoError(t, s.ScanLogs(t.Context(), "scene:", func(keys []string) error {
		t.Errorf("%q are left", keys)
		return nil
	}))
}

func testLogsUnderConcurrency(t *testing.T, s Subject) {
	const callers = 50
	expect.Together(callers, func(i int) bool {
		read := appendRow(s, "\xff\xff\xff")
		if i%5 == 0 { // a rewrite that drops the stamps, and keeps the rows
			rows := bytes.Repeat([]byte("\xff\xff\xff"), bytes.Count(read.Rows, []byte("\xff\xff\xff")))
			applyLog(s, store.LogOp{Verb: store.Rewrite, Old: read.Log, New: store.Log{Past: []byte{byte(i)}, Rows: rows}, Life: 1000})
		}
		return true
	})
	expect.Equal(t, "rows", bytes.Count(applyLog(s, store.LogOp{}).Rows, []byte("\xff\xff\xff")), callers)
}
